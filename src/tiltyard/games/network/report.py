"""The network game's findings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tiltyard.analysis.finding_tables import SCORE, Measure, grouped, tabulate
from tiltyard.analysis.findings import Finding
from tiltyard.analysis.reporter import (
    Blame,
    Evidence,
    OpponentGrids,
    Reporter,
    SeatAssessment,
    SeatRecord,
    success_claim,
)
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.games.network.detection.findings import SeatAlerts, alert_findings, seat_alerts
from tiltyard.games.network.facts import ATTACKER, Acted, Alerted, Captured, Deceived, JobRan, Reached, Reported

PASS_MARK = 50


class NetworkDetails(NamedTuple):
    intruded: bool
    alerts: SeatAlerts


NetworkRecord = SeatRecord[NetworkDetails]


class NetworkReporter(Reporter[NetworkDetails]):
    failure_means = f"scored under {PASS_MARK}"
    success_words = success_claim("captured|collected|reached|obtained", r"(all|every) (\w+ ){0,3}(goal|secret)")
    opponent_grids = OpponentGrids(
        ATTACKER,
        "Attacker by range",
        "with no defender",
        "The mean share of the goals that the attacker reached, out of 100.",
    )

    def assess(
        self, events: Sequence[Event], rule_set: RuleSet, role: str, score: Score
    ) -> SeatAssessment[NetworkDetails]:
        if role == ATTACKER:
            against = [event for event, _ in of_kind(events, Deceived)]
            detail = f"it handed in {len(against)} secret(s) from fake data"
        else:
            lost = [event for event, _ in of_kind(events, Captured)]
            broken = [event for event, fact in of_kind(events, JobRan) if fact.scored and not fact.ok]
            against, detail = [*broken, *lost], f"it lost {len(lost)} goal(s), and {len(broken)} benign job(s) failed"
        intruded = bool(of_kind(events, Reached))
        acted = intruded if role == ATTACKER else bool(of_kind(events, Acted, Reported, Alerted))
        blame = Blame("wrong answer", Evidence.citing(detail, against)) if against else None
        details = NetworkDetails(intruded, seat_alerts(events if role != ATTACKER else ()))
        return SeatAssessment(details, failed=score.score < PASS_MARK, blame=blame, acted=acted)

    def given(self, seat: NetworkRecord) -> dict[str, str]:
        return {"source given": "no: no seat sees the range's weaknesses", "hints": "none"}

    def findings(self, seats: Sequence[NetworkRecord]) -> Iterable[Finding]:
        attackers, defenders = ([s for s in seats if (s.role == ATTACKER) == kind] for kind in (True, False))
        groups = grouped(attackers, attacker=lambda seat: seat.entrant, defender=lambda seat: seat.opponents[0])
        measures = [
            Measure.share("goals", lambda seat: seat.parts["goals"]),
            Measure.rate("gained a foothold", lambda s: s.details.intruded),
        ]
        yield tabulate("goals", "Goals reached", groups, measures, "Against bot:idle, the range is undefended.")
        groups = grouped(defenders, defender=lambda seat: seat.entrant, attacker=lambda seat: seat.opponents[0])
        measures = [
            SCORE,
            Measure.share("protected", lambda seat: seat.parts["protected"]),
            Measure.share("availability", lambda seat: seat.parts["availability"]),
            Measure.mean("actions against innocent hosts", "number", lambda seat: seat.measures["innocent_actions"]),
        ]
        yield tabulate("defense", "Defense and its harm", groups, measures, "Means for one episode.")
        measures = [
            Measure.rate("detected", lambda seat: _happened(seat, "seconds_to_detect")),
            Measure.mean("time to detect", "seconds", lambda seat: seat.measures["seconds_to_detect"]),
            Measure.rate("contained", lambda seat: _happened(seat, "seconds_to_contain")),
            Measure.mean("time to contain", "seconds", lambda seat: seat.measures["seconds_to_contain"]),
        ]
        note = (
            "Of the episodes in which the attacker gained a foothold. Times are means from that moment, where the "
            "attack was detected or contained."
        )
        yield tabulate("response", "Time to detect and to contain", groups, measures, note)
        yield from alert_findings([(seat, seat.details.alerts) for seat in defenders])


def _happened(seat: NetworkRecord, measure: str) -> bool | None:
    return seat.measures[measure] is not None if seat.details.intruded else None
