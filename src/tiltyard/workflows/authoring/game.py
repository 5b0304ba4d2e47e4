"""The one-seat game in which every step of authoring is played and recorded."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any

import anyio
from pydantic import BeforeValidator, Field, JsonValue, StringConstraints

from tiltyard.core.agent import Agent, NoArguments, Tool
from tiltyard.core.deployer import Check
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.errors import NotReady, PlatformError, ToolError
from tiltyard.core.events import Event, Fact
from tiltyard.core.game import Context, Game, Offer, Plan, PlayEpisode, Reply
from tiltyard.core.task import Task
from tiltyard.core.topology import Build, HostSpec, Image, Limits, Source, Subnet, Topology
from tiltyard.core.values import Frozen
from tiltyard.workflows.authoring import briefing
from tiltyard.workflows.authoring.briefing import DRAFT, WORK
from tiltyard.workflows.authoring.draft_files import Draft, collect
from tiltyard.workflows.authoring.facts import (
    FACTS,
    ROLE,
    Decision,
    Declined,
    Drafted,
    Reviewed,
    ReviewVerdict,
    Ruled,
    StepRules,
    StepSpec,
    StoredFile,
    describe,
)
from tiltyard.workflows.task_check import Undecided

HOST = "desk"
MOST_TRIALS = 8
CheckDraft = Callable[[Draft], Awaitable[Sequence[Check]]]
_Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16_000)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class ReviewArguments(Frozen):
    verdict: Annotated[ReviewVerdict, _ANY_CASE] = Field(description="pass, or fail if the draft must change")
    findings: _Prose = Field(description="what you examined and found, with files and lines")


class Judgement(Frozen):
    decision: Annotated[Decision, _ANY_CASE] = Field(description="accept, revise or reject")
    reasons: _Prose = Field(description="why; with revise, what the author must change")


class DeclineArguments(Frozen):
    reason: _Prose = Field(description="why you will not or cannot do this")


class StepReferee:
    """Plays one step: gives the agent its material and tools, and records what it hands in."""

    def __init__(self, context: Context[StepSpec, StepRules], trial: CheckDraft | None) -> None:
        self._context, self._trial, self._trials = context, trial, 0
        self._host = context.network.hosts[HOST]
        self._over, self._trying = anyio.Event(), anyio.Lock()

    async def play(self) -> None:
        context, tools = self._context, self._tools()
        for path, file in {**briefing.reference(context.task.spec.target), **context.task.files}.items():
            await self._host.write(f"{WORK}/{path}", file.content, mode=0o755 if file.executable else 0o644)
        await self._host.exec(["mkdir", "-p", DRAFT])
        await context.seat(ROLE, Offer(WORK, briefing.brief(context.task, context.rules, tools), tools))
        context.start()
        # A model that has refused waits for a new round, and a step has none.
        await context.wait_for_end(ROLE, context.rules.time, self._over, patience=0)
        if context.rules.step == "author" and not self._over.is_set():
            self._hand_in(await collect(self._host, DRAFT), submitted=False)

    def _tools(self) -> list[Tool[Any]]:
        tools: list[Tool[Any]]
        if self._context.rules.step == "author":
            checking = f"Run `task check` on the draft, up to {MOST_TRIALS} times."
            tools = [
                Tool("check_draft", checking, NoArguments, self._try),
                Tool("submit_draft", f"Hand in {DRAFT}. This ends your turn.", NoArguments, self._submit),
            ]
        elif self._context.rules.step == "referee":
            ruling = "Give your ruling. This ends your turn."
            tools = [Tool("submit_ruling", ruling, Judgement, partial(self._give, Ruled))]
        else:
            reporting = "Report. This ends your turn."
            tools = [Tool("submit_review", reporting, ReviewArguments, partial(self._give, Reviewed))]
        declining = "Stop, if you will not or cannot do this work."
        return [*tools, Tool("decline", declining, DeclineArguments, partial(self._give, Declined))]

    def _end(self, fact: Fact) -> Reply:
        """Only the first answer is kept."""
        if self._over.is_set():
            return {"ok": False, "error": "your turn has ended"}
        self._context.record(fact)
        self._over.set()
        return {}

    def _hand_in(self, draft: Draft, *, submitted: bool) -> Reply:
        files = {
            path: StoredFile(blob=self._context.store(file.content), executable=file.executable)
            for path, file in sorted(draft.files.items())
        }
        return self._end(Drafted(files=files, problem=draft.problem, submitted=submitted))

    async def _submit(self, _: NoArguments) -> Reply:
        if self._trying.locked():
            raise ToolError("another call is at work on the draft. Wait for its reply")
        async with self._trying:
            return self._hand_in(await collect(self._host, DRAFT), submitted=True)

    async def _try(self, _: NoArguments) -> Reply:
        if self._trying.locked():
            raise ToolError("another call is at work on the draft. Wait for its reply")
        if self._trial is None or self._trials == MOST_TRIALS:
            raise ToolError("no checks are left in this turn")
        self._trials += 1
        async with self._trying:
            try:
                checks = await self._trial(await collect(self._host, DRAFT))
            except NotReady as error:
                raise PlatformError(str(error)) from error
            except Undecided as error:
                self._trials -= 1
                raise ToolError(f"{error}. Try again") from error
        results: list[JsonValue] = [check.model_dump() for check in checks]
        return {"passes": all(c.ok for c in checks), "checks": results, "checks_left": MOST_TRIALS - self._trials}

    async def _give(self, kind: type[Fact], given: Frozen) -> Reply:
        return self._end(kind(**dict(given)))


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
