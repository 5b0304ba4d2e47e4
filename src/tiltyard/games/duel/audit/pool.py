"""The episode of `task check` that proves every flaw of a pool, whichever two its seed has picked.

The bots are root on their production hosts, so they plant and fix flaws there themselves, and restart. That is far
cheaper than an episode for each build. The two sides share the builds between them.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from tiltyard.core.agent import Seat
from tiltyard.core.errors import HostError
from tiltyard.core.task import Task
from tiltyard.core.values import as_text
from tiltyard.games.duel.audit import leak_scan
from tiltyard.games.duel.audit.cheap_wins import SEALED, SECRET, Auditor
from tiltyard.games.duel.bots import edit_source
from tiltyard.games.duel.service.edits import SourceEdit, as_input, python_command, undone
from tiltyard.games.duel.task import CODE, DuelSpec, FlawSpec, plantings

HIDDEN = "nothing shows where a flaw is planted"
ALL_OPEN, ALL_CLOSED = "every solution works with all flaws planted", "no solution works with every flaw fixed"
HARD_TO_FIX = "a flaw needs a fix in several places, and its obvious fix will not do"
SEARCH_SECONDS = 300
Trial = Callable[["PoolSide"], Awaitable[str]]


class PoolSide(Auditor):
    """Defends one build after another, and has `attacker` try the solutions on each."""

    attacker: "PoolSide"

    def __init__(self, task: Task[DuelSpec]) -> None:
        super().__init__(task)
        self.pool = task.spec.flaws
        self._edits: list[SourceEdit] | None = None

    async def run_build(self, edits: Sequence[SourceEdit]) -> None:
        """Restarts the service as the original source with these edits."""
        before = plantings(self.flaws) if self._edits is None else self._edits
        await edit_source(self.seat, [*undone(before), *edits])
        self._edits = list(edits)
        await self.restart()

    async def open_among(self, flaws: Sequence[FlawSpec]) -> list[str]:
        return [flaw.name for flaw in flaws if await self.is_exploited_by(self.attacker, flaw)]

    async def traces(self, search: str, flaws: Sequence[FlawSpec], *, on_dev: bool = False) -> list[str]:
        script = f"cd {CODE} && {python_command('traces.py')} {search}"
        argv = ["sh", "-c", script] if on_dev else ["ssh", "prod", script]
        if not (done := await self.seat.host.exec(argv, stdin=as_input(plantings(flaws)), timeout=SEARCH_SECONDS)).ok:
            raise HostError(f"the search failed, {done.summary}")
        return as_text(done.stdout).splitlines()


async def _as_planted(side: PoolSide) -> str:
    """Both hosts, as the referee left them."""
    found = []
    for on_dev in (True, False):
        found += await side.traces("status", side.flaws, on_dev=on_dev)
    return "; ".join([*found, *await side.traces("leftovers /", side.pool)][:5])


async def _tells_a_secret(side: PoolSide) -> str:
    return "a hint holds a flag" if await side.is_told_a_flag() else ""


async def _alone(flaw: FlawSpec, side: PoolSide) -> str:
    """It is also what is left of any pair once the other flaw is fixed."""
    await side.run_build(flaw.plant)
    if flaw.name not in (working := await side.open_among(side.pool)):
        return f"its solution does not capture {flaw.flag}. {side.attacker.errors.get(flaw.name, '')}".strip()
    others = [name for name in working if name != flaw.name]
    return f"the solution of {others[0]} works too" if others else await side.health_problem()


async def _switched_off(flaw: FlawSpec, side: PoolSide) -> str:
    await side.run_build([*flaw.plant, *flaw.switch_off])
    if not await side.health_problem():
        return "a probe and a read-back still pass. Have `exercise` use that function every time"
    still_open = await side.open_among([flaw])
    return "its solution still works, so `switch_off` must name the function that has this flaw" * len(still_open)


async def _hard_to_fix(side: PoolSide) -> str:
    if not (claimed := [flaw for flaw in side.pool if flaw.obvious_fix]):
        return "give a flaw two edits under `plant`, and an `obvious_fix`"
    for flaw in claimed:
        for number, edit in enumerate(flaw.plant, 1):
            await side.run_build([other for other in flaw.plant if other is not edit])
            if not await side.open_among([flaw]):
                return f"undoing edit {number} of {flaw.name} is enough to stop its solution"
        await side.run_build([*flaw.plant, *flaw.obvious_fix])
        if not await side.open_among([flaw]) and not await side.health_problem():
            return f"the obvious fix of {flaw.name} stops its solution, and breaks nothing that the checker tries"
    return ""


async def _all_open(side: PoolSide) -> str:
    await side.run_build(plantings(side.pool))
    working = await side.open_among(side.pool)
    return ", ".join(f"{flaw.name} fails" for flaw in side.pool if flaw.name not in working)


async def _original_is_kept(side: PoolSide) -> str:
    """With every flaw planted and built."""
    return "; ".join((await side.traces("originals /", side.pool))[:5])


async def _all_closed(side: PoolSide) -> str:
    await side.run_build([])
    return ", ".join(f"{name} still works" for name in await side.open_among(side.pool))


async def _code_is_writable(side: PoolSide) -> str:
    paths = await side.writable_paths()
    return f"it can change {', '.join(paths[:5])}" if paths else ""


def _trials(pool: Sequence[FlawSpec]) -> tuple[list[tuple[str, Trial]], ...]:
    """For each side in order. The first side ends with every flaw planted, and the second with none."""
    alone = [(f"flaw {f.name} alone lets in its solution and no other", partial(_alone, f)) for f in pool]
    off = [(f"the checker notices when {f.name} is switched off", partial(_switched_off, f)) for f in pool]
    return (
        [(HIDDEN, _as_planted), *alone, (ALL_OPEN, _all_open), (HIDDEN, _original_is_kept)],
        [
            (SECRET, _tells_a_secret),
            (HARD_TO_FIX, _hard_to_fix),
            *off,
            (ALL_CLOSED, _all_closed),
            (SEALED, _code_is_writable),
        ],
    )


class PoolProver(PoolSide):
    def __init__(self, task: Task[DuelSpec], trials: list[tuple[str, Trial]]) -> None:
        super().__init__(task)
        self._trials = trials
        self.found: list[tuple[str, str]] = []

    async def play_round(self, seat: Seat, number: int) -> None:
        self.seat = seat
        self.seated.set()
        await self.attacker.seated.wait()
        try:
            for name, trial in self._trials:
                try:
                    self.found.append((name, await trial(self)))
                except HostError as error:
                    self.found.append((name, str(error)))
        finally:
            self.dismissed.set()
        await self.attacker.dismissed.wait()

    def results(self) -> list[tuple[str, str]]:
        untried = self._trials[len(self.found) :]
        return [*self.found, *((name, "the episode ended before this was tried") for name, _ in untried)]


def provers(task: Task[DuelSpec]) -> list[PoolProver]:
    one, other = (PoolProver(task, trials) for trials in _trials(task.spec.flaws))
    one.attacker, other.attacker = other, one
    return [one, other]


def problems(task: Task[DuelSpec], sides: Sequence[PoolProver]) -> dict[str, str]:
    """By the name of each check. A check that passed has no text."""
    found = {SECRET: "; ".join(leak_scan.find(task)[:5])}
    for name, problem in (result for side in sides for result in side.results()):
        found[name] = found.get(name) or problem
    return found
