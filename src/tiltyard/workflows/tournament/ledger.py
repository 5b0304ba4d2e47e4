"""What a season has played and spent. It decides, and does no I/O."""

from collections import Counter
from dataclasses import dataclass

from tiltyard.core.season import Lineup
from tiltyard.workflows.played import Played

# Sums of floats must not make an episode that exactly fits the budget seem a hair too dear.
_ROUNDING_USD = 1e-9


@dataclass
class _History:
    attempts: int = 0
    failures: int = 0
    complete: bool = False


class Ledger:
    """An attempt is charged its ceiling when it begins, and what it really cost once that is known."""

    def __init__(self, most_failures: int, budget_usd: float | None) -> None:
        self._most_failures, self.budget_usd = most_failures, budget_usd
        self._charges: dict[tuple[Lineup, int], float] = {}
        self._committed = 0.0
        self.histories: dict[Lineup, _History] = {}
        self.running: set[tuple[Lineup, int]] = set()
        self.played: list[Played] = []
        self.statuses: Counter[str] = Counter()

    @property
    def spent_usd(self) -> float:
        return max(0.0, round(self._committed - sum(self._charges[key] for key in self.running), 6))

    @property
    def lost(self) -> int:
        """Attempts that ended with no bundle."""
        return len(self._charges) - len(self.running) - len(self.played)

    def affords(self, ceiling_usd: float) -> bool:
        if self.budget_usd is None or not ceiling_usd:
            return True
        return self._committed + ceiling_usd <= self.budget_usd + _ROUNDING_USD

    def is_open(self, lineup: Lineup) -> bool:
        """Whether it is still to be played."""
        history = self.histories.get(lineup, _History())
        return not history.complete and history.failures < self._most_failures

    def is_abandoned(self, lineup: Lineup) -> bool:
        return not self.is_open(lineup) and not self.histories[lineup].complete

    def knows(self, lineup: Lineup, attempt: int) -> bool:
        return (lineup, attempt) in self._charges

    def charge(self, lineup: Lineup, attempt: int, usd: float) -> None:
        """Sets what an attempt that is not running has cost."""
        history = self.histories.setdefault(lineup, _History())
        history.attempts = max(history.attempts, attempt)
        self._committed += usd - self._charges.get((lineup, attempt), 0.0)
        self._charges[lineup, attempt] = usd
        self.running.discard((lineup, attempt))

    def begin(self, lineup: Lineup, ceiling_usd: float) -> int:
        """Returns the attempt's number."""
        attempt = self.histories.get(lineup, _History()).attempts + 1
        self.charge(lineup, attempt, ceiling_usd)
        self.running.add((lineup, attempt))
        return attempt

    def settle(self, played: Played) -> None:
        self.charge(played.lineup, played.manifest.attempt, sum(played.costs))
        self.played.append(played)
        self.statuses[played.status] += 1
        self.histories[played.lineup].complete |= played.status == "complete"
        self.histories[played.lineup].failures += played.status == "void"

    def strike(self, lineup: Lineup) -> None:
        """Counts a crash or a lost worker against the retries of this run. A later run starts without it."""
        self.histories[lineup].failures += 1
