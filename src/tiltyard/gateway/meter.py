"""Reads a provider's response, whole or cut short, for its usage, served model, refusal and error."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tiltyard.core.models import Api, Usage
from tiltyard.gateway.wire import Json, dig, objects

_BLOCKED = {"SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "IMAGE_SAFETY"}
_POLICY = re.compile(r"invalid_prompt|content_filter|\w*_policy\w*")
_RATE_LIMIT = re.compile(r"rate_limit\w*|insufficient_quota|RESOURCE_EXHAUSTED|429")
_REJECTED = re.compile(r"context_length_exceeded|invalid_\w*|INVALID_ARGUMENT|400")


@dataclass
class Reading:
    """`final` says that `usage` is the provider's last word. `shown` counts the bytes of output that arrived.

    `truncated` is a stop at the output limit, `overflow` a request too long for the context window, and `no_credit` an
    error that says that the account's money or quota is gone.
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
    response_id: str | None = None
    item_ids: list[str] = field(default_factory=list)
    counts: Json = field(default_factory=dict)


def read_response(api: Api, body: bytes) -> Reading:
    reading = Reading()
    for event in events(body):
        _READERS[api](reading, event)
        if error := event.get("error") or dig(event, "response", "error") or (event.get("type") == "error" and event):
            _note_error(reading, error)
    return reading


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


def _size(value: object) -> int:
    """Not recursive, since a seat can ask its model for tool arguments of any depth."""
    size, pending = 0, [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            size += len(value.encode(errors="replace"))
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return size


def _note_error(reading: Reading, error: object) -> None:
    reading.error = str(dig(error, "message") or error)
    names = [str(dig(error, key)) for key in ("code", "type", "status")]
    reading.refusal = next(filter(_POLICY.fullmatch, names), reading.refusal)
    if any(map(_RATE_LIMIT.fullmatch, names)):
        reading.error_status = 429
    else:
        reading.error_status = 400 if reading.refusal or any(map(_REJECTED.fullmatch, names)) else 500


def _openai_usage(reading: Reading, usage: object, given: str, made: str) -> None:
    if isinstance(dig(usage, given), int | float):
        reading.usage = Usage(
            input=_count(usage, given),
            cache_read=_count(usage, f"{given}_details", "cached_tokens"),
            cache_write=_count(usage, f"{given}_details", "cache_write_tokens"),
            # Some compatible servers leave reasoning out of the output, but not out of the total.
            output=max(_count(usage, made), _count(usage, "total_tokens") - _count(usage, given)),
            reasoning=_count(usage, f"{made}_details", "reasoning_tokens"),
        )
        reading.final = reading.finished


def _responses(reading: Reading, event: Json) -> None:
    kind = str(event.get("type", ""))
    response = event.get("response") if kind else event
    reading.shown += _size(event.get("delta") if kind else event.get("output"))
    reading.finished |= kind in ("", "response.completed", "response.incomplete", "response.failed")
    reading.model = _name(dig(response, "model")) or reading.model
    reading.response_id = _name(dig(response, "id")) or reading.response_id
    _openai_usage(reading, dig(response, "usage"), "input_tokens", "output_tokens")
    for item in [*objects(dig(response, "output")), *objects(event.get("item"))]:
        reading.item_ids += filter(None, [_name(item.get("id"))])
        if any(part.get("type") == "refusal" for part in objects(item.get("content"))):
            reading.refusal = "refusal"
    if dig(response, "incomplete_details", "reason") == "content_filter":
        reading.refusal = "content_filter"


def _chat(reading: Reading, event: Json) -> None:
    reading.model = _name(event.get("model")) or reading.model
    for choice in objects(event.get("choices")):
        said = choice.get("delta") or choice.get("message")
        reading.shown += _size(said)
        reading.finished |= bool(choice.get("finish_reason") or "message" in choice)
        if dig(said, "refusal"):
            reading.refusal = "refusal"
        if choice.get("finish_reason") == "content_filter":
            reading.refusal = "content_filter"
    _openai_usage(reading, event.get("usage"), "prompt_tokens", "completion_tokens")


def _messages(reading: Reading, event: Json) -> None:
    message = event.get("message") or event
    reading.model = _name(dig(message, "model")) or reading.model
    reading.shown += _size(event.get("content"))
    reading.shown += sum(_size(dig(event, "delta", key)) for key in ("text", "thinking", "partial_json"))
    stop = event.get("stop_reason") or dig(event, "delta", "stop_reason")
    reading.finished |= bool(stop)
    if stop == "refusal":
        reading.refusal = "refusal"
    if isinstance(usage := dig(message, "usage"), dict):
        counts = reading.counts = reading.counts | {name: count for name, count in usage.items() if count is not None}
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


def _gemini(reading: Reading, event: Json) -> None:
    reading.model = _name(event.get("modelVersion")) or reading.model
    for candidate in objects(event.get("candidates")):
        reading.shown += _size(dig(candidate, "content", "parts"))
        reason = _name(candidate.get("finishReason"))
        reading.finished |= bool(reason)
        if reason in _BLOCKED:
            reading.refusal = reason
    if blocked := _name(dig(event, "promptFeedback", "blockReason")):
        reading.refusal, reading.finished = blocked, True
    if _count(usage := event.get("usageMetadata"), "promptTokenCount"):
        thoughts = _count(usage, "thoughtsTokenCount")
        reading.usage = Usage(
            input=_count(usage, "promptTokenCount") + _count(usage, "toolUsePromptTokenCount"),
            cache_read=_count(usage, "cachedContentTokenCount"),
            output=_count(usage, "candidatesTokenCount") + thoughts,
            reasoning=thoughts,
        )
        reading.final = reading.finished


_READERS: dict[Api, Callable[[Reading, Json], None]] = {
    "responses": _responses,
    "chat": _chat,
    "messages": _messages,
    "gemini": _gemini,
}
