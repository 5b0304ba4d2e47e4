"""What a season has played and spent. It decides, and does no I/O."""

from collections import Counter
from dataclasses import dataclass

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.errors import OUTSIDE_FAULTS
from tiltyard.core.season import Lineup

# Sums of floats must not make an episode that exactly fits the budget seem just over it.
_ROUNDING_USD = 1e-9


@dataclass
class _History:
    attempts: int = 0
    failures: int = 0
    complete: bool = False


class SeasonLedger:
    """An attempt is charged its ceiling when it begins, and what it really cost once that is known.

    `set_aside` holds the lineups that this run has given up on. `false_starts` lists, for each entrant that has not
    yet made a move in any complete episode, why it did not.
    """

    def __init__(self, most_failures: int, budget_usd: float | None) -> None:
        self._most_failures, self.budget_usd = most_failures, budget_usd
        self._charges: dict[tuple[Lineup, int], float] = {}
        self._committed = 0.0
        self._checks: dict[int, float] = {}
        self._estimates: set[tuple[Lineup, int] | int] = set()
        self._own_checks_usd = 0.0
        self._started: set[str] = set()
        self.false_starts: dict[str, list[str]] = {}
        self.set_aside: set[Lineup] = set()
        self.histories: dict[Lineup, _History] = {}
        self.running: set[tuple[Lineup, int]] = set()
        self.played: list[EpisodeSummary] = []
        self.statuses: Counter[str] = Counter()

    @property
    def spent_usd(self) -> float:
        return max(0.0, round(self._committed - sum(self._charges[key] for key in self.running), 6))

    @property
    def estimated(self) -> bool:
        """Whether any of the spend is an estimate or a ceiling, and not what a provider reported."""
        return bool(self._estimates)

    @property
    def next_check(self) -> int:
        return max(self._checks, default=0) + 1

    @property
    def lost(self) -> int:
        """Attempts that ended with no bundle that can be read."""
        return len(self._charges) - len(self.running) - len(self.played)

    def affords(self, ceiling_usd: float) -> bool:
        """This run's own checks are left out, so that a budget of exactly one episode still plays it."""
        if self.budget_usd is None or not ceiling_usd:
            return True
        return self._committed - self._own_checks_usd + ceiling_usd <= self.budget_usd + _ROUNDING_USD

    def is_open(self, lineup: Lineup) -> bool:
        """Whether it is still to be played."""
        history = self.histories.get(lineup, _History())
        return not history.complete and history.failures < self._most_failures and lineup not in self.set_aside

    def is_abandoned(self, lineup: Lineup) -> bool:
        return not self.histories[lineup].complete and self.histories[lineup].failures >= self._most_failures

    def charge(self, lineup: Lineup, attempt: int, usd: float, *, estimated: bool = False) -> None:
        """Sets what an attempt that is not running has cost."""
        history = self.histories.setdefault(lineup, _History())
        history.attempts = max(history.attempts, attempt)
        self._committed += usd - self._charges.get((lineup, attempt), 0.0)
        self._charges[lineup, attempt] = usd
        self.running.discard((lineup, attempt))
        self._mark((lineup, attempt), estimated=estimated and usd > 0)

    def charge_check(self, number: int, usd: float, *, estimated: bool, this_run: bool) -> None:
        """Sets what one of the season's own checks of a provider has cost."""
        change, self._checks[number] = usd - self._checks.get(number, 0.0), usd
        self._committed += change
        self._own_checks_usd += change * this_run
        self._mark(number, estimated=estimated and usd > 0)

    def _mark(self, key: tuple[Lineup, int] | int, *, estimated: bool) -> None:
        (self._estimates.add if estimated else self._estimates.discard)(key)

    def next_attempt(self, lineup: Lineup) -> int:
        return self.histories.get(lineup, _History()).attempts + 1

    def begin(self, lineup: Lineup, ceiling_usd: float) -> None:
        self.charge(lineup, attempt := self.next_attempt(lineup), ceiling_usd)
        self.running.add((lineup, attempt))

    def settle(self, played: EpisodeSummary, checks_usd: float) -> tuple[float, bool]:
        """Returns the charge, and whether it is estimated. `checks_usd` stands for a check that was cut short."""
        unrecorded = checks_usd * (played.status == "interrupted")
        usd, estimated = sum(played.costs) + played.checks_usd + unrecorded, any(played.estimated) or unrecorded > 0
        self.charge(played.lineup, played.manifest.attempt, usd, estimated=estimated)
        self.played.append(played)
        self.statuses[played.status] += 1
        self.histories[played.lineup].complete |= played.status == "complete"
        self.histories[played.lineup].failures += played.status == "void" and played.fault not in OUTSIDE_FAULTS
        if played.status == "complete":
            self._note_starts(played)
        return usd, estimated

    def _note_starts(self, played: EpisodeSummary) -> None:
        for name, cause in zip(played.lineup.entrants, played.false_starts, strict=True):
            if cause is None:
                self._started.add(name)
                self.false_starts.pop(name, None)
            elif name not in self._started:
                self.false_starts.setdefault(name, []).append(cause)

    def count_crash(self, lineup: Lineup) -> None:
        """Counts a crash or a lost worker against the retries of this run. A later run starts without it."""
        self.histories[lineup].failures += 1
