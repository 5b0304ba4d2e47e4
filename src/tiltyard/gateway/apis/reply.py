"""Reads a provider's response, whole or cut short: the parts that are alike in every API."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic_core import from_json

from tiltyard.core.models import Usage
from tiltyard.gateway.bodies import Json, dig, objects

_STANDARD_TIERS = ("default", "auto", "standard", "on_demand", "global", "not_available", "unspecified")
# An error can quote the request, so a seat may choose the words that these patterns find.
POLICY = re.compile(r"invalid_prompt|content_filter|\w*_policy\w*")
RATE_LIMIT = re.compile(r"rate_limit\w*|too_many_requests|slow_down|RESOURCE_EXHAUSTED|429")
REJECTED = re.compile(r"invalid_\w*|INVALID_ARGUMENT|400")
_ERROR_FIELDS = {"message", "code", "__type"}
# Longer than any error's own words. What follows is a quoted request or a web page.
MAX_TEXT = 8000
_OVERFLOW = (
    r"context_length_exceeded|request_too_large",  # OpenAI, Azure, Anthropic
    r"exceed_context_size_error|context size has been exceeded",  # llama.cpp
    r"maximum (context|prompt|model) length",  # OpenAI, OpenRouter, vLLM, SGLang, xAI
    r"(prompt|input) (is )?too long",  # Anthropic, Bedrock, Ollama
    r"(exceeds?|longer than|greater than) [\w' ]{0,30}context (window|length|size|limit)",  # SGLang, Ollama, LM Studio
    r"input token count.{0,40} (exceeds|but model only supports)",  # Gemini, Vertex
    r"input length .{0,30}exceeds the maximum|input tokens exceed the configured limit",  # SGLang, OpenAI
)
# Not "exceeded your current quota": Gemini says that of a limit for one minute too.
_NO_CREDIT = (
    r"insufficient_quota|credit_balance_exhausted|billing_(hard_limit_reached|not_active)",  # OpenAI
    r"credit balance is too low|spend_limit_(reached|exceeded)|billing_error|API usage limits",  # Anthropic
    r"billing_disabled|enable billing|billing (account .{0,80})?(to be enabled|is disabled|is not enabled)",  # Google
    r"credits are depleted|spend(ing)? cap|PerDay|per_day|tokens per day|requests per day",  # Gemini, Bedrock, OpenAI
    r"insufficient (credits|balance)|key limit exceeded|models-per-day",  # OpenRouter, DeepSeek
)
OVERFLOW = re.compile("|".join(_OVERFLOW), re.IGNORECASE)
NO_CREDIT = re.compile("|".join(_NO_CREDIT), re.IGNORECASE)


@dataclass
class ParsedReply:
    """`final` says that `usage` is the provider's last word. `shown` counts the bytes of output that arrived.

    `truncated` is a stop at the output limit, `overflow` a request too long for the context window, and `no_credit` an
    error that says that the account's money or quota is gone. `tier` is a service tier or region other than the
    standard one, `cost` the provider's own figure in dollars, and `unbilled` a refusal that it does not charge for.
    """

    usage: Usage | None = None
    final: bool = False
    finished: bool = False
    shown: int = 0
    model: str | None = None
    refusal: str | None = None
    error: str | None = None
    error_status: int = 0
    truncated: bool = False
    overflow: bool = False
    no_credit: bool = False
    called_tool: bool = False
    tier: str | None = None
    cost: float | None = None
    unbilled: bool = False
    blocks: int = 0
    response_id: str | None = None
    item_ids: list[str] = field(default_factory=list)
    counts: Json = field(default_factory=dict)
    named_tiers: tuple[object, ...] = ()


def note_status(reply: ParsedReply, status: int, body: bytes) -> None:
    """Adds what an error's HTTP status says, and reads a body that was in no API's shape, such as plain text."""
    if not reply.error:
        _note_cause(reply, body[:MAX_TEXT].decode(errors="replace"))
    reply.overflow |= status == 413
    reply.no_credit |= status == 402


def events(body: bytes) -> Iterator[Json]:
    """The JSON objects in a body: itself, an array's, or those of server-sent events. Damaged ones are skipped."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    if body.lstrip()[:1] in (b"{", b"["):
        yield from _parsed(body)
        return
    data: list[bytes] = []
    for line in [*body.splitlines(), b""]:
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif data and not line:
            yield from _parsed(b"\n".join(data))
            data = []


def _parsed(text: bytes) -> list[Json]:
    """The first parser is three times as fast, but refuses bad UTF-8, lone surrogates and deep nesting."""
    try:
        return objects(from_json(text, cache_strings="keys"))
    except ValueError:
        pass
    try:
        return objects(json.loads(text.decode(errors="replace")))
    except (ValueError, RecursionError):
        return []


def count_at(value: object, *path: str) -> int:
    number = dig(value, *path)
    return int(number) if isinstance(number, int | float) and 0 < number < 10**12 else 0


def nonempty(value: object) -> str | None:
    return value if value and isinstance(value, str) else None


def _strings(value: object) -> Iterator[str]:
    """Not recursive, since a seat can ask its model for tool arguments of any depth."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def text_size(value: object) -> int:
    if isinstance(value, str):
        return len(value.encode(errors="replace"))
    return sum(map(text_size, _strings(value))) if value else 0


def error_in(event: Json) -> object:
    """SGLang and Bedrock give an error's fields at the top level, and OpenRouter may put one in a choice."""
    if error := event.get("error") or ("response" in event and dig(event, "response", "error")):
        return error
    for choice in objects(event.get("choices")):
        if choice.get("error"):
            return choice["error"]
    bare = "error" in (event.get("type"), event.get("object")) or event.keys() <= _ERROR_FIELDS
    return bare and event


def note_error(reply: ParsedReply, error: object) -> None:
    reply.error = str(dig(error, "message") or error)
    names = [str(dig(error, key)) for key in ("code", "type", "status")]
    reply.refusal = next(filter(POLICY.fullmatch, names), reply.refusal)
    _note_cause(reply, "\n".join(text[:MAX_TEXT] for text in _strings(error)))
    if any(map(RATE_LIMIT.fullmatch, names)):
        reply.error_status = 429
    else:
        reply.error_status = 400 if reply.refusal or any(map(REJECTED.fullmatch, names)) else 500


def _note_cause(reply: ParsedReply, text: str) -> None:
    reply.overflow |= bool(OVERFLOW.search(text))
    reply.no_credit |= bool(NO_CREDIT.search(text))


def note_tier(reply: ParsedReply, *named: object) -> None:
    """A stream's first event may name the tier that was asked for, so the last that names one holds."""
    if named == reply.named_tiers:
        return
    reply.named_tiers = named
    if names := [name.lower().removeprefix("on_demand_") for name in filter(None, map(nonempty, named))]:
        reply.tier = next((name for name in names if not name.endswith(_STANDARD_TIERS)), None)


def note_cost(reply: ParsedReply, usage: object) -> None:
    """OpenRouter's. With the user's own key for the model's maker, `cost` is only OpenRouter's fee."""
    parts = [dig(usage, "cost")]
    if dig(usage, "is_byok"):
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    if all(type(part) in (int, float) and 0 <= part < 10**6 for part in parts):
        reply.cost = float(sum(parts))
