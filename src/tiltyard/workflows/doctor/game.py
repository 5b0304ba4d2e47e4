"""A one-seat game whose play is whatever a drill needs. It has no score, and its bundles are not kept."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network
from typing import Any, TypeVar

from pydantic import JsonValue

from tiltyard.core.agent import Agent, Tool
from tiltyard.core.deployer import Check, Progress
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, Fact, of_kind
from tiltyard.core.game import Context, Game, Offer, Plan, PlayEpisode
from tiltyard.core.task import Task, TaskSpec, tree_digest
from tiltyard.core.topology import HostSpec, Image, Subnet, Topology
from tiltyard.core.values import Frozen
from tiltyard.engine.episode import Spectator

F = TypeVar("F", bound=Fact)
ROLE, HOST = "player", "desk"
TASK = Task(TaskSpec(game="drill", name="drill"), {}, tree_digest({}), "")
DrillContext = Context[TaskSpec, Frozen]
# Whether a check passed, and what was seen or how to mend it.
Verdict = tuple[bool, str]
Verdicts = dict[str, Verdict]


class Observer(Spectator):
    """Keeps a drill's events as they happen."""

    def __init__(self, progress: Progress) -> None:
        self.events: list[Event] = []
        self._progress = progress

    def progress(self, step: str) -> None:
        self._progress(step)

    def event(self, event: Event) -> None:
        self.events.append(event)

    def facts(self, kind: type[F]) -> list[F]:
        return [fact for _, fact in of_kind(self.events, kind)]


class ReverseArguments(Frozen):
    text: str


async def _reverse(words: ReverseArguments) -> Mapping[str, JsonValue]:
    return {"text": words.text[::-1]}


class Drill(Game[TaskSpec, Frozen]):
    name, rules_version = "drill", 1
    roles: tuple[str, ...] = (ROLE,)
    facts: tuple[type[Fact], ...] = ()
    task_schema, rules_schema = TaskSpec, Frozen

    def __init__(
        self, conduct: Callable[[DrillContext], Awaitable[None]], brief: str = "This is a test of your tools.\n"
    ) -> None:
        self._conduct, self._brief = conduct, brief

    def plan(self, task: Task[Any], rules: Frozen) -> Plan:
        subnet = Subnet(name="lan", cidr=IPv4Network("10.0.0.0/24"))
        topology = Topology(subnets=(subnet,), hosts=(HostSpec(name=HOST, address=IPv4Address("10.0.0.2")),))
        return Plan(topology, {"base": Image()}, {ROLE: HOST})

    async def play(self, context: DrillContext) -> None:
        tools = [Tool("reverse", "Spell a text backwards.", ReverseArguments, _reverse)]
        await context.seat(ROLE, Offer(workdir="/root", brief=self._brief, tools=tools))
        context.start()
        await self._conduct(context)

    def score(self, events: Sequence[Event], rule_set: RuleSet) -> Mapping[str, Score]:
        return {ROLE: Score(score=0, parts={}, evidence={})}

    def bots(self, task: Task[Any]) -> Mapping[str, Callable[[], Agent]]:
        return {}

    def describe(self, fact: Fact) -> str | None:
        return None

    async def check(self, task: Task[Any], play: PlayEpisode) -> list[Check]:
        return []
