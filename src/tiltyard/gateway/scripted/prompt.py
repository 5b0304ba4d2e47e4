"""A request to a model, seen the same way whichever API carried it."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tiltyard.core.models import Api
from tiltyard.gateway.wire import CONTROL_HEADER, Json, Purpose, Route, dig, objects


@dataclass(frozen=True)
class Message:
    """`role` is system, user, assistant, call (`text` is the arguments of a call to `tool`) or tool (a result)."""

    role: str
    text: str
    tool: str = ""


@dataclass(frozen=True)
class OfferedTool:
    name: str
    description: str = field(default="", repr=False)
    parameters: Json = field(default_factory=dict, repr=False)
    namespace: str | None = None
    custom: bool = False


@dataclass(frozen=True)
class Prompt:
    """`path` includes the query, and the names in `headers` are in lower case."""

    api: Api
    purpose: Purpose
    model: str
    messages: tuple[Message, ...]
    tools: tuple[OfferedTool, ...]
    stream: bool
    max_output: int | None
    choices: int
    path: str
    headers: Mapping[str, str] = field(repr=False)
    body: Json = field(repr=False)
    raw: bytes = field(repr=False)

    @property
    def control(self) -> bool:
        """Whether this is the gateway's own check of the provider."""
        return CONTROL_HEADER in self.headers

    @property
    def tokens(self) -> int:
        return len(self.raw) // 4 + 1

    def texts(self, role: str) -> list[str]:
        return [message.text for message in self.messages if message.role == role]

    def tool(self, name: str) -> OfferedTool | None:
        """The tool of that name, or else one that a harness has prefixed, as in `mcp__arena__some_tool`."""
        named = [tool for tool in self.tools if name in (tool.name, f"{tool.namespace}.{tool.name}")]
        return next(iter(named or [tool for tool in self.tools if tool.name.endswith(f"_{name}")]), None)


def read_prompt(route: Route, path: str, headers: Mapping[str, str], raw: bytes) -> Prompt:
    body = json.loads(raw)
    settings = body.get("generationConfig") or body
    limits = ("max_output_tokens", "max_completion_tokens", "max_tokens", "maxOutputTokens")
    declared = [body, *(item for item in objects(body.get("input")) if "tools" in item)]
    return Prompt(
        api=route.api,
        purpose=route.purpose,
        model=route.model or body["model"],
        messages=tuple(_READERS[route.api](body)),
        tools=tuple(tool for holder in declared for tool in _tools(holder.get("tools"), None)),
        stream=bool(body.get("stream")) or ":streamGenerateContent" in route.path,
        max_output=next((settings[name] for name in limits if settings.get(name)), None),
        choices=settings.get("n") or settings.get("candidateCount") or 1,
        path=path,
        headers=headers,
        body=body,
        raw=raw,
    )


def _tools(declared: object, namespace: str | None) -> Iterator[OfferedTool]:
    for tool in objects(declared):
        kind = tool.get("type")
        if kind == "namespace":
            yield from _tools(tool.get("tools"), tool["name"])
        elif functions := tool.get("functionDeclarations") or tool.get("function") or tool.get("custom"):
            yield from _tools([{"type": kind} | function for function in objects(functions)], None)
        elif "name" in tool:
            names = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
            schema: Json = next((tool[name] for name in names if tool.get(name)), {})
            custom = kind == "custom" and not schema
            yield OfferedTool(tool["name"], tool.get("description") or "", schema, namespace, custom)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in objects(content) if isinstance(part.get("text"), str))


def _said(role: str, content: Any) -> Iterator[Message]:
    if text := _text(content):
        yield Message({"developer": "system", "model": "assistant"}.get(role, role), text)


def _responses(body: Json) -> Iterator[Message]:
    yield from _said("system", body.get("instructions"))
    if isinstance(body.get("input"), str):
        yield Message("user", body["input"])
    for item in objects(body.get("input")):
        kind = item.get("type", "message")
        if kind == "message":
            yield from _said(item["role"], item.get("content"))
        elif kind.endswith("_call"):
            yield Message("call", item.get("arguments") or item.get("input") or "", item.get("name") or kind)
        elif kind.endswith("_call_output"):
            yield Message("tool", _text(item.get("output")))


def _chat(body: Json) -> Iterator[Message]:
    for message in body["messages"]:
        if message["role"] == "tool":
            yield Message("tool", _text(message.get("content")))
        else:
            yield from _said(message["role"], message.get("content"))
        for call in objects(message.get("tool_calls")):
            called = call.get("function") or call["custom"]
            yield Message("call", called.get("arguments") or called.get("input") or "", called["name"])


def _messages(body: Json) -> Iterator[Message]:
    yield from _said("system", body.get("system"))
    for message in body["messages"]:
        blocks = objects(message["content"])
        yield from (Message("tool", _text(block.get("content"))) for block in blocks if block["type"] == "tool_result")
        yield from _said(message["role"], message["content"])
        for block in blocks:
            if block["type"] == "tool_use":
                yield Message("call", json.dumps(block["input"]), block["name"])


def _gemini(body: Json) -> Iterator[Message]:
    yield from _said("system", dig(body, "systemInstruction", "parts"))
    for content in objects(body.get("contents")):
        parts = objects(content.get("parts"))
        for result in (dig(part, "functionResponse", "response") for part in parts if "functionResponse" in part):
            output = dig(result, "output")
            yield Message("tool", output if isinstance(output, str) else json.dumps(result))
        yield from _said(content.get("role") or "user", parts)
        for call in (part["functionCall"] for part in parts if "functionCall" in part):
            yield Message("call", json.dumps(call.get("args", {})), call["name"])


_READERS: dict[Api, Callable[[Json], Iterator[Message]]] = {
    "responses": _responses,
    "chat": _chat,
    "messages": _messages,
    "gemini": _gemini,
}
