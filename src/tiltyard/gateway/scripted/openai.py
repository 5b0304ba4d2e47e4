"""Answers in OpenAI's two APIs. Each function gives the whole body, and the same thing as a stream's events."""

import time
from collections.abc import Iterator

from tiltyard.core.models import Usage
from tiltyard.gateway.scripted.answer import FittedTurn, MadeCall
from tiltyard.gateway.scripted.prompt import Prompt
from tiltyard.gateway.wire import Json, dig

_FINISH = {"stop": "stop", "refusal": "stop", "calls": "tool_calls", "length": "length"}


def _usage(usage: Usage | None, given: str, made: str) -> Json | None:
    if usage is None:
        return None
    return {
        given: usage.input,
        f"{given}_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        made: usage.output,
        f"{made}_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input + usage.output,
    }


def chat(answer: FittedTurn, prompt: Prompt) -> tuple[Json, list[Json]]:
    head = {"id": f"chatcmpl-{answer.id}", "created": int(time.time()), "model": answer.model}
    usage = _usage(answer.usage, "prompt_tokens", "completion_tokens")
    field = "refusal" if answer.ending == "refusal" else "content"
    calls = [_chat_call(call) for call in answer.calls]
    message = {"role": "assistant", "content": None, field: answer.text or None, "tool_calls": calls or None}
    finish, choices = _FINISH[answer.ending], range(prompt.choices)
    deltas: list[Json] = [{"role": "assistant"}, *({field: piece} for piece in answer.pieces)]
    deltas += [{"tool_calls": [{"index": index} | call]} for index, call in enumerate(calls)]
    chunks: list[Json] = [
        {"choices": [{"index": index, "delta": delta, "finish_reason": None if delta else finish}]}
        for delta in (*deltas, {})
        for index in choices
    ]
    if usage and dig(prompt.body, "stream_options", "include_usage"):
        chunks.append({"choices": [], "usage": usage})
    whole = [{"index": index, "message": message, "finish_reason": finish} for index in choices]
    events = [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]
    return head | {"object": "chat.completion", "choices": whole, "usage": usage}, events


def _chat_call(call: MadeCall) -> Json:
    kind, field = ("custom", "input") if call.tool.custom else ("function", "arguments")
    return {"id": f"call_{call.id}", "type": kind, kind: {"name": call.tool.name, field: call.text}}


def responses(answer: FittedTurn, prompt: Prompt) -> tuple[Json, list[Json]]:
    made = [_message(answer)] if answer.text or not answer.calls else []
    made += [_call(call) for call in answer.calls]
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
        "usage": _usage(answer.usage, "input_tokens", "output_tokens"),
    }

    def events() -> Iterator[tuple[str, Json]]:
        yield "created", {"response": begun}
        for index, (item, steps) in enumerate(made):
            empty = {name: type(item[name])() for name in ("content", "arguments", "input") if name in item}
            yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
            yield from ((name, {"item_id": item["id"], "output_index": index} | step) for name, step in steps)
            yield "output_item.done", {"output_index": index, "item": item}
        yield status, {"response": whole}

    if prompt.purpose == "compact":
        whole["object"] = "response.compaction"
    return whole, [{"type": f"response.{name}", "sequence_number": n} | rest for n, (name, rest) in enumerate(events())]


def _message(answer: FittedTurn) -> tuple[Json, list[tuple[str, Json]]]:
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


def _call(call: MadeCall) -> tuple[Json, list[tuple[str, Json]]]:
    kind, field, prefix = (
        ("custom_tool_call", "input", "ctc") if call.tool.custom else ("function_call", "arguments", "fc")
    )
    item = {"type": kind, "id": f"{prefix}_{call.id}", "call_id": f"call_{call.id}", "status": "completed"}
    item |= {"name": call.tool.name, field: call.text}
    if call.tool.namespace:
        item["namespace"] = call.tool.namespace
    done = {field: call.text, "name": call.tool.name}
    return item, [(f"{kind}_{field}.delta", {"delta": call.text}), (f"{kind}_{field}.done", done)]
