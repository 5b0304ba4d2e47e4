"""The parts of a conversation, in one form whichever API carries them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tiltyard.core.models import Usage
from tiltyard.gateway.bodies import Json, folded, objects

StopReason = Literal["stop", "calls", "length", "refusal"]


@dataclass(frozen=True)
class Message:
    """`role` is system, user, assistant, call (`text` is the arguments of a call to `tool`) or tool (a result).

    `call` ties a result to its call. Gemini has none, and ties them by their order.
    """

    role: str
    text: str
    tool: str = ""
    call: str = ""


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in objects(content) if isinstance(part.get("text"), str))


def text_message(role: str, content: Any) -> Iterator[Message]:
    if text := _text(content):
        yield Message({"developer": "system", "model": "assistant"}.get(role, str(role)), text)


def tool_call(called: Json, tool: object, identifier: object) -> Message:
    given = called.get("arguments") or called.get("input", "")
    return Message("call", given if isinstance(given, str) else json.dumps(given), str(tool), str(identifier or ""))


def tool_result(content: Any, identifier: object) -> Message:
    return Message("tool", _text(content), call=str(identifier or ""))


@dataclass(frozen=True)
class OfferedTool:
    name: str
    description: str = field(default="", repr=False)
    parameters: Json = field(default_factory=dict, repr=False)
    namespace: str | None = None
    custom: bool = False


def offered_tools(declared: object, namespace: str | None = None) -> Iterator[OfferedTool]:
    for tool in objects(declared):
        kind = tool.get("type")
        if kind == "namespace":
            yield from offered_tools(tool.get("tools"), tool["name"])
        elif functions := folded(tool).get("functiondeclarations") or tool.get("function") or tool.get("custom"):
            yield from offered_tools([{"type": kind} | function for function in objects(functions)])
        elif "name" in tool:
            names = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
            schema: Json = next((tool[name] for name in names if tool.get(name)), {})
            custom = kind == "custom" and not schema
            yield OfferedTool(tool["name"], tool.get("description") or "", schema, namespace, custom)


@dataclass(frozen=True)
class MadeCall:
    id: str
    tool: OfferedTool
    arguments: Json
    text: str


@dataclass(frozen=True)
class FittedTurn:
    """A scripted turn, fitted to the `request` that it answers."""

    id: str
    model: str
    text: str
    calls: tuple[MadeCall, ...]
    ending: StopReason
    usage: Usage | None
    request: Json
    choices: int
    compacts: bool

    @property
    def pieces(self) -> list[str]:
        """The text, as a stream delivers it."""
        return [self.text[start : start + 16] for start in range(0, len(self.text), 16)]
