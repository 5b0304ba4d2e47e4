"""Anthropic's Messages API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from tiltyard.core.models import ModelAccess, Usage
from tiltyard.gateway.apis.base import VERTEX_PATHS, Vendor, WireApi, error_names
from tiltyard.gateway.apis.conversation import FittedTurn, Message, text_message, tool_call, tool_result
from tiltyard.gateway.apis.reply import ParsedReply, count_at, nonempty, note_cost, note_tier, text_size
from tiltyard.gateway.bodies import Json, dig, objects

# Vertex has a name of its own for the first version of this API.
_FIRST_VERSION, _VERTEX_VERSION = "2023-06-01", "vertex-2023-10-16"
# Anthropic bills only these refusals if they come before any output.
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_SHOWN = ("text", "thinking", "partial_json")
_DELTA_FIELDS = {"type", "index", "delta"}
_STOP = {"stop": "end_turn", "refusal": "refusal", "calls": "tool_use", "length": "max_tokens"}


class MessagesApi(WireApi):
    name = "messages"
    vendor = Vendor(
        maker="anthropic",
        base_url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        key_header="x-api-key",
        sent_headers=r"anthropic-(version|beta)|x-app|x-claude-code-[\w-]+",
        returned_headers=r"anthropic-ratelimit-[\w-]+",
    )
    paths = {"/v1/messages": "generate", "/v1/messages/count_tokens": "count"}
    passed_queries = (("beta", "true"),)
    limit_fields = (("max_tokens",),)
    effort_field = ("output_config", "effort")
    # A limit of 0 fills the cache and writes nothing.
    least_limit = 0
    limit_covers_thinking = True
    client_tool_types = r"custom|(bash|text_editor|computer|memory)_\d{8}"
    tool_reference_types = ("tool_reference",)
    control_headers = {"anthropic-version": _FIRST_VERSION}
    overflow_message = "prompt is too long: {got} tokens > {most} maximum"

    def address(self, base_url: str, target: str, headers: Mapping[str, str], body: bytes) -> tuple[str, bytes]:
        if not base_url.endswith(VERTEX_PATHS):
            return super().address(base_url, target, headers, body)
        # Vertex takes the model in the path, and the API's version in the body.
        version = headers.get("anthropic-version", _FIRST_VERSION)
        fields = json.loads(body) | {"anthropic_version": _VERTEX_VERSION if version == _FIRST_VERSION else version}
        model = "count-tokens" if "/count_tokens" in target else quote(fields.pop("model"), safe="@")
        method = "streamRawPredict" if fields.get("stream") and "/count_tokens" not in target else "rawPredict"
        return f"{base_url}/models/{model}:{method}", json.dumps(fields).encode()

    def error_body(self, status: int, message: str, code: str | None = None) -> Json:
        return {"type": "error", "error": {"type": error_names(status)[0], "message": message}}

    def control_request(
        self, access: ModelAccess, text: str, limit: int, tool: Json | None, effort: str | None
    ) -> tuple[str, Json]:
        body: Json = {"model": access.model, "messages": [{"role": "user", "content": text}], "max_tokens": limit}
        if tool:
            body["tools"] = [{"input_schema" if key == "parameters" else key: value for key, value in tool.items()}]
        return "/v1/messages", body

    def read_messages(self, body: Json) -> Iterator[Message]:
        yield from text_message("system", body.get("system"))
        for message in body["messages"]:
            blocks = objects(message["content"])
            for block in blocks:
                if block["type"] == "tool_result":
                    yield tool_result(block.get("content"), block.get("tool_use_id"))
            yield from text_message(message["role"], message["content"])
            for block in blocks:
                if block["type"] == "tool_use":
                    yield tool_call(block, block["name"], block.get("id"))

    def read_event(self, reply: ParsedReply, event: Json) -> None:
        delta = event.get("delta")
        reply.shown += sum(map(text_size, map(delta.get, _SHOWN))) if isinstance(delta, dict) else 0
        # Nearly every event of a stream is one of these, and has nothing more to read.
        if event.keys() <= _DELTA_FIELDS and not dig(delta, "stop_reason"):
            return
        message = event.get("message") or event
        reply.model = nonempty(dig(message, "model")) or reply.model
        reply.shown += text_size(event.get("content"))
        stop = event.get("stop_reason") or dig(event, "delta", "stop_reason")
        reply.finished |= bool(stop)
        reply.truncated |= stop in ("max_tokens", "model_context_window_exceeded")
        blocks = [*objects(dig(message, "content")), *objects(event.get("content_block"))]
        reply.blocks += len(blocks)
        reply.called_tool |= any(block.get("type") == "tool_use" for block in blocks)
        if stop == "refusal":
            details = event.get("stop_details") or dig(event, "delta", "stop_details")
            reply.refusal = nonempty(dig(details, "category")) or "refusal"
            reply.unbilled = not reply.blocks and not reply.shown and reply.refusal not in _BILLED_REFUSALS
        if isinstance(usage := dig(message, "usage"), dict):
            counts = reply.counts = reply.counts | {name: count for name, count in usage.items() if count is not None}
            note_tier(reply, counts.get("inference_geo"), counts.get("service_tier"))
            note_cost(reply, counts)
            read, written = count_at(counts, "cache_read_input_tokens"), count_at(counts, "cache_creation_input_tokens")
            long = min(written, count_at(counts, "cache_creation", "ephemeral_1h_input_tokens"))
            reply.usage = Usage(
                input=count_at(counts, "input_tokens") + read + written,
                cache_read=read,
                cache_write=written - long,
                cache_write_1h=long,
                output=count_at(counts, "output_tokens"),
                reasoning=count_at(counts, "output_tokens_details", "thinking_tokens"),
            )
            reply.final = reply.finished

    def as_request(self, stream: Sequence[Json]) -> Json:
        blocks: dict[int, Json] = {}
        for event in stream:
            if event.get("type") == "message":
                blocks = dict(enumerate(objects(event.get("content"))))
            elif event.get("type") == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif event.get("type") == "content_block_delta":
                block = blocks[event["index"]]
                for key, piece in (("text", "text"), ("arguments", "partial_json")):
                    if more := event["delta"].get(piece):
                        block[key] = block.get(key, "") + more
        return {"messages": [{"role": "assistant", "content": list(blocks.values())}]}

    def read_reasoning(self, stream: Sequence[Json]) -> Iterator[str | None]:
        for event in stream:
            for block in [*objects(event.get("content")), *objects(event.get("content_block"))]:
                yield f"\n\n{block['thinking']}" if "thinking" in block else None
            yield dig(event, "delta", "thinking")

    def write(self, answer: FittedTurn) -> tuple[Json, list[Json]]:
        blocks: list[tuple[Json, Json, list[Json]]] = []
        if answer.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in answer.pieces]
            blocks.append(({"type": "text", "text": answer.text}, {"text": ""}, deltas))
        for call in answer.calls:
            block = {"type": "tool_use", "id": f"toolu_{call.id}", "name": call.tool.name, "input": call.arguments}
            blocks.append((block, {"input": {}}, [{"type": "input_json_delta", "partial_json": call.text}]))
        first = last = total = None
        if usage := answer.usage:
            first = _input_usage(usage) | {"output_tokens": 1}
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


def _input_usage(usage: Usage) -> Json:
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


API = MessagesApi()
