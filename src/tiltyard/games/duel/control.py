"""The untouched copy of the service that tells a side's failure from the platform's."""

from anyio.abc import TaskGroup

from tiltyard.core.errors import PlatformError
from tiltyard.core.task import Task
from tiltyard.games.duel import layout
from tiltyard.games.duel.facts import ControlChecked, Observed
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.side import DuelContext, Side
from tiltyard.games.duel.task import DuelSpec

# A real fault fails every time. One bad moment on a busy machine, which a player might cause, does not.
TRIES = 3


async def first_fault(side: Side, number: int, context: DuelContext) -> Observed | None:
    """Plants, probes and reads back once, off the record."""
    found: Observed = await side.prepare(number)
    for check in (side.probe, side.read_back):
        if found.outcome == "ok":
            found = await check(context.clock.now(), scored=False)
    return None if found.outcome == "ok" else found


class Control:
    """Its hosts are made when first needed, since most episodes have no failure to explain."""

    def __init__(self, context: DuelContext, task: Task[DuelSpec], tasks: TaskGroup) -> None:
        self._context, self._task, self._tasks = context, task, tasks
        self._side: Side | None = None

    async def consult(self, number: int) -> None:
        """Voids the episode if the control fails too."""
        side = self._side = self._side or await self._deploy()
        for _ in range(TRIES):
            if not (fault := await first_fault(side, number, self._context)):
                break
        detail = fault.failure if fault else ""
        self._context.record(ControlChecked(round=number, ok=not fault, detail=detail))
        if fault:
            raise PlatformError(f"an untouched copy of the service fails too: {detail}")

    async def _deploy(self) -> Side:
        context = self._context
        for spec in layout.hosts_of(layout.CONTROL, context.task.spec, context.rules):
            await context.network.add_host(spec)
        await context.network.set_links(layout.links((*ROLES, layout.CONTROL), context.task.spec.service))
        side = Side(layout.CONTROL, context, self._task)
        await side.start(self._tasks)
        return side
