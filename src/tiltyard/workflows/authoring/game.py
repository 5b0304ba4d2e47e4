"""The one-seat game in which every step of authoring is played and recorded."""

from collections.abc import Callable, Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Check
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, Fact
from tiltyard.core.game import Context, Game, Plan, PlayEpisode
from tiltyard.core.task import Task
from tiltyard.core.topology import Build, HostSpec, Image, Limits, Source, Subnet, Topology
from tiltyard.workflows.authoring.briefing import WORK
from tiltyard.workflows.authoring.facts import FACTS, ROLE, Drafted, Reviewed, Ruled, StepRules, StepSpec, describe
from tiltyard.workflows.authoring.referee import HOST, CheckDraft, StepReferee


class Authoring(Game[StepSpec, StepRules]):
    """`trial` answers the author's `check_draft`. Reading a bundle needs none."""

    name, rules_version = "authoring", 1
    roles, facts = (ROLE,), FACTS
    task_schema, rules_schema = StepSpec, StepRules
    describe = staticmethod(describe)

    def __init__(self, trial: CheckDraft | None = None) -> None:
        self._trial = trial

    def plan(self, task: Task[StepSpec], rules: StepRules) -> Plan:
        limits = Limits(memory_mb=2048, disk_mb=1024)
        host = HostSpec(name=HOST, address=IPv4Address("10.0.0.2"), image=HOST, limits=limits)
        topology = Topology(subnets=(Subnet(name="lan", cidr=IPv4Network("10.0.0.0/24")),), hosts=(host,))
        return Plan(topology, {HOST: Image(task.spec.packages, _unpacking(task.spec.releases))}, {ROLE: HOST})

    async def play(self, context: Context[StepSpec, StepRules]) -> None:
        await StepReferee(context, self._trial).play()

    def score(self, events: Sequence[Event], rule_set: RuleSet) -> Mapping[str, Score]:
        """It says only whether the step delivered something, and not how good that is."""
        cited = tuple(event.seq for event in events if _delivers(event.fact))
        return {ROLE: Score(score=100 * bool(cited), parts={"delivered": bool(cited)}, evidence={"delivered": cited})}

    def bots(self, task: Task[StepSpec]) -> Mapping[str, Callable[[], Agent]]:
        return {}

    async def check(self, task: Task[StepSpec], play: PlayEpisode) -> list[Check]:
        return []


def _unpacking(releases: Mapping[str, Source]) -> tuple[Build, ...]:
    steps = []
    for state, release in releases.items():
        came, target = release.folder, f"{WORK}/source/{state}"
        checkout = f'git -C {came}/tree --work-tree={target} checkout -q "$(cat {came}/pin)" -- .'
        steps += [f"mkdir -p {target}", checkout if release.registry == "git" else f"cp -a {came}/tree/. {target}"]
    return (Build(script="\n".join(steps), sources=tuple(releases.values())),) if releases else ()


def _delivers(fact: Fact) -> bool:
    return isinstance(fact, Reviewed | Ruled) or (isinstance(fact, Drafted) and not fact.problem)


GAME = Authoring()
