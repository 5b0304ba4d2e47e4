"""The untouched copy of the service, on which a failure can only be the task's."""

from collections import defaultdict

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import TaskFailure
from tiltyard.core.task import Task
from tiltyard.games.duel import layout
from tiltyard.games.duel.checkers.slip_statistics import FailureCounts
from tiltyard.games.duel.facts import CheckKind, ControlChecked, Observed
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.side import CheckRun, DuelContext, Side
from tiltyard.games.duel.task import DuelSpec

# A real fault fails every time. A checker's slip does not, nor does one bad moment that a player might cause.
TRIES = 24
# Planted afresh after this many runs, so that it never fails for holding more data than a round would bring.
RUNS_BETWEEN_PLANTINGS = 100
STEPS: tuple[CheckKind, ...] = ("planting", "probe", "read-back")


def tries_used(run: CheckRun) -> int:
    """A time-out counts as several tries because it is slow. So does a failure that the referee saw: it is no slip."""
    return TRIES // 3 if not run.site else 3 if run.site.startswith("timeout") else 1


class UntouchedCopy:
    """Its hosts are made when first needed, since most episodes have no failure to explain.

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
