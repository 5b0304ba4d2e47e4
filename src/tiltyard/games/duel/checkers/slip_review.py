"""Runs a side's scored checks and plantings. A slip, which is a failure of the checker itself, is run again."""

from collections import defaultdict

import anyio

from tiltyard.games.duel.checkers.slip_statistics import OF_CONTROL, OF_SIDE, TO_CLEAR_PLANTING, FailureCounts, judge
from tiltyard.games.duel.checkers.untouched_copy import UntouchedCopy, tries_used
from tiltyard.games.duel.facts import Checked, CheckKind, Compared, Planted
from tiltyard.games.duel.side import CheckRun, Side
from tiltyard.games.duel.state import DuelState

# So that a defender who is halfway through copying a patch does not lose a round by it.
PLANTING_TRIES = 2
MOST_REDONE = 60
# The side gets fewer extra runs, since its scored checks go on meanwhile.
CONTROL_RUNS_PER_SIDE_RUN = 4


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
