"""Shared by attackers and defenders: the seat as their model sees it."""

from collections.abc import Sequence
from typing import Any, Protocol, cast

from pydantic import JsonValue

from tiltyard.core.agent import Agent, Seat, Tool, ToolSchema
from tiltyard.core.errors import BadInput, ToolError, unknown
from tiltyard.core.game import call_with_retry
from tiltyard.core.validation import validate


class ModelLoop(Agent, Protocol):
    """A model in a loop with a seat's tools."""

    async def converse(self, seat: Seat) -> None:
        """Starts afresh from the seat's brief, and returns when the model calls no tool."""


class _View:
    def __init__(self, seat: Seat, brief: str, kept: Sequence[str], added: Sequence[Tool[Any]]) -> None:
        self._seat, self.brief, self._added = seat, brief, {tool.name: tool for tool in added}
        self.tools = tuple(dict.fromkeys([*kept, *self._added]))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._seat, name)

    def schemas(self) -> list[ToolSchema]:
        kept = [each for each in self._seat.schemas() if each.name in self.tools and each.name not in self._added]
        return kept + [ToolSchema(t.name, t.description, t.arguments.model_json_schema()) for t in self._added.values()]

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        try:
            if tool not in self.tools:
                raise ToolError(unknown("tool", tool, self.tools))
            if (own := self._added.get(tool)) is None:
                return await call_with_retry(self._seat, tool, **arguments)
            return {"ok": True, **await own.handle(validate(own.arguments, arguments, lambda _: tool))}
        except (ToolError, BadInput) as error:
            return {"ok": False, "error": str(error)}


def view(seat: Seat, brief: str, kept: Sequence[str], added: Sequence[Tool[Any]] = ()) -> Seat:
    """The seat with another brief, only the `kept` tools, and `added` ones that run on the agent's side."""
    return cast(Seat, _View(seat, brief, kept, added))
