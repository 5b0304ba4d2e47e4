"""Runs a tournament: it admits episodes, records how they end, and asks the schedule for more."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.errors import OUTSIDE_FAULTS, DamagedBundle, DiskFailure, Fault, PlatformError
from tiltyard.core.season import Lineup
from tiltyard.engine.start_queue import SlotWait
from tiltyard.results.summaries import read_summary
from tiltyard.store import journal
from tiltyard.store.folders import remove_partial
from tiltyard.store.journal import AttemptFailed, Begun, JournalWriter, Line, Planned
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.capacity import Admission
from tiltyard.workflows.tournament.executor import Executor, Worker
from tiltyard.workflows.tournament.job import JobOutcome
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.providers import Providers
from tiltyard.workflows.tournament.recovery import (
    MOST_EXCUSED_VOIDS,
    OUT_OF_BUDGET,
    EpisodeAttempt,
    Recovery,
    SeasonEnding,
    SeasonStop,
    account_refused,
    disk_failed,
    never_started,
)
from tiltyard.workflows.tournament.resolved import ResolvedPart, ResolvedSeason
from tiltyard.workflows.tournament.resuming import new_pins, restore, settle

# One episode starts on a machine in this time, so that its load shows before the next is admitted.
POLL_SECONDS = 0.5


class SeasonProgress:
    """Progress callbacks. The defaults do nothing."""

    def installing(self, step: str) -> None:
        """An entrant's packages are being built, before the season opens."""

    def opened(self, ledger: SeasonLedger, remaining: int) -> None:
        pass

    def waiting(self, lineup: Lineup, wait: SlotWait | None) -> None:
        """The episode is in its machine's queue for a start slot, or with None, has just left it."""

    def ended(self, lineup: Lineup, attempt: int, played: EpisodeSummary | None, failure: str) -> None:
        """`failure` is empty if the attempt completed."""

    def paused(self, cause: str, seconds: float) -> None:
        """No episode begins for at least `seconds`."""

    def resumed(self) -> None:
        """The providers that were down answer again."""

    def warn(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class SeasonSummary:
    """`abandoned` lineups failed on every attempt that they were allowed. `damaged` bundles cannot be read.

    `notes` tell of the `parts` that were finished under earlier rules.
    """

    ending: SeasonEnding
    cause: str
    cure: str
    ledger: SeasonLedger
    abandoned: int
    damaged: tuple[Path, ...]
    parts: tuple[ResolvedPart, ...]
    notes: tuple[str, ...] = ()


async def run_tournament(
    resolved: ResolvedSeason, executor: Executor, out: Path, jobs: int | None, progress: SeasonProgress
) -> SeasonSummary:
    for warning in resolved.warnings:
        progress.warn(warning)
    with journal.hold(out) as writer:
        lines = journal.read_journal(out)
        pins = new_pins(resolved, lines, out)
        remove_partial(out)
        ledger = (restored := restore(resolved.season.spec, lines, out)).ledger
        for problem in restored.damaged.values():
            progress.warn(
                f"{problem}. That damaged bundle is left where it is and gives no score. If its episode is one of this "
                "season's, it is played again and its cost stays counted. Move it elsewhere to end this warning."
            )
        progress.opened(ledger, remaining := schedules.remaining(resolved, ledger))
        runner = _SeasonRunner(resolved, executor, out, resolved.admission(jobs), ledger, writer, progress)
        plan = _plan(resolved, ledger, remaining)
        runner.write(*pins, *restored.charges, *[plan] * (plan != journal.read_plan(out)[0]))
        stop = await runner.run()
        if stop.ending == "settled":
            runner.write(_plan(resolved, ledger, 0))
        abandoned = schedules.abandoned(resolved.parts, ledger)
        damaged = tuple(restored.damaged)
        return SeasonSummary(stop.ending, stop.cause, stop.cure, ledger, abandoned, damaged, resolved.parts)


def _plan(resolved: ResolvedSeason, ledger: SeasonLedger, remaining: int) -> Planned:
    done = ledger.statuses["complete"] + schedules.abandoned(resolved.parts, ledger)
    return Planned(episodes=done + remaining, adaptive=bool(remaining) and any(p.adaptive for p in resolved.parts))


@dataclass
class _SeasonRunner:
    resolved: ResolvedSeason
    executor: Executor
    out: Path
    admission: Admission
    ledger: SeasonLedger
    writer: JournalWriter
    progress: SeasonProgress

    def __post_init__(self) -> None:
        self._waiting: deque[Lineup] = deque()
        self._on_worker: Counter[str] = Counter()
        self._on_machine: Counter[str] = Counter()
        self._recovery = Recovery(self.resolved.season.spec.patience)
        self._providers = Providers(self.resolved, self.executor, self.ledger, self.write)
        self._changed = anyio.Event()

    def write(self, *lines: Line) -> bool:
        """Adds to the journal, or else stops the season."""
        try:
            self.writer.append(*lines)
        except DiskFailure as error:
            self._recovery.halt(disk_failed(str(error)))
            return False
        return True

    async def run(self) -> SeasonStop:
        while (due := await anyio.to_thread.run_sync(schedules.due, self.resolved, self.ledger)).lineups:
            self._waiting = deque(due.lineups)
            self._providers.require(name for lineup in due.lineups for name in lineup.entrants)
            self._stop_for_false_starts()
            async with anyio.create_task_group() as episodes:
                while self._may_begin() or self.ledger.running:
                    self._changed = anyio.Event()
                    if self._may_begin() and not self._paused():
                        await (self._check_providers() if self._providers.to_check else self._admit(episodes))
                    with anyio.move_on_after(POLL_SECONDS):
                        await self._changed.wait()
            if self._waiting:
                return self._recovery.stop or OUT_OF_BUDGET
        return self._recovery.set_aside or SeasonStop(due.ending)

    def _may_begin(self) -> bool:
        """Cheaper episodes do not jump the queue, or the end of the budget would favour the cheap entrants."""
        if not self._waiting or self._recovery.stop:
            return False
        return self.ledger.affords(self.resolved.ceiling_usd(self._waiting[0].entrants))

    def _paused(self) -> bool:
        return anyio.current_time() < self._recovery.not_before

    def _stop_for_false_starts(self) -> None:
        most = self.resolved.season.spec.false_starts
        for name, causes in self.ledger.false_starts.items():
            if 0 < most <= len(causes) and any(name in lineup.entrants for lineup in self._waiting):
                self._recovery.halt(never_started(name, causes))

    async def _check_providers(self) -> None:
        if not (workers := await self.executor.workers()):
            return
        recovery = self._recovery
        failure = await self._providers.check(max(workers, key=lambda each: each.slots - self._on_worker[each.name]))
        if failure and failure.fault == "provider":
            recovery.provider_down(failure.cause, anyio.current_time())
            self._report_pause(failure.cause)
        elif failure:
            recovery.halt(account_refused(failure.cause))
        elif recovery.down_since is not None and not recovery.stop:
            recovery.down_since = None
            self.progress.resumed()
        self._changed.set()

    def _report_pause(self, cause: str) -> None:
        if self._may_begin():
            self.progress.paused(cause, max(0.0, self._recovery.not_before - anyio.current_time()))

    async def _admit(self, episodes: TaskGroup) -> None:
        served = set()
        for worker in sorted(await self.executor.workers(), key=lambda worker: self._on_worker[worker.name]):
            machine, running = worker.reading.machine, self._on_machine[worker.reading.machine]
            free = machine not in served and self._on_worker[worker.name] < worker.slots
            fits = self._recovery.has_room(machine, running) and self.admission.admits(worker.reading, running)
            if free and fits and self._may_begin() and not (self._paused() or self._providers.to_check):
                served.add(machine)
                self._begin(worker, episodes)
                if self.admission.jobs:
                    # No load is read, so the next need not wait for this one's to show.
                    self._changed.set()

    def _begin(self, worker: Worker, episodes: TaskGroup) -> None:
        lineup = self._waiting[0]
        ceiling, checks = self.resolved.ceiling_usd(lineup.entrants), self.resolved.checks_usd(lineup.entrants)
        number, at_risk = self.ledger.next_attempt(lineup), ceiling * self.executor.remote + checks
        if self.write(Begun(lineup=lineup, attempt=number, at_risk_usd=at_risk, checks_usd=checks)):
            self.ledger.begin(self._waiting.popleft(), ceiling)
            self._on_worker[worker.name] += 1
            self._on_machine[worker.reading.machine] += 1
            attempt = EpisodeAttempt(lineup, number, worker.reading.machine, anyio.current_time())
            episodes.start_soon(self._play, attempt, worker)

    async def _play(self, attempt: EpisodeAttempt, worker: Worker) -> None:
        lineup, job = attempt.lineup, self.resolved.job(attempt.lineup, attempt.number)
        waiting = partial(self.progress.waiting, lineup)
        outcome = await self.executor.play(job, worker, self.out, self.writer.lease, waiting)
        played, outcome = await anyio.to_thread.run_sync(_read_back, outcome, lineup)
        line, not_before = self._charge(attempt, played, outcome), self._recovery.not_before
        if played and played.status == "complete":
            self._recovery.completed(attempt)
        elif outcome.fault and outcome.fault in OUTSIDE_FAULTS:
            self._retry_uncounted(attempt, outcome.fault, outcome.failure)
        else:
            # A worker that is not ready is passed over from now on, and says nothing about this episode.
            if played.status == "interrupted" if played else not outcome.not_ready:
                self.ledger.count_crash(lineup)
            self._recovery.failed(outcome.failure)
        self.write(line)
        if self.ledger.is_open(lineup):
            self._waiting.append(lineup)
        self._on_worker[worker.name] -= 1
        self._on_machine[attempt.machine] -= 1
        self._stop_for_false_starts()
        self.progress.ended(lineup, attempt.number, played, outcome.failure)
        if self._recovery.not_before > not_before:
            self._report_pause(f"the {outcome.fault} failed, which uses up no attempt")
        self._changed.set()

    def _charge(self, attempt: EpisodeAttempt, played: EpisodeSummary | None, outcome: JobOutcome) -> Line:
        lineup, checks = attempt.lineup, self.resolved.checks_usd(attempt.lineup.entrants)
        if played:
            return settle(self.ledger, played, checks)
        usd = self.resolved.ceiling_usd(lineup.entrants) * outcome.lost + checks
        self.ledger.charge(lineup, attempt.number, usd, estimated=True)
        return AttemptFailed(lineup=lineup, attempt=attempt.number, charged_usd=usd, reason=outcome.failure)

    def _retry_uncounted(self, attempt: EpisodeAttempt, fault: Fault, cause: str) -> None:
        lineup = attempt.lineup
        if fault == "provider":
            self._providers.check_again(lineup.entrants)
        if not self._recovery.excuse(attempt, fault, cause, anyio.current_time(), self._on_machine[attempt.machine]):
            self.ledger.set_aside.add(lineup)
            self.progress.warn(
                f"{' against '.join(lineup.entrants)} on {lineup.task_words} was void {MOST_EXCUSED_VOIDS} times, "
                "and is set aside until the next run."
            )


def _read_back(outcome: JobOutcome, lineup: Lineup) -> tuple[EpisodeSummary | None, JobOutcome]:
    """The episode, and its outcome as the bundle tells it."""
    if not outcome.bundle:
        return None, outcome
    try:
        played = read_summary(outcome.bundle)
    except DamagedBundle as error:
        return None, replace(outcome, failure=f"its bundle is damaged: {error}", lost=True)
    if played.lineup != lineup:
        raise PlatformError(f"{outcome.bundle} is not the episode that was asked for: it holds {played.lineup}")
    if played.status == "interrupted":
        return played, outcome
    return played, replace(outcome, failure=played.reason if played.status == "void" else "", fault=played.fault)
