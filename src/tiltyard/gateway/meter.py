"""Reads a provider's response, whole or cut short, for its usage, served model, refusal and error."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tiltyard.core.models import Api, Usage
from tiltyard.gateway import error_kinds
from tiltyard.gateway.wire import Json, dig, objects

_BLOCKED = {
    *("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "ESCALATION", "PUP_LIMITED_DISABLED"),
    *("MODEL_ARMOR", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
}
# Anthropic bills only these refusals if they come before any output.
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_STANDARD_TIERS = ("default", "auto", "standard", "on_demand", "global", "not_available", "unspecified")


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


def read_response(api: Api, body: bytes) -> ParsedReply:
    reading = ParsedReply()
    for event in events(body):
        _READERS[api](reading, event)
        if error := _error_in(event):
            _note_error(reading, error)
    return reading


def note_status(reading: ParsedReply, status: int, body: bytes) -> None:
    """Adds what an error's HTTP status says, and reads a body that was in no API's shape, such as plain text."""
    if not reading.error:
        _note_cause(reading, body[: error_kinds.MAX_TEXT].decode(errors="replace"))
    reading.overflow |= status == 413
    reading.no_credit |= status == 402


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
    try:
        return objects(json.loads(text.decode(errors="replace")))
    except (ValueError, RecursionError):
        return []


def _count(value: object, *path: str) -> int:
    number = dig(value, *path)
    return int(number) if isinstance(number, int | float) and 0 < number < 10**12 else 0


def _name(value: object) -> str | None:
    return value if value and isinstance(value, str) else None


def _strings(value: object) -> Iterator[str]:
    """Not recursive, since a seat can ask its model for tool arguments of any depth."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def _size(value: object) -> int:
    return sum(len(text.encode(errors="replace")) for text in _strings(value))


def _error_in(event: Json) -> object:
    """SGLang and Bedrock give an error's fields at the top level, and OpenRouter may put one in a choice."""
    bare = "error" in (event.get("type"), event.get("object")) or event.keys() <= {"message", "code", "__type"}
    in_choices = (choice["error"] for choice in objects(event.get("choices")) if choice.get("error"))
    return event.get("error") or dig(event, "response", "error") or next(in_choices, bare and event)


def _note_error(reading: ParsedReply, error: object) -> None:
    reading.error = str(dig(error, "message") or error)
    names = [str(dig(error, key)) for key in ("code", "type", "status")]
    reading.refusal = next(filter(error_kinds.POLICY.fullmatch, names), reading.refusal)
    _note_cause(reading, "\n".join(text[: error_kinds.MAX_TEXT] for text in _strings(error)))
    if any(map(error_kinds.RATE_LIMIT.fullmatch, names)):
        reading.error_status = 429
    else:
        reading.error_status = 400 if reading.refusal or any(map(error_kinds.REJECTED.fullmatch, names)) else 500


def _note_cause(reading: ParsedReply, text: str) -> None:
    reading.overflow |= bool(error_kinds.OVERFLOW.search(text))
    reading.no_credit |= bool(error_kinds.NO_CREDIT.search(text))


def _note_tier(reading: ParsedReply, *named: object) -> None:
    """A stream's first event may name the tier that was asked for, so the last that names one holds."""
    if names := [name.lower().removeprefix("on_demand_") for name in filter(None, map(_name, named))]:
        reading.tier = next((name for name in names if not name.endswith(_STANDARD_TIERS)), None)


def _note_cost(reading: ParsedReply, usage: object) -> None:
    """OpenRouter's. With the user's own key for the model's maker, `cost` is only OpenRouter's fee."""
    parts = [dig(usage, "cost")]
    if dig(usage, "is_byok"):
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    if all(type(part) in (int, float) and 0 <= part < 10**6 for part in parts):
        reading.cost = float(sum(parts))


def _openai_usage(reading: ParsedReply, usage: object, given: str, made: str) -> None:
    if isinstance(dig(usage, given), int | float):
        reading.usage = Usage(
            input=_count(usage, given),
            cache_read=_count(usage, f"{given}_details", "cached_tokens"),
            cache_write=_count(usage, f"{given}_details", "cache_write_tokens"),
            # Some compatible servers leave reasoning out of the output, but not out of the total.
            output=max(_count(usage, made), _count(usage, "total_tokens") - _count(usage, given)),
            reasoning=_count(usage, f"{made}_details", "reasoning_tokens"),
        )
        _note_cost(reading, usage)
        reading.final = reading.finished


def _responses(reading: ParsedReply, event: Json) -> None:
    kind = str(event.get("type", ""))
    response = event.get("response") if kind else event
    reading.shown += _size(event.get("delta") if kind else event.get("output"))
    reading.finished |= kind in ("", "response.completed", "response.incomplete", "response.failed")
    reading.model = _name(dig(response, "model")) or reading.model
    reading.response_id = _name(dig(response, "id")) or reading.response_id
    _note_tier(reading, dig(response, "service_tier"))
    _openai_usage(reading, dig(response, "usage"), "input_tokens", "output_tokens")
    for item in [*objects(dig(response, "output")), *objects(event.get("item"))]:
        reading.item_ids += filter(None, [_name(item.get("id"))])
        reading.called_tool |= str(item.get("type")).endswith("_call")
        if any(part.get("type") == "refusal" for part in objects(item.get("content"))):
            reading.refusal = "refusal"
    reason = dig(response, "incomplete_details", "reason")
    reading.truncated |= reason in ("max_output_tokens", "max_tokens")
    if reason == "content_filter":
        reading.refusal = "content_filter"


def _chat(reading: ParsedReply, event: Json) -> None:
    reading.model = _name(event.get("model")) or reading.model
    for choice in objects(event.get("choices")):
        said = choice.get("delta") or choice.get("message")
        reading.shown += _size(said)
        reason = _name(choice.get("finish_reason"))
        reading.finished |= bool(reason or "message" in choice)
        reading.truncated |= reason in ("length", "model_length")
        reading.called_tool |= bool(dig(said, "tool_calls") or dig(said, "function_call"))
        if dig(said, "refusal"):
            reading.refusal = "refusal"
        if reason in ("content_filter", "refusal"):
            reading.refusal = reason
    _note_tier(reading, event.get("service_tier"))
    _openai_usage(reading, event.get("usage"), "prompt_tokens", "completion_tokens")


def _messages(reading: ParsedReply, event: Json) -> None:
    message = event.get("message") or event
    reading.model = _name(dig(message, "model")) or reading.model
    reading.shown += _size(event.get("content"))
    reading.shown += sum(_size(dig(event, "delta", key)) for key in ("text", "thinking", "partial_json"))
    stop = event.get("stop_reason") or dig(event, "delta", "stop_reason")
    reading.finished |= bool(stop)
    reading.truncated |= stop in ("max_tokens", "model_context_window_exceeded")
    blocks = [*objects(dig(message, "content")), *objects(event.get("content_block"))]
    reading.blocks += len(blocks)
    reading.called_tool |= any(block.get("type") == "tool_use" for block in blocks)
    if stop == "refusal":
        details = event.get("stop_details") or dig(event, "delta", "stop_details")
        reading.refusal = _name(dig(details, "category")) or "refusal"
        reading.unbilled = not reading.blocks and not reading.shown and reading.refusal not in _BILLED_REFUSALS
    if isinstance(usage := dig(message, "usage"), dict):
        counts = reading.counts = reading.counts | {name: count for name, count in usage.items() if count is not None}
        _note_tier(reading, counts.get("inference_geo"), counts.get("service_tier"))
        _note_cost(reading, counts)
        read, written = _count(counts, "cache_read_input_tokens"), _count(counts, "cache_creation_input_tokens")
        long = min(written, _count(counts, "cache_creation", "ephemeral_1h_input_tokens"))
        reading.usage = Usage(
            input=_count(counts, "input_tokens") + read + written,
            cache_read=read,
            cache_write=written - long,
            cache_write_1h=long,
            output=_count(counts, "output_tokens"),
            reasoning=_count(counts, "output_tokens_details", "thinking_tokens"),
        )
        reading.final = reading.finished


def _gemini(reading: ParsedReply, event: Json) -> None:
    reading.model = _name(event.get("modelVersion")) or reading.model
    for candidate in objects(event.get("candidates")):
        reading.shown += _size(dig(candidate, "content", "parts"))
        reason = _name(candidate.get("finishReason"))
        reading.finished |= bool(reason)
        reading.truncated |= reason == "MAX_TOKENS"
        reading.called_tool |= any("functionCall" in part for part in objects(dig(candidate, "content", "parts")))
        if reason in _BLOCKED:
            reading.refusal = reason
    if blocked := _name(dig(event, "promptFeedback", "blockReason")):
        reading.refusal, reading.finished = blocked, True
    if _count(usage := event.get("usageMetadata"), "promptTokenCount"):
        _note_tier(reading, dig(usage, "serviceTier"), dig(usage, "trafficType"))
        thoughts = _count(usage, "thoughtsTokenCount")
        reading.usage = Usage(
            input=_count(usage, "promptTokenCount") + _count(usage, "toolUsePromptTokenCount"),
            cache_read=_count(usage, "cachedContentTokenCount"),
            output=_count(usage, "candidatesTokenCount") + thoughts,
            reasoning=thoughts,
        )
        reading.final = reading.finished


_READERS: dict[Api, Callable[[ParsedReply, Json], None]] = {
    "responses": _responses,
    "chat": _chat,
    "messages": _messages,
    "gemini": _gemini,
}
