"""Runs a tournament: it admits episodes, records how they end, and asks the schedule for more."""

from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import DamagedBundle, PlatformError
from tiltyard.core.season import Lineup
from tiltyard.store import journal
from tiltyard.store.folders import sweep
from tiltyard.store.journal import Begun, Failed, JournalWriter
from tiltyard.workflows.played import Played, read_played
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.capacity import Admission
from tiltyard.workflows.tournament.ledger import Ledger
from tiltyard.workflows.tournament.roster import Roster, new_pins, restore
from tiltyard.workflows.tournament.schedules import Ending
from tiltyard.workflows.tournament.venue import Venue, Worker

# One episode starts on a machine in this time, so that its load shows before the next is admitted.
POLL_SECONDS = 0.5
# So many failures in a row have a common cause, which would use up every other episode's attempts too.
MOST_FAILURES_IN_A_ROW = 20


class Audience:
    """Told how a tournament goes. This one looks away."""

    def opened(self, ledger: Ledger, remaining: int) -> None:
        pass

    def ended(self, lineup: Lineup, attempt: int, played: Played | None, failure: str) -> None:
        """`failure` is empty if the attempt completed."""

    def warn(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class Summary:
    """`abandoned` lineups failed on every attempt that they were allowed."""

    ending: Ending
    ledger: Ledger
    abandoned: int


async def run_tournament(roster: Roster, venue: Venue, out: Path, jobs: int | None, audience: Audience) -> Summary:
    with journal.hold(out) as writer:
        lines = journal.read_journal(out)
        writer.append(*new_pins(roster, lines, out))
        sweep(out)
        ledger = restore(roster, lines, out)
        audience.opened(ledger, schedules.remaining(roster, ledger))
        ending = await _Director(roster, venue, out, roster.admission(jobs), ledger, writer, audience).run()
        return Summary(ending, ledger, sum(map(ledger.is_abandoned, schedules.begun(roster, ledger))))


@dataclass
class _Director:
    roster: Roster
    venue: Venue
    out: Path
    admission: Admission
    ledger: Ledger
    writer: JournalWriter
    audience: Audience

    def __post_init__(self) -> None:
        self._waiting: deque[Lineup] = deque()
        self._on_worker: Counter[str] = Counter()
        self._on_machine: Counter[str] = Counter()
        self._failures_in_a_row = 0
        self._changed = anyio.Event()

    async def run(self) -> Ending:
        while (due := await anyio.to_thread.run_sync(schedules.due, self.roster, self.ledger)).lineups:
            self._waiting = deque(due.lineups)
            async with anyio.create_task_group() as episodes:
                while self._may_begin() or self.ledger.running:
                    self._changed = anyio.Event()
                    if self._may_begin():
                        await self._admit(episodes)
                    with anyio.move_on_after(POLL_SECONDS):
                        await self._changed.wait()
            if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                return "failing"
            if self._waiting:
                return "budget"
        return due.ending

    def _may_begin(self) -> bool:
        """Cheaper episodes do not jump the queue, or the end of the budget would favour the cheap entrants."""
        if not self._waiting or self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            return False
        return self.ledger.affords(self.roster.ceiling_usd(self._waiting[0].entrants))

    async def _admit(self, episodes: TaskGroup) -> None:
        served = set()
        for worker in sorted(await self.venue.workers(), key=lambda worker: self._on_worker[worker.name]):
            machine = worker.reading.machine
            free = machine not in served and self._on_worker[worker.name] < worker.slots
            if free and self._may_begin() and self.admission.admits(worker.reading, self._on_machine[machine]):
                served.add(machine)
                self._begin(self._waiting.popleft(), worker, episodes)

    def _begin(self, lineup: Lineup, worker: Worker, episodes: TaskGroup) -> None:
        ceiling = self.roster.ceiling_usd(lineup.entrants)
        attempt = self.ledger.begin(lineup, ceiling)
        self.writer.append(Begun(lineup=lineup, attempt=attempt, at_risk_usd=ceiling * self.venue.remote))
        self._on_worker[worker.name] += 1
        self._on_machine[worker.reading.machine] += 1
        episodes.start_soon(self._attend, lineup, attempt, worker)

    async def _attend(self, lineup: Lineup, attempt: int, worker: Worker) -> None:
        outcome = await self.venue.play(self.roster.job(lineup, attempt), worker, self.out, self.writer.lease)
        played, failure = None, outcome.failure
        if outcome.bundle:
            played = await anyio.to_thread.run_sync(_read_back, outcome.bundle, lineup)
            self.ledger.settle(played)
            failure = {"complete": "", "void": played.reason}.get(played.status, failure)
        else:
            charge = self.roster.ceiling_usd(lineup.entrants) * outcome.lost
            self.writer.append(Failed(lineup=lineup, attempt=attempt, charged_usd=charge, reason=failure))
            self.ledger.charge(lineup, attempt, charge)
        # A worker that is not ready is passed over from now on, and says nothing about this episode.
        if played.status == "interrupted" if played else not outcome.not_ready:
            self.ledger.strike(lineup)
        if self.ledger.is_open(lineup):
            self._waiting.append(lineup)
        self._failures_in_a_row = 0 if played and played.status == "complete" else self._failures_in_a_row + 1
        self._on_worker[worker.name] -= 1
        self._on_machine[worker.reading.machine] -= 1
        self.audience.ended(lineup, attempt, played, failure)
        self._changed.set()


def _read_back(bundle: Path, lineup: Lineup) -> Played:
    try:
        played = read_played(bundle)
    except DamagedBundle as error:
        raise DamagedBundle(f"{error}. Move that bundle out of the folder, and run the tournament again.") from None
    if played.lineup != lineup:
        raise PlatformError(f"{bundle} is not the episode that was asked for: it holds {played.lineup}")
    return played
