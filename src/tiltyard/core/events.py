"""Events: the envelope, and the facts that the engine records in every game."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar

from pydantic import JsonValue

from tiltyard.core.errors import Fault
from tiltyard.core.values import Digest, Frozen

Status = Literal["complete", "void", "interrupted"]
FactSource = Literal["referee", "agent"]


class Fact(Frozen):
    """What an event says. `type` names it in the log, and `source` says whose word it is."""

    type: ClassVar[str]
    source: ClassVar[FactSource] = "referee"

    def blobs(self) -> tuple[str, ...]:
        """The digests of the blobs that this fact refers to."""
        return ()

    def time_critical(self) -> bool:
        """Whether a stall of the machine could have brought this about, as it could a check that timed out."""
        return False

    def happened_at(self) -> float | None:
        """For a fact that is recorded late: when it happened, on the scale of the events' `t`."""
        return None


@dataclass(frozen=True)
class Event:
    """`t` is seconds since the bundle was opened."""

    seq: int
    t: float
    fact: Fact


F = TypeVar("F", bound=Fact)


def of_kind(events: Iterable[Event], *kinds: type[F]) -> list[tuple[Event, F]]:
    """The events whose fact is one of `kinds`, in order, each with its fact."""
    return [(event, event.fact) for event in events if isinstance(event.fact, kinds)]


class Deployed(Fact):
    """`inputs` is the task's `public/` folder, as a tar file."""

    type = "episode.deployed"
    hosts: dict[str, str]
    inputs: Digest | None = None

    def blobs(self) -> tuple[str, ...]:
        return (self.inputs,) if self.inputs else ()


class Seated(Fact):
    type = "seat.ready"
    seat: str
    brief: Digest
    tools: tuple[str, ...]

    def blobs(self) -> tuple[str, ...]:
        return (self.brief,)


class Started(Fact):
    type = "episode.started"


class ToolCalled(Fact):
    """The call is the referee's observation. Its arguments are the agent's text."""

    type = "tool.called"
    seat: str
    tool: str
    arguments: dict[str, JsonValue]


class ToolReplied(Fact):
    type = "tool.replied"
    seat: str
    call: int
    reply: dict[str, JsonValue]


class Noticed(Fact):
    type = "seat.notice"
    seat: str
    kind: str
    text: str


class LimitReached(Fact):
    type = "seat.limit"
    seat: str
    limit: str
    detail: str


class AgentOutput(Fact):
    type = "agent.output"
    source = "agent"
    seat: str
    stream: str
    text: str


class AgentEnded(Fact):
    """For a program that failed, `last_lines` is the end of its output, which is the agent's own text."""

    type = "agent.ended"
    seat: str
    how: Literal["finished", "failed", "stopped"]
    detail: str = ""
    last_lines: str = ""

    @property
    def crash(self) -> str | None:
        return f"{self.detail}\n{self.last_lines}".strip() if self.how == "failed" else None


class TimeExtended(Fact):
    """Time that a seat lost to its provider, added to its time limit."""

    type = "seat.extra_time"
    seat: str
    seconds: float


class MachineStalled(Fact):
    """For the `seconds` before this event the referee did not run at all, or ran `slowdown` times too slowly.

    `pressure` is the kernel's share of time that tasks waited, by resource, where the kernel reports it.
    """

    type = "machine.stalled"
    kind: Literal["pause", "overload"]
    seconds: float
    slowdown: float | None = None
    pressure: dict[str, float] = {}


class Ended(Fact):
    """`fault` is set for a void episode, in bundles of format 2 and later."""

    type = "episode.ended"
    status: Status
    reason: str = ""
    fault: Fault | None = None


ENGINE_FACTS: tuple[type[Fact], ...] = (
    Deployed,
    Seated,
    Started,
    ToolCalled,
    ToolReplied,
    Noticed,
    LimitReached,
    AgentOutput,
    AgentEnded,
    TimeExtended,
    MachineStalled,
    Ended,
)
