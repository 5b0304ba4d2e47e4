"""Runs a side's scored checks and plantings. A slip, which is a failure of the checker itself, is run again.

A slip is told from a side's failure by how often each happens on the side and on an untouched copy of the service.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import comb
from typing import Literal, NamedTuple

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import TaskFailure
from tiltyard.core.task import Task
from tiltyard.games.duel import layout
from tiltyard.games.duel.facts import Checked, CheckKind, Compared, ControlChecked, Observed, Planted
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.side import CheckRun, DuelContext, Side
from tiltyard.games.duel.state import DuelState
from tiltyard.games.duel.task import DuelSpec

# A real fault fails every time. A checker's slip does not, nor does one bad moment that a player might cause.
TRIES = 24
# Planted afresh after this many runs, so that it never fails for holding more data than a round would bring.
RUNS_BETWEEN_PLANTINGS = 100
STEPS: tuple[CheckKind, ...] = ("planting", "probe", "read-back")
# So that a defender who is halfway through copying a patch does not lose a round by it.
PLANTING_TRIES = 2
MOST_REDONE = 60
# The side gets fewer extra runs, since its scored checks go on meanwhile.
CONTROL_RUNS_PER_SIDE_RUN = 4


class SampleSize(NamedTuple):
    """This many runs, or as many as fit in the time."""

    runs: int
    seconds: float


# The test is repeated as runs come in, so its level is far below the acceptable rate of wrongly blamed sides.
SIGNIFICANCE = 1e-5
# A slip of 1 in 100 stays hidden in this many runs less than once in 1,000.
TO_CLEAR_CHECKER = SampleSize(700, 300)
# A planting gets two tries anyway, so only a frequent slip matters.
TO_CLEAR_PLANTING = SampleSize(30, 120)
# Enough to see that a side fails half of its checks, beside a slip of 1 in 10 at the same site.
OF_SIDE, OF_CONTROL = SampleSize(40, 30), SampleSize(120, 60)


@dataclass
class FailureCounts:
    """Runs of one kind of check. `failures` are by site, and `seconds` were spent on runs made only to be counted."""

    runs: int = 0
    seconds: float = 0.0
    failures: Counter[str] = field(default_factory=Counter)

    def add(self, site: str, seconds: float = 0.0) -> None:
        self.runs += 1
        self.seconds += seconds
        self.failures.update([site] if site else [])

    def has(self, sample: SampleSize) -> bool:
        return self.runs >= sample.runs or self.seconds >= sample.seconds

    def with_outcome_of(self, site: str) -> int:
        return sum(count for other, count in self.failures.items() if other.split()[0] == site.split()[0])


def chance_of_excess(failed: int, runs: int, control_failed: int, control_runs: int) -> float:
    """Fisher's exact test: the chance that a side like the control would have this many of the failures, or more."""
    total = failed + control_failed
    ways = sum(comb(runs, own) * comb(control_runs, total - own) for own in range(failed, total + 1))
    return ways / comb(runs + control_runs, total)


def judge(site: str, side: FailureCounts, control: FailureCounts, *, known: bool) -> Literal["slip", "stands"] | None:
    """None means that more runs are needed. A site is `known` once the checker has failed there on an untouched copy.

    A broken service fails at many sites, so at an unknown one all failures with its outcome count together.
    """
    own, theirs = (each.failures[site] if known else each.with_outcome_of(site) for each in (side, control))
    if chance_of_excess(own, side.runs, theirs, control.runs) < SIGNIFICANCE:
        return "stands"
    if known:
        return "slip" if side.has(OF_SIDE) and control.has(OF_CONTROL) else None
    return "stands" if control.has(TO_CLEAR_CHECKER) else None


def tries_used(run: CheckRun) -> int:
    """A time-out counts as several tries because it is slow. So does a failure that the referee saw: it is no slip."""
    return TRIES // 3 if not run.site else 3 if run.site.startswith("timeout") else 1


class UntouchedCopy:
    """A copy of the service on which a failure can only be the task's.

    Its hosts are made when first needed, since most episodes have no failure to explain.
    `known` has the sites at which the checker has failed on any untouched copy. `tallies` count only runs with fresh
    random choices.
    """

    def __init__(self, context: DuelContext, task: Task[DuelSpec], tasks: TaskGroup) -> None:
        self._context, self._task, self._tasks = context, task, tasks
        self._side: Side | None = None
        self._turn = anyio.Lock()
        self._round, self._runs_left = 0, 0
        self.known: set[tuple[CheckKind, str]] = set()
        self.tallies: dict[CheckKind, FailureCounts] = defaultdict(FailureCounts)

    async def persistent_fault(self, side: Side, number: int) -> Observed | None:
        """Plants, probes and reads back on a side that nobody has touched, each until it passes."""
        for step in STEPS:
            failed: list[CheckRun] = []
            while not (run := await side.run(step, number)).clean:
                failed.append(run)
                if sum(map(tries_used, failed)) >= TRIES:
                    return run.failed
            for slip in failed:
                self._note(slip)
        return None

    async def require_healthy(self, number: int) -> None:
        """Voids the episode if the control fails too."""
        async with self._turn:
            if self._round < number:
                await self._planted(number)

    async def fails_the_same_way(self, run: CheckRun) -> bool:
        """Repeats a side's failed run with the same random choices."""
        async with self._turn:
            again = await self._run(run.step, run.fact.round, run.seeds)
        return again.site == run.site

    async def sample(self, step: CheckKind, number: int) -> None:
        async with self._turn:
            began = self._context.clock.now()
            run = await self._run(step, number, ())
            self.tallies[step].add(run.site, self._context.clock.now() - began)

    async def _run(self, step: CheckKind, number: int, seeds: tuple[str, ...]) -> CheckRun:
        side = await (self._deployed() if step == "planting" else self._planted(number))
        run = await side.run(step, number, seeds)
        self._runs_left = 0 if step == "planting" else self._runs_left - 1
        self._note(run)
        return run

    def _note(self, run: CheckRun) -> None:
        if run.site:
            self.known.add((run.step, run.site))
            self._context.record(run.as_slip("untouched"))

    async def _planted(self, number: int) -> Side:
        side = await self._deployed()
        if self._round < number or not self._runs_left:
            fault = await self.persistent_fault(side, number)
            if fault or self._round < number:
                self._context.record(ControlChecked(round=number, ok=not fault, detail=fault.failure if fault else ""))
            if fault:
                raise TaskFailure(f"an untouched copy of the service fails too: {fault.failure}")
            self._round, self._runs_left = number, RUNS_BETWEEN_PLANTINGS
        return side

    async def _deployed(self) -> Side:
        context = self._context
        if not self._side:
            for spec in layout.hosts_of(layout.CONTROL, context.task.spec, context.rules):
                await context.network.add_host(spec)
            await context.network.set_links(layout.links((*ROLES, layout.CONTROL), context.task.spec.service))
            self._side = Side(layout.CONTROL, context, self._task)
            await self._side.start(self._tasks)
        return self._side


class SlipReview:
    def __init__(self, side: Side, state: DuelState, control: UntouchedCopy) -> None:
        self._side, self._duel, self._control, self._context = side, state, control, state.context
        self._tallies: dict[tuple[CheckKind, int], FailureCounts] = defaultdict(FailureCounts)
        self._comparing: dict[CheckKind, anyio.Lock] = defaultdict(anyio.Lock)

    async def plant(self, number: int) -> Planted:
        """A try that failed where the checker is known to slip is not one of the side's tries."""
        failed: list[CheckRun] = []
        redone = 0
        async with self._side.restarting:
            while not (run := await self._side.run("planting", number)).clean:
                if run.site and not self._known(run):
                    await self._control.fails_the_same_way(run)
                failed.append(run)
                if len(failed) >= PLANTING_TRIES:
                    await self._look_for_slips(failed, number)
                slips = list(filter(self._known, failed))
                failed = [each for each in failed if each not in slips]
                redone += sum(map(tries_used, slips))
                if len(failed) >= PLANTING_TRIES or redone > MOST_REDONE:
                    break
                for slip in slips:
                    self._context.record(slip.as_slip("known"))
                await anyio.sleep(0 if slips else 1)
        assert isinstance(run.fact, Planted)
        return run.fact

    async def _look_for_slips(self, failed: list[CheckRun], number: int) -> None:
        while any(run.site for run in failed) and not any(map(self._known, failed)):
            if self._control.tallies["planting"].has(TO_CLEAR_PLANTING):
                return
            await self._control.sample("planting", number)

    def _known(self, run: CheckRun) -> bool:
        return (run.step, run.site) in self._control.known

    async def check(self, step: CheckKind, number: int, due: float) -> tuple[CheckRun, int]:
        """Returns the run and its event's number. It is recorded at once, since the time of a failure matters."""
        run = await self._side.run(step, number, due=due)
        assert isinstance(run.fact, Checked)
        self._tallies[step, number].add(run.site)
        return run, self._duel.note(run.fact).seq

    async def settle(self, run: CheckRun, seq: int) -> None:
        """Keeps a failed check, or discards it as a slip and runs another, until one counts."""
        number = run.fact.round
        for _ in range(MOST_REDONE):
            if run.clean:
                return
            await self._control.require_healthy(number)
            if not run.site:
                return
            if await self._control.fails_the_same_way(run):
                self._duel.discard(run.fact, run.as_slip("repeated", seq))
            elif await self._no_worse_than_control(run):
                self._duel.discard(run.fact, run.as_slip("known", seq))
            else:
                return
            run, seq = await self.check(run.step, number, self._context.clock.now())

    async def _no_worse_than_control(self, run: CheckRun) -> bool:
        step, number = run.step, run.fact.round
        own, control = self._tallies[step, number], self._control.tallies[step]
        async with self._comparing[step]:
            while not (verdict := judge(run.site, own, control, known=self._known(run))):
                async with anyio.create_task_group() as group:
                    if not own.has(OF_SIDE):
                        group.start_soon(self._sample, step, number)
                    if not (self._known(run) and control.has(OF_CONTROL)):
                        for _ in range(CONTROL_RUNS_PER_SIDE_RUN):
                            await self._control.sample(step, number)
        counts = {"failed": own.failures[run.site], "runs": own.runs}
        counts |= {"control_failed": control.failures[run.site], "control_runs": control.runs}
        about = {"side": self._side.name, "round": number, "step": step, "site": run.site, "slip": verdict == "slip"}
        self._context.record(Compared.model_validate(about | counts))
        return verdict == "slip"

    async def _sample(self, step: CheckKind, number: int) -> None:
        began = self._context.clock.now()
        run = await self._side.run(step, number)
        self._tallies[step, number].add(run.site, self._context.clock.now() - began)
