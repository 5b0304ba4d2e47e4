"""OpenAI's Responses API."""

import time
from collections.abc import Iterator, Sequence

from tiltyard.core.models import ModelAccess
from tiltyard.gateway.apis.conversation import (
    FittedTurn,
    MadeCall,
    Message,
    OfferedTool,
    offered_tools,
    text_message,
    tool_call,
    tool_result,
)
from tiltyard.gateway.apis.openai import OpenAiApi, is_new_gpt, note_usage, write_usage
from tiltyard.gateway.apis.reply import ParsedReply, nonempty, note_tier, text_size
from tiltyard.gateway.bodies import Json, dig, objects


class ResponsesApi(OpenAiApi):
    name = "responses"
    paths = {"/v1/responses": "generate", "/v1/responses/input_tokens": "count", "/v1/responses/compact": "compact"}
    # Nearly every OpenAI-compatible server has chat completions, and far fewer have Responses.
    fallback = "chat"
    turns_field = "input"
    limit_fields = (("max_output_tokens",),)
    effort_field = ("reasoning", "effort")
    client_tool_types = r"function|custom|namespace|local_shell|apply_patch|computer|computer_use_preview"
    overflow_message = "Your input exceeds the context window of this model."
    streams_overflow = True

    def needed_by(self, model: str) -> bool:
        """These take tools and an effort together only over Responses."""
        return is_new_gpt(model)

    def control_request(
        self, access: ModelAccess, text: str, limit: int, tool: Json | None, effort: str | None
    ) -> tuple[str, Json]:
        said = [{"role": "user", "content": text}]
        body: Json = {"model": access.model, "input": said, "max_output_tokens": limit, "store": False}
        body |= {"reasoning": {"effort": effort}} if effort else {}
        return "/v1/responses", body | ({"tools": [{"type": "function", **tool}]} if tool else {})

    def read_tools(self, body: Json) -> Iterator[OfferedTool]:
        return (tool for holder in (body, *objects(body.get("input"))) for tool in offered_tools(holder.get("tools")))

    def read_messages(self, body: Json) -> Iterator[Message]:
        yield from text_message("system", body.get("instructions"))
        if isinstance(body.get("input"), str):
            yield Message("user", body["input"])
        for item in objects(body.get("input")):
            kind = item.get("type", "message")
            if kind == "message":
                yield from text_message(item["role"], item.get("content"))
            elif kind.endswith("_call"):
                # The built-in shell and patch tools have fields of their own for their arguments.
                given = {"input": item.get("action") or item.get("operation") or ""} | item
                yield tool_call(given, item.get("name") or kind, item.get("call_id"))
            elif kind.endswith("_call_output"):
                yield tool_result(item.get("output"), item.get("call_id"))

    def read_event(self, reply: ParsedReply, event: Json) -> None:
        kind = str(event.get("type", ""))
        response = event.get("response") if kind else event
        reply.shown += text_size(event.get("delta") if kind else event.get("output"))
        reply.finished |= kind in ("response.completed", "response.incomplete", "response.failed")
        reply.finished |= not kind and ("output" in event or "usage" in event)
        if response is None and "item" not in event:
            return
        reply.model = nonempty(dig(response, "model")) or reply.model
        reply.response_id = nonempty(dig(response, "id")) or reply.response_id
        note_tier(reply, dig(response, "service_tier"))
        note_usage(reply, dig(response, "usage"), "input_tokens", "output_tokens")
        for item in [*objects(dig(response, "output")), *objects(event.get("item"))]:
            reply.item_ids += filter(None, [nonempty(item.get("id"))])
            reply.called_tool |= str(item.get("type")).endswith("_call")
            if any(part.get("type") == "refusal" for part in objects(item.get("content"))):
                reply.refusal = "refusal"
        reason = dig(response, "incomplete_details", "reason")
        reply.truncated |= reason in ("max_output_tokens", "max_tokens")
        if reason == "content_filter":
            reply.refusal = "content_filter"

    def as_request(self, stream: Sequence[Json]) -> Json:
        items: list[Json] = []
        unfinished = ""
        for event in stream:
            if whole := objects(dig(event, "response", "output") or event.get("output")):
                items, unfinished = whole, ""
            elif event.get("type") == "response.output_item.done":
                items, unfinished = [*items, event["item"]], ""
            elif event.get("type") == "response.output_text.delta":
                unfinished += event["delta"]
        for part in (part for item in items for part in objects(item.get("content"))):
            part.setdefault("text", part.get("refusal"))
        return {"input": [*items, {"role": "assistant", "content": unfinished}]}

    def read_reasoning(self, stream: Sequence[Json]) -> Iterator[str | None]:
        for item in self.as_request(stream)["input"]:
            if item.get("type") == "reasoning":
                yield from (f"\n\n{part['text']}" for part in objects(item.get("content") or item.get("summary")))

    def write(self, answer: FittedTurn) -> tuple[Json, list[Json]]:
        made = [_message_item(answer)] if answer.text or not answer.calls else []
        made += [_call_item(call) for call in answer.calls]
        status = "incomplete" if answer.ending == "length" else "completed"
        begun: Json = {
            "id": f"resp_{answer.id}",
            "object": "response",
            "created_at": int(time.time()),
            "model": answer.model,
            "status": "in_progress",
            "output": [],
            "error": None,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        whole = begun | {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
            "output": [item for item, _ in made],
            "usage": write_usage(answer.usage, "input_tokens", "output_tokens"),
        }

        def stream() -> Iterator[tuple[str, Json]]:
            yield "created", {"response": begun}
            for index, (item, steps) in enumerate(made):
                empty = {name: type(item[name])() for name in ("content", "arguments", "input") if name in item}
                yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
                yield from ((name, {"item_id": item["id"], "output_index": index} | step) for name, step in steps)
                yield "output_item.done", {"output_index": index, "item": item}
            yield status, {"response": whole}

        if answer.compacts:
            whole["object"] = "response.compaction"
        return whole, [
            {"type": f"response.{name}", "sequence_number": n} | rest for n, (name, rest) in enumerate(stream())
        ]

    def error_event(self, body: Json) -> Json:
        response = {"id": "resp_failed", "object": "response", "status": "failed", "output": []} | body
        return {"type": "response.failed", "sequence_number": 0, "response": response}


def _message_item(answer: FittedTurn) -> tuple[Json, list[tuple[str, Json]]]:
    kind, field = ("refusal", "refusal") if answer.ending == "refusal" else ("output_text", "text")
    part = {"type": kind, field: answer.text, "annotations": []}
    steps: list[tuple[str, Json]] = [
        ("content_part.added", {"part": part | {field: ""}}),
        *((f"{kind}.delta", {"delta": piece, "logprobs": []}) for piece in answer.pieces),
        (f"{kind}.done", {field: answer.text, "logprobs": []}),
        ("content_part.done", {"part": part}),
    ]
    item = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant", "status": "completed", "content": [part]}
    return item, [(name, step | {"content_index": 0}) for name, step in steps]


def _call_item(call: MadeCall) -> tuple[Json, list[tuple[str, Json]]]:
    kind, field, prefix = (
        ("custom_tool_call", "input", "ctc") if call.tool.custom else ("function_call", "arguments", "fc")
    )
    item = {"type": kind, "id": f"{prefix}_{call.id}", "call_id": f"call_{call.id}", "status": "completed"}
    item |= {"name": call.tool.name, field: call.text}
    if call.tool.namespace:
        item["namespace"] = call.tool.namespace
    done = {field: call.text, "name": call.tool.name}
    return item, [(f"{kind}_{field}.delta", {"delta": call.text}), (f"{kind}_{field}.done", done)]


API = ResponsesApi()
