"""A request to a model, seen the same way whichever API carried it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from tiltyard.core.models import Api
from tiltyard.gateway.apis.base import CONTROL_HEADER, Purpose, Route
from tiltyard.gateway.apis.conversation import Message, OfferedTool
from tiltyard.gateway.bodies import Json, dig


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
    api, body = route.api, json.loads(raw)
    return Prompt(
        api=api.name,
        purpose=route.purpose,
        model=route.model or body["model"],
        messages=tuple(api.read_messages(body)),
        tools=tuple(api.read_tools(body)),
        stream=bool(body.get("stream")) or route.streams,
        max_output=next(filter(None, (dig(body, *place) for place in api.limit_fields)), None),
        choices=dig(body, *api.choices_field) or 1,
        path=path,
        headers=headers,
        body=body,
        raw=raw,
    )
