"""How good a set of alerts is, and what `tiltyard detect` reports."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple, Self, get_args

from pydantic import computed_field

from tiltyard.analysis.findings import Unread
from tiltyard.core.values import Frozen

Level = Literal["informational", "low", "medium", "high", "critical"]
LEVELS: tuple[Level, ...] = get_args(Level)


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None


class AlertTally(Frozen):
    """The counts of one episode, or of several. The time is a mean over the episodes that have a true alert."""

    alerts: int = 0
    true_alerts: int = 0
    attack_records: int = 0
    records_caught: int = 0
    hosts_reached: int = 0
    hosts_named: int = 0
    episodes_attacked: int = 0
    episodes_detected: int = 0
    seconds_to_true_alert: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def precision(self) -> float | None:
        return _share(self.true_alerts, self.alerts)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def recall(self) -> float | None:
        return _share(self.records_caught, self.attack_records)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def host_recall(self) -> float | None:
        return _share(self.hosts_named, self.hosts_reached)

    def without_alerts(self) -> "AlertTally":
        """The tally of a rule that was silent in the same episode."""
        return AlertTally(
            attack_records=self.attack_records,
            hosts_reached=self.hosts_reached,
            episodes_attacked=self.episodes_attacked,
        )

    @classmethod
    def pooled(cls, episodes: Sequence[Self]) -> Self:
        counts = cls.model_fields.keys() - {"seconds_to_true_alert"}
        times = [each.seconds_to_true_alert for each in episodes if each.seconds_to_true_alert is not None]
        sums = {name: sum(getattr(each, name) for each in episodes) for name in counts}
        return cls(**sums, seconds_to_true_alert=round(fmean(times), 3) if times else None)


class RuleProblem(Frozen):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}."


class RuleSummary(Frozen):
    """`name` is unique. A rule that only feeds a correlation raises no alerts.

    `cannot_fire` says why, if so. `lacks` is what a rule that can fire asks for in vain.
    """

    name: str
    title: str
    id: str | None
    level: Level
    file: str
    line: int
    raises_alerts: bool
    cannot_fire: str | None
    lacks: tuple[str, ...]


class MeasuredRule(RuleSummary):
    measures: AlertTally


class TrialAlert(Frozen):
    t: float
    rule: str
    true: bool
    host: str | None
    records: tuple[int, ...]
    text: str


class TrialEpisode(NamedTuple):
    """What a game's `rule_trial` finds in one episode. `by_rule` has only the rules that fired."""

    records: int
    dropped: int
    total: AlertTally
    by_rule: dict[str, AlertTally]
    alerts: Sequence[TrialAlert]


class DetectedEpisode(Frozen):
    bundle: str
    task: str
    records: int
    dropped: int
    measures: AlertTally
    alerts: tuple[TrialAlert, ...] | None


class DetectionReport(Frozen):
    version: int = 1
    measures: AlertTally
    rules: tuple[MeasuredRule, ...]
    malformed: tuple[RuleProblem, ...]
    episodes: tuple[DetectedEpisode, ...]
    unread: tuple[Unread, ...]
