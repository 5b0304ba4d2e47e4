"""pass@k and pass^k: the chance that at least one of k repeats of a task passes, and that all of them do."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from tiltyard.analysis.estimates import estimated
from tiltyard.analysis.finding_tables import Measure, by_entrant, tabulate
from tiltyard.analysis.findings import Axis, Column, Figure, Finding, Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.intervals import Stratum, share_interval
from tiltyard.analysis.reporter import SeatRecord, Seats

# The values of k that get a column. The number of repeats itself always does.
KS = (*range(1, 11), 16, 20, 32, 50, 64, 100)
Estimator = Callable[[int, int, int], float]


class Repeats(NamedTuple):
    """The episodes of one entrant on one task, against the same opponents."""

    task: str
    episodes: Sequence[str]
    passed: int


def pass_at_k(repeats: int, passed: int, k: int) -> float:
    """The share of the ways to choose k repeats that include a pass, which is unbiased."""
    return 1 - pass_all_k(repeats, repeats - passed, k)


def pass_all_k(repeats: int, passed: int, k: int) -> float:
    return math.comb(passed, k) / math.comb(repeats, k)


def pass_rate(played: Sequence[Repeats], estimator: Estimator, k: int, scope: Scope) -> Figure | None:
    """Each task counts once. Fewer than k repeats have no unbiased estimate, and are left out."""
    tasks = group_by((each for each in played if len(each.episodes) >= k), lambda each: each.task)
    strata, episodes = [], set[str]()
    for task, own in tasks.items():
        for each in own:
            value, trials = estimator(len(each.episodes), each.passed, k), len(each.episodes) / k
            # The estimate varies no more than the mean of repeats / k independent trials would (Hoeffding, 1948).
            size, variance = (trials, value * (1 - value) / (trials - 1)) if trials >= 2 else (1.0, None)
            strata.append(Stratum(task, 1 / len(tasks) / len(own), value, size, variance))
            episodes.update(each.episodes)
    return estimated(strata, episodes, scope, "share", share_interval(strata, scope, binary=True)) if strata else None


def pass_findings(seats: Seats, failure_means: str) -> Iterator[Finding]:
    """There are none unless some task was repeated. A match of an entrant against itself is no repeat."""
    seats = [seat for seat in seats if not (seat.episode.rounds and seat.entrant in seat.opponents)]
    groups = by_entrant(seats)
    repeats = {id(own): _repeats(own) for own in groups.rows.values()}
    counts = {len(each.episodes) for own in repeats.values() for each in own}
    if (most := max(counts, default=0)) < 2:
        return
    ks = [*(k for k in KS if k < most), most]
    note = f"An episode passes unless the seat {failure_means}. Each task counts once."
    if seats[0].opponents:
        note += " Repeats are against the same opponent."
    if len(counts) > 1:
        note += f" Some have only {min(counts)} complete repeat(s), and are left out where k is larger."

    def cell(estimator: Estimator, k: int, own: Seats) -> Figure | None:
        return pass_rate(repeats[id(own)], estimator, k, own[0].interval)

    for name, sign, estimator, meaning in (
        ("pass-at-k", "@", pass_at_k, "at least one of k repeats passes"),
        ("pass-all-k", "^", pass_all_k, "all of k repeats pass"),
    ):
        measures = [Measure(Column(name=f"pass{sign}{k}", unit="share", x=k), partial(cell, estimator, k)) for k in ks]
        title = f"pass{sign}k: the chance that {meaning}"
        yield tabulate(name, title, groups, measures, note, Axis(name="k", unit="number"))


def _repeats(seats: Seats) -> list[Repeats]:
    def setting(seat: SeatRecord[Any]) -> tuple[object, ...]:
        return seat.task, seat.entrant, seat.opponents, "" if seat.episode.rounds else seat.role

    return [
        Repeats(own[0].task, [seat.episode.head for seat in own], sum(seat.failure is None for seat in own))
        for own in group_by(seats, setting).values()
    ]
