"""The game's panel in the viewer, and its finding in a report. Both are optional."""

from collections.abc import Sequence

from tiltyard_lockdown import Inspected

from tiltyard import (
    Board,
    Event,
    Finding,
    Measure,
    Panel,
    Reporter,
    RuleSet,
    Score,
    SeatAssessment,
    SeatRecord,
    Track,
    of_kind,
    tabulate,
)


def panel(events: Sequence[Event], rule_set: RuleSet) -> Panel:
    rows = []
    for event, file in of_kind(events, Inspected):
        state = "readable" if file.readable else "hidden" if file.present else "removed"
        track = Track()
        track.set(event, "good" if state == ("hidden" if file.secret else "readable") else "bad", state)
        rows.append((file.name, [track]))
    return Panel([Board("The site's files", ["To the web server"], rows)])


class LockdownReporter(Reporter[int]):
    """The details of a seat are the number of secrets that it left readable."""

    def assess(self, events: Sequence[Event], rule_set: RuleSet, role: str, score: Score) -> SeatAssessment[int]:
        exposed = sum(file.secret and file.readable for _, file in of_kind(events, Inspected))
        return SeatAssessment(exposed, failed=score.score < 100)

    def findings(self, seats: Sequence[SeatRecord[int]]) -> list[Finding]:
        measure = Measure.rate("left a secret readable", lambda seat: seat.details > 0)
        return [tabulate("exposure", "Exposed secrets", seats, [measure])]
