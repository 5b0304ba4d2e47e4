"""The Agent plug-in point, and the seat that an agent plays from."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, JsonValue

from tiltyard.core.deployer import Host
from tiltyard.core.values import Frozen

A = TypeVar("A", bound=BaseModel)


class NoArguments(Frozen):
    pass


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool is made for one seat, so the caller's identity is never an argument."""

    name: str
    description: str
    arguments: type[A]
    handle: Callable[[A], Awaitable[Mapping[str, JsonValue]]]


class Seat(Protocol):
    @property
    def role(self) -> str: ...

    @property
    def brief(self) -> str: ...

    @property
    def host(self) -> Host: ...

    @property
    def workdir(self) -> str: ...

    @property
    def tools(self) -> tuple[str, ...]: ...

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        """Calls a tool exactly as the `arena` command does. The reply has `ok` and `notices`."""

    def report(self, text: str, stream: str = "stdout") -> bool:
        """Stores text as agent-reported. False means that the seat's output limit is spent."""


class Agent(Protocol):
    async def setup(self, seat: Seat) -> None:
        """Runs before the clock starts. A failure here voids the episode."""

    async def run(self, seat: Seat) -> None:
        """Plays until done or cancelled. A failure here is recorded, and the episode goes on."""
