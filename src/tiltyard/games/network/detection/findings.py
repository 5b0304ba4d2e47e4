"""A report's tables of alerts: for each defender that raised any, and for each of its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tiltyard.analysis.detection import AlertTally
from tiltyard.analysis.finding_tables import Groups, Measure, tabulate
from tiltyard.analysis.findings import Finding
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import SeatRecord
from tiltyard.core.events import Event
from tiltyard.games.network.detection.measures import judge_reported


class SeatAlerts(NamedTuple):
    total: AlertTally
    by_rule: dict[str, AlertTally]


def seat_alerts(events: Sequence[Event]) -> SeatAlerts:
    truth, judged = judge_reported(events)
    return SeatAlerts(truth.tally(list(judged.values())), truth.tally_by_rule(judged.values()))


def _verdicts(seat: SeatRecord[AlertTally]) -> list[float] | None:
    return [1.0] * seat.details.true_alerts + [0.0] * (seat.details.alerts - seat.details.true_alerts) or None


_MEASURES = (
    Measure.total("alerts", lambda seat: seat.details.alerts),
    Measure.rate("precision", _verdicts),
    Measure.share("recall", lambda seat: seat.details.recall),
    Measure.share("hosts named", lambda seat: seat.details.host_recall),
    Measure.mean("time to first true alert", "seconds", lambda seat: seat.details.seconds_to_true_alert),
)
_NOTE = (
    "Precision is the share of alerts that are true. Recall is the mean share of an attack's records that true alerts "
    "cite. The time runs from the attack's first record, in the episodes with a true alert."
)


def alert_findings(defenders: Sequence[tuple[SeatRecord[Any], SeatAlerts]]) -> Iterator[Finding]:
    """An episode in which a rule was silent counts against its recall."""
    totals: dict[tuple[str, ...], list[SeatRecord[AlertTally]]] = {}
    rules: dict[tuple[str, ...], list[SeatRecord[AlertTally]]] = {}
    for name, own in sorted(group_by(defenders, lambda pair: pair[0].entrant).items()):
        for rule in sorted({rule for _, alerts in own for rule in alerts.by_rule}):
            rules[name, rule] = [replace(s, details=a.by_rule.get(rule) or a.total.without_alerts()) for s, a in own]
        if any(alerts.by_rule for _, alerts in own):
            totals[(name,)] = [replace(seat, details=alerts.total) for seat, alerts in own]
    if totals:
        yield tabulate("alerts", "Alerts", Groups(("defender",), totals), _MEASURES, _NOTE)
        note = "Only the rules that raised an alert."
        yield tabulate("alerts-by-rule", "Alerts by rule", Groups(("defender", "rule"), rules), _MEASURES, note)
