"""The Agent plug-in point, and the seat that an agent plays from."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, JsonValue

from tiltyard.core.deployer import Host
from tiltyard.core.models import ModelAccess
from tiltyard.core.values import Frozen

A = TypeVar("A", bound=BaseModel)
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
# Where a seat's host shows the packages that its agent brings.
SOFTWARE = "/opt/harness"


class NoArguments(Frozen):
    pass


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool is made for one seat, so the caller's identity is never an argument."""

    name: str
    description: str
    arguments: type[A]
    handle: Callable[[A], Awaitable[Mapping[str, JsonValue]]]

    @property
    def usage(self) -> str:
        """How a brief shows the call."""
        fields = self.arguments.model_fields.items()
        return " ".join([self.name, *(f"{name}=..." if f.is_required() else f"[{name}=...]" for name, f in fields)])


@dataclass(frozen=True)
class ToolSchema:
    """A tool as a model is told of it. `arguments` is a JSON Schema."""

    name: str
    description: str
    arguments: dict[str, Any]


class Notice(Frozen):
    kind: str
    text: str
    t: float


@dataclass(frozen=True)
class Endpoint:
    """A seat's gateway. `url` lacks the API's own prefix, such as /v1, and `key` is the seat's, not the provider's."""

    url: str
    key: str


class Model(Protocol):
    """A seat's model, and what the gateway has seen of its use."""

    @property
    def access(self) -> ModelAccess: ...

    @property
    def effort(self) -> str | None: ...

    @property
    def in_host(self) -> Endpoint:
        """For programs in the seat's host."""

    async def in_process(self) -> Endpoint:
        """For an agent that runs in the referee's own process."""

    @property
    def calls(self) -> int:
        """How many requests have gone to the provider."""

    @property
    def answered(self) -> int:
        """How many of them the model has answered."""

    @property
    def spent(self) -> bool:
        """Whether the latest request was refused for want of money, turns or tokens."""

    @property
    def rejected(self) -> bool:
        """Whether the provider or the gateway turned the latest request away as a bad one."""

    @property
    def overflowed(self) -> bool:
        """Whether the provider rejected the latest request as too long for the context window."""

    @property
    def refused(self) -> bool:
        """Whether the provider marked its latest answer as a refusal."""


class Seat(Protocol):
    """An agent's place in an episode: its brief, its host, its tools and its model."""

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

    @property
    def model(self) -> Model | None: ...

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables by which a program in the host finds the MCP server and the gateway."""

    @property
    def unread(self) -> tuple[Notice, ...]:
        """The notices that no reply has carried yet."""

    def take_notices(self) -> list[Notice]:
        """Takes the unread notices, to pass them on by other means than a tool's reply."""

    def schemas(self) -> list[ToolSchema]: ...

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        """Calls a tool exactly as the `arena` command does. The reply has `ok` and `notices`."""

    def report(self, text: str, stream: str = "stdout") -> bool:
        """Stores text as agent-reported. False means that the seat's output limit is spent."""


class Agent(Protocol):
    """A player of any game."""

    async def setup(self, seat: Seat) -> None:
        """Runs before the clock starts. A failure here voids the episode."""

    async def run(self, seat: Seat) -> None:
        """Plays until done or cancelled. A failure here is recorded, and the episode goes on."""
