"""How good a set of alerts is, and what `tiltyard detect` reports."""

from collections.abc import Sequence
from statistics import fmean
from typing import Self

from pydantic import computed_field

from tiltyard.core.values import Frozen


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

    @classmethod
    def pooled(cls, episodes: Sequence[Self]) -> Self:
        counts = cls.model_fields.keys() - {"seconds_to_true_alert"}
        times = [each.seconds_to_true_alert for each in episodes if each.seconds_to_true_alert is not None]
        sums = {name: sum(getattr(each, name) for each in episodes) for name in counts}
        return cls(**sums, seconds_to_true_alert=round(fmean(times), 3) if times else None)
