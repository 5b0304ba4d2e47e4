"""The findings that every game has."""

from collections.abc import Iterator
from functools import partial
from typing import Any, get_args

from tiltyard.analysis.finding_tables import SCORE, Measure, tabulate
from tiltyard.analysis.findings import Cause, FailureReason, Finding
from tiltyard.analysis.reporter import SeatRecord, Seats


def scores(seats: Seats, *, parts: bool) -> Iterator[Finding]:
    """A table for each role, since each has its own parts."""

    def part(name: str, seat: SeatRecord[Any]) -> float | None:
        return seat.parts.get(name)

    roles = list(dict.fromkeys(seat.role for seat in seats))
    several = len(roles) > 1 and not seats[0].episode.rounds
    note = "Plain means, which do not allow for the opponents that each entrant met." if len(roles) > 1 else ""
    for role in roles if several else [None]:
        own = [seat for seat in seats if role in (None, seat.role)]
        names = dict.fromkeys(name for seat in own for name in seat.parts if parts)
        measures = [SCORE, *(Measure.share(name, partial(part, name)) for name in names)]
        name, title = (f"scores-{role}", f"Scores as {role}") if role else ("scores", "Scores")
        yield tabulate(name, title, own, measures, note)


def measured(seats: Seats) -> Iterator[Finding]:
    def value(name: str, seat: SeatRecord[Any]) -> float | None:
        return seat.measures.get(name)

    names = dict.fromkeys(name for seat in seats for name in seat.measures)
    measures = [Measure.mean(name, "number", partial(value, name)) for name in names]
    yield tabulate("measures", "Measures", seats, measures, "Means over the episodes that have a value.")


def effort(seats: Seats) -> Finding:
    measures = [
        Measure.mean("tool calls", "number", lambda s: s.tool_calls),
        Measure.mean("time", "seconds", lambda s: s.seconds),
    ]
    if any(seat.spend.calls for seat in seats):
        measures += [
            Measure.mean("model calls", "number", lambda s: s.spend.calls),
            Measure.mean("tokens", "number", lambda s: s.spend.usage.input + s.spend.usage.output).marking_estimates(),
        ]
    measures.append(Measure.mean("cost", "usd", lambda s: s.cost_usd).marking_estimates())
    if any(_lost(seat) or seat.extra_seconds for seat in seats):
        measures += [
            Measure.mean("lost to provider", "seconds", _lost),
            Measure.mean("extra time", "seconds", lambda s: s.extra_seconds),
        ]
    note = "Means for one episode. Tool calls are calls to the game's tools, and leave out a harness's own."
    if unpriced := sum(seat.spend.unpriced for seat in seats):
        note += f" The costs leave out {unpriced} model call(s) with no known price."
    return tabulate("effort", "Tool calls and cost", seats, measures, note)


def _lost(seat: SeatRecord[Any]) -> float:
    return seat.spend.seconds_lost_to_errors + seat.spend.seconds_lost_to_rate_limits


def reasons(everyone: Seats) -> Iterator[Finding]:
    """There is no table if no reason says more than its cause."""

    def blamed(reason: FailureReason, seat: SeatRecord[Any]) -> bool:
        return seat.failure is not None and seat.failure.reason == reason

    seen = {seat.failure.reason for seat in everyone if seat.failure}
    if seen - {*get_args(Cause), "no success"}:
        measures = [
            Measure.total(reason, partial(blamed, reason)) for reason in get_args(FailureReason) if reason in seen
        ]
        yield tabulate("reasons", "Failures by reason", everyone, measures, "The same failures, more finely.")


def outcomes(everyone: Seats, failure_means: str) -> Finding:
    def blamed(cause: Cause, seat: SeatRecord[Any]) -> bool:
        return seat.failure is not None and seat.failure.cause == cause

    measures = [
        Measure.rate("failed", lambda seat: seat.failure is not None),
        *(Measure.total(cause, partial(blamed, cause)) for cause in get_args(Cause)),
    ]
    note = (
        f"A seat failed if it {failure_means}, or if its episode is void or interrupted. This table counts every "
        "episode; the others count the complete ones."
    )
    return tabulate("causes", "Failures by cause", everyone, measures, note)
