"""The Game plug-in point, and what the engine lends a game while it plays."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, Literal, Protocol, TypeVar

import anyio
from pydantic import BaseModel

from tiltyard.core.agent import Agent, Tool
from tiltyard.core.clock import Clock
from tiltyard.core.deployer import Check, Network
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, Fact
from tiltyard.core.matches import RoundOutcome
from tiltyard.core.task import Task, TaskSpec
from tiltyard.core.topology import Image, Topology

S = TypeVar("S", bound=TaskSpec)
R = TypeVar("R", bound=BaseModel)
S_co = TypeVar("S_co", bound=TaskSpec, covariant=True)
R_co = TypeVar("R_co", bound=BaseModel, covariant=True)
PlayEnd = Literal["done", "time", "finished", "exhausted"]
ReadBlob = Callable[[str], bytes]
# A harness may go on by itself after a refusal, or with a cheaper request.
EXHAUSTED_SECONDS = 10


@dataclass(frozen=True)
class Plan:
    """`seat_hosts` names the host in which each role's agent runs."""

    topology: Topology
    images: Mapping[str, Image]
    seat_hosts: Mapping[str, str]


@dataclass(frozen=True)
class Brief:
    """A template and what its `$names` stand for, kept apart so that a user can replace the template.

    A game keeps the template beside its own module, as `brief.md` or `brief-ROLE.md`, for users to start from.
    """

    template: str
    values: Mapping[str, object]

    def text(self, replacement: str | None = None) -> str:
        """In a replacement, `$brief` stands for the whole of the game's own brief."""
        own = Template(self.template).substitute(self.values)
        return own if replacement is None else Template(replacement).substitute(self.values, brief=own)


@dataclass(frozen=True)
class Offer:
    """What a game gives one role: its working folder, its brief and its tools."""

    workdir: str
    brief: Brief | str
    tools: Sequence[Tool[Any]]


class Context(Protocol[S_co, R_co]):
    """A game voids its episode by raising PlatformError."""

    @property
    def task(self) -> Task[S_co]: ...

    @property
    def rules(self) -> R_co: ...

    @property
    def seed(self) -> int: ...

    @property
    def network(self) -> Network: ...

    @property
    def clock(self) -> Clock: ...

    def record(self, fact: Fact) -> Event: ...

    def store(self, content: bytes) -> str:
        """Puts a blob in the bundle and returns its digest."""

    def secret(self, label: str) -> str:
        """64 hex digits from the episode's random key, which is never stored."""

    async def seat(self, role: str, offer: Offer) -> None:
        """Readies a role's host and runs its agent's `setup`.

        After `stop` and the host's `restore`, a role can be seated again, with what is left of its budget.
        """

    def start(self, *roles: str) -> None:
        """Lets these roles' agents run, or else every seated one. The first call starts the episode."""

    def notify(self, role: str, kind: str, text: str) -> None: ...

    async def finished(self, role: str) -> None:
        """Waits until a role's agent has returned or failed. Programs that it started may still be running."""

    def exhausted(self, role: str) -> bool:
        """Whether the role's model has run out of money, turns or tokens, or its latest answer was a refusal."""

    async def until_exhausted(self, role: str, seconds: float) -> None:
        """Waits until the role has been exhausted for `seconds` without a break.

        Its agent does not return by itself, and a harness may recover: it asks again, or asks for less.
        """

    async def wait_for_end(
        self, role: str, seconds: float, done: anyio.Event, *, patience: float = EXHAUSTED_SECONDS
    ) -> PlayEnd:
        """Waits for the end of a role's play, after which none of its model calls is sent. It returns why.

        The game sets `done`, the time runs out, the agent returns, or the role is exhausted for `patience` seconds.
        In a one-seat game, time lost to the provider does not count against `seconds`, up to a cap.
        """

    async def until_none_can_act(self) -> None:
        """Waits until every agent has ended and left no program running. With bots alone it never returns."""

    def end_play(self) -> None:
        """From now on no model call is sent. It is for a game that has more to check before it stops the agents."""

    async def stop(self) -> None:
        """Cancels the agents and stops their hosts. The engine does so itself when `play` returns."""


class PlayEpisode(Protocol):
    async def __call__(
        self, agents: Sequence[Agent], settings: Mapping[str, object], /, *, seed: int = 0
    ) -> Sequence[Event]:
        """Plays one episode with these agents and rules, and returns its events. A void one raises PlatformError."""


@dataclass(frozen=True)
class LabelledRecord:
    """`record` has flat Elastic Common Schema names, as the defender saw it. `t` is on the scale of the events' `t`."""

    record: dict[str, Any]
    label: str
    t: float


@dataclass(frozen=True)
class Telemetry:
    """An episode's records, in order, and how many more the sensors dropped."""

    records: Iterator[LabelledRecord]
    dropped: int


class Game(Protocol[S, R]):
    """Any change that can move a result bumps `rules_version`. The members that have a default are optional."""

    name: str
    rules_version: int
    roles: tuple[str, ...]
    facts: tuple[type[Fact], ...]
    task_schema: type[S]
    rules_schema: type[R]

    seeds_in_turn: bool = False
    """Whether a tournament's grid gives all tasks the same seed in a repeat, and the next number in the next."""

    rounds: Callable[[Sequence[Event], RuleSet], Mapping[str, Sequence[RoundOutcome]]] | None = None
    """For a game of two mirrored seats: each role's rounds, in order. Like `score`, it does no I/O."""

    regrade: Callable[[Sequence[Event], ReadBlob, PlayEpisode], Awaitable[list[Check]]] | None = None
    """For `verify`: grades a bundle's submissions again, in episodes that start from the bundle's own rules."""

    kept_task: Callable[[Sequence[Event]], str | None] | None = None
    """For `regrade`: the digest of the blob that holds the task's folder, if the bundle has one."""

    telemetry: Callable[[Sequence[Event], ReadBlob], Telemetry] | None = None
    """For `export --format telemetry`: what the sensors recorded, with the ground truth."""

    panel: str | None = None
    """For the viewer: the `module:attribute` of a function from the events and a rule set to a `Panel`."""

    report: str | None = None
    """For reports: the `module:attribute` of a subclass of `Reporter`. Neither is imported to play an episode."""

    def plan(self, task: Task[S], rules: R) -> Plan: ...

    async def play(self, context: Context[S, R]) -> None: ...

    def score(self, events: Sequence[Event], rule_set: RuleSet) -> Mapping[str, Score]:
        """A score for each role, from any prefix of the log. It touches no clock, file or network."""

    def bots(self, task: Task[S]) -> Mapping[str, Callable[[], Agent]]: ...

    def describe(self, fact: Fact) -> str | None:
        """One line for a spectator, or None if the fact is routine."""

    async def check(self, task: Task[S], play: PlayEpisode) -> list[Check]:
        """Proves a task by playing ordinary episodes."""


AnyGame = Game[Any, Any]
