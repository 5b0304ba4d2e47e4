"""The Game plug-in point, and what the engine lends a game while it plays."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, Literal, Protocol, TypeVar

import anyio
from pydantic import BaseModel, JsonValue

from tiltyard.core.agent import Agent, Seat, Tool
from tiltyard.core.clock import Clock
from tiltyard.core.deployer import Check, Network
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.errors import ToolError
from tiltyard.core.events import Event, Fact
from tiltyard.core.matches import RoundOutcome
from tiltyard.core.task import File, Task, TaskSpec, Tree, tree_digest
from tiltyard.core.task_maker import TaskMaker
from tiltyard.core.text import decode
from tiltyard.core.topology import Image, Topology
from tiltyard.core.validation import Location
from tiltyard.core.values import storable

S = TypeVar("S", bound=TaskSpec)
R = TypeVar("R", bound=BaseModel)
S_co = TypeVar("S_co", bound=TaskSpec, covariant=True)
R_co = TypeVar("R_co", bound=BaseModel, covariant=True)
PlayEnd = Literal["done", "time", "finished", "exhausted"]
Reply = Mapping[str, JsonValue]
ReadBlob = Callable[[str], bytes]
# Reads a file, up to one byte past the given limit.
ReadFile = Callable[[int], bytes]
# A harness may go on by itself after a refusal, or with a cheaper request.
EXHAUSTED_SECONDS = 10


class RateLimited(ToolError):
    """Refuses a call that came too soon. The reply has `limit: "rate"`, so that a bot knows to try again."""


async def call_with_retry(seat: Seat, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
    """For bots: waits out a rate limit."""
    while (reply := await seat.call(tool, **arguments)).get("limit") == "rate":
        await anyio.sleep(0.25)
    return reply


class Idle:
    """The bot that does nothing. Other bots subclass it."""

    async def setup(self, seat: Seat) -> None:
        pass

    async def run(self, seat: Seat) -> None:
        pass


@dataclass(frozen=True)
class Plan:
    """`seat_hosts` names the host in which each role's agent runs.

    The machine is overloaded while it runs `overload_slowdown` times too slowly. The episode is void if that lasts for
    more than `overload_share` of its play.
    """

    topology: Topology
    images: Mapping[str, Image]
    seat_hosts: Mapping[str, str]
    overload_slowdown: float = 6
    overload_share: float = 0.5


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
    """What a game gives one role: its working folder, its brief and its tools.

    `on_wait` is called each time the agent begins to wait for a notice.
    """

    workdir: str
    brief: Brief | str
    tools: Sequence[Tool[Any]]
    on_wait: Callable[[], None] | None = None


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
        """Waits until the role has been exhausted for `seconds` without a break, and has no call in flight.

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


@dataclass(frozen=True)
class Assembly:
    """An entrant made from a game's parts. `version` and `options` pin it.

    `build` is given the `basic` loop if the entrant has a model. `shell` says whether that loop gets a shell, and
    `why_tools_are_optional` is set if the model must be free to answer without calling a tool. `warnings` tell the user
    of parts that will not play.
    """

    version: str
    options: dict[str, Any]
    build: Callable[[Any], Agent]
    shell: bool = False
    why_tools_are_optional: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class YamlFiles:
    """The YAML files at a `path` that a user gave, each with its name under that folder. A lone file has no name."""

    path: str
    files: tuple[tuple[str, bytes], ...]

    def shown(self) -> list[tuple[str, bytes]]:
        """With each file's whole path, for messages."""
        return [(storable(f"{self.path}/{name}" if name else self.path), content) for name, content in self.files]

    def digest(self) -> str:
        """Of the names and the text, so it does not depend on where the folder is or how its lines end."""
        return tree_digest({name: File(decode(content).encode()) for name, content in self.files})


@dataclass(frozen=True)
class GameHarness:
    """`assemble` takes the task, the entrant's options, whether it has a model, and where each option was written.

    Each of `yaml_options` is a path, relative to the entrant's file, and reaches `assemble` as `YamlFiles`.
    """

    assemble: Callable[[Task[Any], dict[str, Any], bool, Callable[[Location], str]], Assembly]
    needs_model: bool = False
    yaml_options: tuple[str, ...] = ()


class Game(Protocol[S, R]):
    """Any change that can move a result bumps `rules_version`. The members that have a default are optional."""

    name: str
    rules_version: int
    roles: tuple[str, ...]
    facts: tuple[type[Fact], ...]
    task_schema: type[S]
    rules_schema: type[R]

    earlier: "Mapping[int, Game[S, R]]" = {}
    """By `rules_version`: the game that scores, shows and regrades the bundles of earlier rules. Else this one does."""

    seeds_in_turn: bool = False
    """Whether a tournament's grid gives all tasks the same seed in a repeat, and the next number in the next."""

    rounds: Callable[[Sequence[Event], RuleSet], Mapping[str, Sequence[RoundOutcome]]] | None = None
    """For a game of two mirrored seats: each role's rounds, in order. Like `score`, it does no I/O."""

    regrade: Callable[[Sequence[Event], ReadBlob, PlayEpisode], Awaitable[list[Check]]] | None = None
    """For `verify`: grades a bundle's submissions again, in episodes that start from the bundle's own rules."""

    kept_task: Callable[[Sequence[Event]], str | None] | None = None
    """For `regrade`: the digest of the blob that holds the task's folder, if the bundle has one."""

    shipped_task: Callable[[str], Tree | None] | None = None
    """For `regrade` under earlier rules: by its name, the files of a shipped task as it was then."""

    telemetry: Callable[[Sequence[Event], ReadBlob], Telemetry] | None = None
    """For `export --format telemetry`: what the sensors recorded, with the ground truth."""

    rule_trial: str | None = None
    """For `detect`: the `module:attribute` of a class that loads detection rules and runs them over a bundle."""

    panel: str | None = None
    """For the viewer: the `module:attribute` of a function from the events and a rule set to a `Panel`."""

    report: str | None = None
    """For reports: the `module:attribute` of a subclass of `Reporter`. Neither is imported to play an episode."""

    harnesses: Mapping[str, GameHarness] = {}
    """Harnesses that play only this game, by the name that an entrant file gives."""

    hand_in: Callable[[Mapping[str, ReadFile]], tuple[Agent, Mapping[str, object]]] | None = None
    """For `grade`: takes files by their option's name, and returns an agent that submits them, and the rules."""

    task_maker: TaskMaker = TaskMaker()
    """For `task new`, `task generate` and `task author`."""

    for_agents: "Callable[[Sequence[Agent]], Game[S, R]] | None" = None
    """A copy of the game for one episode's agents, so that its referee can give its own bots what no seat holds."""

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
