"""Answers in the Gemini API: the whole body, and the same thing as a stream's events."""

from tiltyard.gateway.scripted.answer import FittedTurn
from tiltyard.gateway.scripted.prompt import Prompt
from tiltyard.gateway.wire import Json

_FINISH = {"stop": "STOP", "refusal": "SAFETY", "calls": "STOP", "length": "MAX_TOKENS"}


def gemini(answer: FittedTurn, prompt: Prompt) -> tuple[Json, list[Json]]:
    def body(parts: list[Json], *, last: bool) -> Json:
        candidate: Json = {"content": {"role": "model", "parts": parts or [{"text": ""}]}}
        made: Json = {"modelVersion": answer.model, "responseId": answer.id}
        if last:
            candidate["finishReason"] = _FINISH[answer.ending]
        if usage := answer.usage:
            made["usageMetadata"] = {"promptTokenCount": usage.input, "totalTokenCount": usage.input}
            if last:
                made["usageMetadata"] |= {
                    "cachedContentTokenCount": usage.cache_read,
                    "candidatesTokenCount": usage.output - usage.reasoning,
                    "thoughtsTokenCount": usage.reasoning,
                    "totalTokenCount": usage.input + usage.output,
                }
        return {"candidates": [candidate | {"index": index} for index in range(prompt.choices)]} | made

    calls: list[Json] = [{"functionCall": {"name": call.tool.name, "args": call.arguments}} for call in answer.calls]
    text: list[Json] = [{"text": answer.text}] if answer.text else []
    events = [body([{"text": piece}], last=False) for piece in answer.pieces]
    return body(text + calls, last=True), [*events, body(calls, last=True)]
