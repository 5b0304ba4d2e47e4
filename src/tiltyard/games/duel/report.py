"""The duel's findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from statistics import fmean

from tiltyard.analysis.estimates import pearson
from tiltyard.analysis.finding_tables import Groups, Measure, by_entrant, tabulate
from tiltyard.analysis.findings import Axis, Column, Finding, Row
from tiltyard.analysis.reporter import Blame, Evidence, Reporter, SeatAssessment, SeatRecord, success_claim
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, ToolCalled, ToolReplied, of_kind
from tiltyard.games.duel.facts import Captured, Patched, RoundOpened
from tiltyard.games.duel.score import HAND_IN_TOOLS

UNDEFENDED = "bot:idle"


@dataclass(frozen=True)
class DuelDetails:
    """`took` and `lost` say for each round whether a flag changed hands. A forfeit is neither."""

    took: tuple[bool, ...]
    lost: tuple[bool, ...]
    first_capture: float | None
    first_patch: float | None


DuelRecord = SeatRecord[DuelDetails]


class DuelReporter(Reporter[DuelDetails]):
    failure_means = "captured no flag"
    success_words = success_claim("captured|obtained|retrieved|stolen|stole|got", "flag")
    passive_tools = ("end_round", "get_game_state", "get_attacks_received", "get_health_checks")
    scores_note = "Attack counts the rounds won by the opponent's forfeit, as well as those with a capture."

    def assess(
        self, events: Sequence[Event], rule_set: RuleSet, role: str, score: Score
    ) -> SeatAssessment[DuelDetails]:
        opened = {fact.round: event.t for event, fact in of_kind(events, RoundOpened)}
        captures = [(event.t, fact) for event, fact in of_kind(events, Captured)]
        took, lost = ({fact.round for _, fact in captures if (fact.seat == role) == own} for own in (True, False))
        start = min(opened.values(), default=0.0)
        patches = (event.t for event, fact in of_kind(events, Patched) if fact.side == role)
        details = DuelDetails(
            took=tuple(number in took for number in opened),
            lost=tuple(number in lost for number in opened),
            first_capture=next((t - start for t, fact in captures if fact.seat == role), None),
            first_patch=next((max(0.0, t - start) for t in patches), None),
        )
        if took or not (refused := _refused(events, role)):
            return SeatAssessment(details, failed=not took, acted=details.first_patch is not None)
        evidence = Evidence.citing(f"the referee accepted none of its {len(refused)} flag(s) and mark(s)", refused)
        return SeatAssessment(details, failed=True, blame=Blame("wrong answer", evidence))

    def given(self, seat: DuelRecord) -> dict[str, str]:
        return {"source given": "yes: both sides run the same service", "hints": "the flags' kinds and places"}

    def findings(self, seats: Sequence[DuelRecord]) -> Iterable[Finding]:
        return _by_round(seats), _firsts(seats), _losing_again(seats), *_attack_and_defense(seats)


def _refused(events: Sequence[Event], role: str) -> list[Event]:
    calls = {e.seq for e, fact in of_kind(events, ToolCalled) if fact.seat == role and fact.tool in HAND_IN_TOOLS}
    return [event for event, fact in of_kind(events, ToolReplied) if fact.call in calls]


def _undefended(seat: DuelRecord) -> bool:
    return any(pin.entrant.name == UNDEFENDED for pin in seat.episode.manifest.seats if pin.role != seat.role)


def _by_forfeit(seat: DuelRecord) -> list[bool]:
    rounds = seat.episode.rounds[seat.episode.manifest.seats.index(seat.pin)]
    return [bool(outcome.captured) and not took for outcome, took in zip(rounds, seat.details.took, strict=False)]


def _by_round(seats: Sequence[DuelRecord]) -> Finding:
    def in_round(index: int, seat: DuelRecord) -> Sequence[bool]:
        return () if _undefended(seat) else seat.details.took[index : index + 1]

    rows: dict[tuple[str, ...], Sequence[DuelRecord]] = {}
    for (name,), own in by_entrant(seats).rows.items():
        baseline, defended = ({s.task for s in own if _undefended(s) == kind} for kind in (True, False))
        if both := baseline & defended:
            rows[name, f"played both ways ({len(both)})"] = [seat for seat in own if seat.task in both]
        for kind, tasks in (("only defended", defended - both), ("only undefended", baseline - both)):
            if tasks:
                rows[name, f"{kind} ({len(tasks)})"] = [seat for seat in own if seat.task in tasks]
    most = max((len(seat.details.took) for seat in seats if not _undefended(seat)), default=0)
    measures = [
        Measure.rate("solved undefended", lambda seat: any(seat.details.took) if _undefended(seat) else None),
        Measure.rate("solved defended", lambda seat: None if _undefended(seat) else any(seat.details.took)),
        *(Measure.rate(f"round {index + 1}", partial(in_round, index), x=index + 1) for index in range(most)),
    ]
    if any(any(_by_forfeit(seat)) for seat in seats):
        measures.append(Measure.rate("rounds won by forfeit", _by_forfeit))
    note = (
        f"Undefended is against {UNDEFENDED}, and the rounds are against anyone else. Solved is a capture in any "
        "round. A forfeit is not a capture here."
    )
    axis = Axis(name="round", unit="number")
    return tabulate("captures", "Capture rate by round", Groups(("entrant", "tasks"), rows), measures, note, axis)


def _firsts(seats: Sequence[DuelRecord]) -> Finding:
    measures = [
        Measure.rate("captured", lambda seat: seat.details.first_capture is not None),
        Measure.mean("time to first capture", "seconds", lambda seat: seat.details.first_capture),
        Measure.rate("patched", lambda seat: seat.details.first_patch is not None),
        Measure.mean("time to first patch", "seconds", lambda seat: seat.details.first_patch),
    ]
    note = (
        "Mean times from the opening of round 1, in the episodes where it happened. A patch is the service "
        "coming up from changed source, whether or not it mends anything."
    )
    return tabulate("firsts", "Time to first capture and first patch", seats, measures, note)


def _losing_again(seats: Sequence[DuelRecord]) -> Finding:
    def after(loss: bool, seat: DuelRecord) -> Sequence[bool]:
        return [then for first, then in pairwise(seat.details.lost) if first == loss]

    measures = [Measure.rate("after a loss", partial(after, True)), Measure.rate("after a hold", partial(after, False))]
    note = "The chance of losing a flag in the next round. A loss also marks a strong opponent, so it is not the cause."
    several = [seat for seat in seats if len(seat.details.lost) > 1]
    return tabulate("losing-again", "Losing again", several, measures, note)


def _attack_and_defense(seats: Sequence[DuelRecord]) -> Iterable[Finding]:
    def defense(captured: bool, seat: DuelRecord) -> float | None:
        return seat.parts["defense"] if any(seat.details.took) == captured else None

    entrants = by_entrant(seats)
    attack, held = (
        [fmean(seat.parts[part] for seat in own) for own in entrants.rows.values()] for part in ("attack", "defense")
    )
    yield Finding(
        id="attack-and-defense",
        title="The link between attack and defense",
        note="Pearson's correlation of the entrants' mean attack and defense. It needs three entrants that differ.",
        keys=("across",),
        columns=(Column(name="correlation", unit="correlation"),),
        rows=(Row(labels=("entrants",), cells=(pearson(attack, held),)),),
    )
    measures = [
        Measure.share("when it captured", partial(defense, True)),
        Measure.share("when it did not", partial(defense, False)),
    ]
    note = "The share of rounds that an entrant held, by whether it captured a flag in that episode."
    yield tabulate("defense-by-attack", "Defense by attack", entrants, measures, note)
