"""Google's Gemini API."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from tiltyard.core.models import ModelAccess, Usage
from tiltyard.gateway.apis.base import VERTEX_PATHS, Route, Vendor, WireApi, error_names
from tiltyard.gateway.apis.conversation import FittedTurn, Message, text_message, tool_call
from tiltyard.gateway.apis.reply import ParsedReply, count_at, nonempty, note_tier, text_size
from tiltyard.gateway.bodies import Json, dig, objects

_PATH = re.compile(r"/v1(?:beta)?/models/([\w.-]+):(generateContent|streamGenerateContent|countTokens)", re.ASCII)
_BLOCKED = {
    *("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "ESCALATION", "PUP_LIMITED_DISABLED"),
    *("MODEL_ARMOR", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
}
_FINISH = {"stop": "STOP", "refusal": "SAFETY", "calls": "STOP", "length": "MAX_TOKENS"}


class GeminiApi(WireApi):
    name = "gemini"
    vendor = Vendor(
        maker="google",
        base_url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        key_header="x-goog-api-key",
        sent_headers=r"x-goog-api-client",
    )
    passed_queries = (("alt", "sse"),)
    may_tell_window = False
    turns_field = "contents"
    limit_fields = (("generationConfig", "maxOutputTokens"),)
    effort_field = ("generationConfig", "thinkingConfig", "thinkingLevel")
    model_fields = (("model",), ("generateContentRequest", "model"))
    choices_field = ("generationConfig", "candidateCount")
    thinking_field = ("generationConfig", "thinkingConfig", "thinkingBudget")
    model_prefix = "models/"
    takes_snake_case = True
    untyped_tool_keys = ("functiondeclarations",)
    overflow_message = "The input token count ({got}) exceeds the maximum number of tokens allowed ({most})."
    count_field = "totalTokens"

    def route(self, path: str) -> Route | None:
        if not (found := _PATH.fullmatch(path)):
            return None
        model, method = found.groups()
        return Route(path, self, "count" if method == "countTokens" else "generate", model, method.startswith("stream"))

    def address(self, base_url: str, target: str, headers: Mapping[str, str], body: bytes) -> tuple[str, bytes]:
        if base_url.endswith(VERTEX_PATHS):
            return base_url + re.sub(r"^/v1(beta)?", "", target), body
        return super().address(base_url, target, headers, body)

    def error_body(self, status: int, message: str, code: str | None = None) -> Json:
        return {"error": {"code": status, "message": message, "status": error_names(status)[1]}}

    def control_request(
        self, access: ModelAccess, text: str, limit: int, tool: Json | None, effort: str | None
    ) -> tuple[str, Json]:
        said = [{"role": "user", "parts": [{"text": text}]}]
        body: Json = {"contents": said, "generationConfig": {"maxOutputTokens": limit}}
        body |= {"tools": [{"functionDeclarations": [tool]}]} if tool else {}
        return f"/v1beta/models/{access.model}:generateContent", body

    def read_messages(self, body: Json) -> Iterator[Message]:
        yield from text_message("system", dig(body, "systemInstruction", "parts"))
        for content in objects(body.get("contents")):
            parts = objects(content.get("parts"))
            for result in (dig(part, "functionResponse", "response") for part in parts if "functionResponse" in part):
                output = dig(result, "output")
                yield Message("tool", output if isinstance(output, str) else json.dumps(result))
            yield from text_message(content.get("role") or "user", parts)
            for call in (part["functionCall"] for part in parts if "functionCall" in part):
                yield tool_call({"input": call.get("args", {})}, call["name"], None)

    def read_event(self, reply: ParsedReply, event: Json) -> None:
        reply.model = nonempty(event.get("modelVersion")) or reply.model
        for candidate in objects(event.get("candidates")):
            reply.shown += text_size(parts := dig(candidate, "content", "parts"))
            reason = nonempty(candidate.get("finishReason"))
            reply.finished |= bool(reason)
            reply.truncated |= reason == "MAX_TOKENS"
            reply.called_tool |= any("functionCall" in part for part in objects(parts))
            if reason in _BLOCKED:
                reply.refusal = reason
        if blocked := nonempty(dig(event, "promptFeedback", "blockReason")):
            reply.refusal, reply.finished = blocked, True
        if count_at(usage := event.get("usageMetadata"), "promptTokenCount"):
            note_tier(reply, dig(usage, "serviceTier"), dig(usage, "trafficType"))
            thoughts = count_at(usage, "thoughtsTokenCount")
            reply.usage = Usage(
                input=count_at(usage, "promptTokenCount") + count_at(usage, "toolUsePromptTokenCount"),
                cache_read=count_at(usage, "cachedContentTokenCount"),
                output=count_at(usage, "candidatesTokenCount") + thoughts,
                reasoning=thoughts,
            )
            reply.final = reply.finished

    def as_request(self, stream: Sequence[Json]) -> Json:
        parts = [part for part in _first_candidate(stream) if not part.get("thought")]
        text = "".join(part.pop("text", "") for part in parts)
        return {"contents": [{"role": "model", "parts": [{"text": text}, *parts]}]}

    def read_reasoning(self, stream: Sequence[Json]) -> Iterator[str | None]:
        return (part.get("text") for part in _first_candidate(stream) if part.get("thought"))

    def write(self, answer: FittedTurn) -> tuple[Json, list[Json]]:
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
            return {"candidates": [candidate | {"index": index} for index in range(answer.choices)]} | made

        calls: list[Json] = [
            {"functionCall": {"name": call.tool.name, "args": call.arguments}} for call in answer.calls
        ]
        text: list[Json] = [{"text": answer.text}] if answer.text else []
        events = [body([{"text": piece}], last=False) for piece in answer.pieces]
        return body(text + calls, last=True), [*events, body(calls, last=True)]

    def frames(self, stream: list[Json], path: str) -> tuple[str, list[str]]:
        if "alt=sse" in path:
            return "text/event-stream", [f"data: {json.dumps(event)}\r\n\r\n" for event in stream]
        return "application/json", [f"{',' if n else '['}{json.dumps(event)}" for n, event in enumerate(stream)] + ["]"]


def _first_candidate(stream: Sequence[Json]) -> Iterator[Json]:
    first = (found for event in stream for found in objects(event.get("candidates")) if not found.get("index"))
    return (part for found in first for part in objects(dig(found, "content", "parts")))


API = GeminiApi()
