"""OpenAI's Chat Completions API, which most other servers copy."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tiltyard.core.models import ModelAccess
from tiltyard.gateway.apis.conversation import FittedTurn, MadeCall, Message, text_message, tool_call, tool_result
from tiltyard.gateway.apis.openai import OpenAiApi, note_usage, write_usage
from tiltyard.gateway.apis.reply import ParsedReply, nonempty, note_tier, text_size
from tiltyard.gateway.bodies import Json, dig, objects

_FINISH = {"stop": "stop", "refusal": "stop", "calls": "tool_calls", "length": "length"}


class ChatApi(OpenAiApi):
    name = "chat"
    paths = {"/v1/chat/completions": "generate"}
    # OpenAI's reasoning models reject the older name, and some compatible servers ignore the newer.
    limit_fields = (("max_completion_tokens",), ("max_tokens",))
    effort_field = ("reasoning_effort",)
    stream_usage_field = ("stream_options", "include_usage")
    client_tool_types = r"function|custom"
    takes_bare_functions = True
    overflow_message = (
        "This model's maximum context length is {most} tokens. However, your messages resulted in {got} tokens."
    )
    closing_frames = ("data: [DONE]\n\n",)

    def control_request(
        self, access: ModelAccess, text: str, limit: int, tool: Json | None, effort: str | None
    ) -> tuple[str, Json]:
        body: Json = {"model": access.model, "messages": [{"role": "user", "content": text}]}
        body["max_completion_tokens" if access.openai else "max_tokens"] = limit
        body |= {"reasoning_effort": effort} if effort else {}
        return "/v1/chat/completions", body | ({"tools": [{"type": "function", "function": tool}]} if tool else {})

    def read_messages(self, body: Json) -> Iterator[Message]:
        for message in body["messages"]:
            if message["role"] == "tool":
                yield tool_result(message.get("content"), message.get("tool_call_id"))
            else:
                yield from text_message(message["role"], message.get("content"))
            for call in objects(message.get("tool_calls")):
                called = call.get("function") or call["custom"]
                yield tool_call(called, called["name"], call.get("id"))

    def read_event(self, reply: ParsedReply, event: Json) -> None:
        reply.model = nonempty(event.get("model")) or reply.model
        for choice in objects(event.get("choices")):
            if isinstance(said := choice.get("delta") or choice.get("message"), dict):
                _note_said(reply, said)
            else:
                reply.shown += text_size(said)
            reply.finished |= "message" in choice
            if reason := nonempty(choice.get("finish_reason")):
                reply.finished = True
                reply.truncated |= reason in ("length", "model_length")
                if reason in ("content_filter", "refusal"):
                    reply.refusal = reason
        note_tier(reply, event.get("service_tier"))
        note_usage(reply, event.get("usage"), "prompt_tokens", "completion_tokens")

    def as_request(self, stream: Sequence[Json]) -> Json:
        text = ""
        calls: dict[int, Json] = defaultdict(lambda: {"function": {"name": "", "arguments": ""}})
        for said in _first_choice(stream):
            text += said.get("content") or said.get("refusal") or ""
            for position, piece in enumerate(objects(said.get("tool_calls"))):
                call, called = calls[piece.get("index", position)], piece.get("function") or piece.get("custom") or {}
                call["id"] = call.get("id") or piece.get("id")
                call["function"]["name"] = call["function"]["name"] or called.get("name") or ""
                call["function"]["arguments"] += called.get("arguments") or called.get("input") or ""
        return {"messages": [{"role": "assistant", "content": text, "tool_calls": list(calls.values())}]}

    def read_reasoning(self, stream: Sequence[Json]) -> Iterator[str | None]:
        """OpenAI's own shows none. Other servers use either name."""
        return (said.get("reasoning_content") or said.get("reasoning") for said in _first_choice(stream))

    def write(self, answer: FittedTurn) -> tuple[Json, list[Json]]:
        head = {"id": f"chatcmpl-{answer.id}", "created": int(time.time()), "model": answer.model}
        usage = write_usage(answer.usage, "prompt_tokens", "completion_tokens")
        field = "refusal" if answer.ending == "refusal" else "content"
        calls = [_write_call(call) for call in answer.calls]
        message = {"role": "assistant", "content": None, field: answer.text or None, "tool_calls": calls or None}
        finish, choices = _FINISH[answer.ending], range(answer.choices)
        deltas: list[Json] = [{"role": "assistant"}, *({field: piece} for piece in answer.pieces)]
        deltas += [{"tool_calls": [{"index": index} | call]} for index, call in enumerate(calls)]
        chunks: list[Json] = [
            {"choices": [{"index": index, "delta": delta, "finish_reason": None if delta else finish}]}
            for delta in (*deltas, {})
            for index in choices
        ]
        if usage and dig(answer.request, "stream_options", "include_usage"):
            chunks.append({"choices": [], "usage": usage})
        whole = [{"index": index, "message": message, "finish_reason": finish} for index in choices]
        events = [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]
        return head | {"object": "chat.completion", "choices": whole, "usage": usage}, events


def _note_said(reply: ParsedReply, said: Json) -> None:
    for name, value in said.items():
        if value and name != "role":
            reply.shown += text_size(value)
            reply.called_tool |= name in ("tool_calls", "function_call")
            if name == "refusal":
                reply.refusal = "refusal"


def _first_choice(stream: Sequence[Json]) -> Iterator[Json]:
    choices = (choice for event in stream for choice in objects(event.get("choices")) if not choice.get("index"))
    return (choice.get("delta") or choice.get("message") or {} for choice in choices)


def _write_call(call: MadeCall) -> Json:
    kind, field = ("custom", "input") if call.tool.custom else ("function", "arguments")
    return {"id": f"call_{call.id}", "type": kind, kind: {"name": call.tool.name, field: call.text}}


API = ChatApi()
