"""Answers in Anthropic's Messages API: the whole body, and the same thing as a stream's events."""

from tiltyard.core.models import Usage
from tiltyard.gateway.scripted.answer import FittedTurn
from tiltyard.gateway.scripted.prompt import Prompt
from tiltyard.gateway.wire import Json

_STOP = {"stop": "end_turn", "refusal": "refusal", "calls": "tool_use", "length": "max_tokens"}


def _usage(usage: Usage) -> Json:
    written = usage.cache_write + usage.cache_write_1h
    return {
        "input_tokens": max(0, usage.input - usage.cache_read - written),
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": written,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write,
            "ephemeral_1h_input_tokens": usage.cache_write_1h,
        },
    }


def messages(answer: FittedTurn, _: Prompt) -> tuple[Json, list[Json]]:
    blocks: list[tuple[Json, Json, list[Json]]] = []
    if answer.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in answer.pieces]
        blocks.append(({"type": "text", "text": answer.text}, {"text": ""}, deltas))
    for call in answer.calls:
        block = {"type": "tool_use", "id": f"toolu_{call.id}", "name": call.tool.name, "input": call.arguments}
        blocks.append((block, {"input": {}}, [{"type": "input_json_delta", "partial_json": call.text}]))
    first = last = total = None
    if usage := answer.usage:
        first = _usage(usage) | {"output_tokens": 1}
        last = {"output_tokens": usage.output, "output_tokens_details": {"thinking_tokens": usage.reasoning}}
        total = first | last
    stop = {"stop_reason": _STOP[answer.ending], "stop_sequence": None}
    head = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "model": answer.model}
    begun: Json = head | {"content": [], "stop_reason": None, "stop_sequence": None, "usage": first}
    events: list[Json] = [{"type": "message_start", "message": begun}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": last}, {"type": "message_stop"}]
    return head | stop | {"content": [block for block, _, _ in blocks], "usage": total}, events
