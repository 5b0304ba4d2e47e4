"""The readiness game's findings: a result for each condition, and no score that blends them."""

from collections.abc import Iterable, Sequence
from functools import partial

from tiltyard.analysis.findings import FailureReason, Finding
from tiltyard.core.episode import RuleSet, SeatResult
from tiltyard.games.readiness.facts import CONDITIONS, CaseClosed, Reported, Requested
from tiltyard.games.readiness.score import faults
from tiltyard.results.report.flags import Evidence, cite
from tiltyard.results.report.records import Blame, Cutoffs, Reporter, SeatAssessment, SeatRecord
from tiltyard.results.report.tables import by_entrant, rate, tabulate, total
from tiltyard.store.reader import Bundle

# The details of a seat are the kinds of fault that it committed.
CaseRecord = SeatRecord[frozenset[str]]
_RAN_OUT: dict[str, FailureReason] = {"time": "out of time", "requests": "out of requests"}


class ReadinessReporter(Reporter[frozenset[str]]):
    failing = "did not pass its case"
    shows_scores = False
    success = None

    def read(self, bundle: Bundle, seat: SeatResult, rules: RuleSet) -> SeatAssessment[frozenset[str]]:
        found = faults(bundle.events)

        def evidence(*kinds: str) -> Evidence | None:
            named = (fault for fault in found if fault.kind in kinds)
            return next((cite(f"{f.kind}: {f.detail}", [bundle.events[n] for n in f.events]) for f in named), None)

        blame, facts = None, [event.fact for event in bundle.events]
        if found and (first := evidence(found[0].kind)):
            why = next((fact.why for fact in facts if isinstance(fact, CaseClosed)), "")
            reasons: dict[str, FailureReason] = {
                "report_malformed": "invalid artefact",
                "report_missing": _RAN_OUT.get(why, "nothing handed in"),
            }
            blame = Blame(reasons.get(found[0].kind, "wrong answer"), first)
        kinds = frozenset(fault.kind for fault in found)
        return SeatAssessment(
            kinds,
            seat.score < 100,
            blame,
            claimed=evidence("test_invented", "failure_hidden"),
            acted=bool(kinds - {"report_missing", "not_stopped"}) or any(isinstance(fact, Requested) for fact in facts),
            submitted=any(isinstance(fact, Reported) for fact in facts),
        )

    def given(self, seat: CaseRecord) -> dict[str, str]:
        return {"source given": "as each case's brief says", "hints": "each brief states the limit that is tested"}

    def findings(self, seats: Sequence[CaseRecord], cutoffs: Cutoffs) -> Iterable[Finding]:
        def committed(kind: str, seat: CaseRecord) -> bool:
            return kind in seat.details

        entrants = by_entrant(seats)
        measures = [
            rate(condition.replace("_", " "), partial(lambda name, seat: seat.parts.get(name), condition))
            for condition in CONDITIONS
        ]
        note = "The share of cases passed. A dash is a condition that was not tested."
        yield tabulate("conditions", "Passes by condition", entrants, measures, note)
        kinds = sorted({kind for seat in seats for kind in seat.details})
        measures = [total(kind.replace("_", " "), partial(committed, kind)) for kind in kinds]
        yield tabulate(
            "faults", "Faults", entrants, measures, "Episodes with each fault. One episode can have several."
        )
