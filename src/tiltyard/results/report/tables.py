"""Builds findings from seats: a row for each group of them, and a column for each measure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tiltyard.analysis import estimates
from tiltyard.analysis.findings import Axis, Column, Figure, Finding, Row, Unit
from tiltyard.core.matches import ESTIMATE_NOTE
from tiltyard.results.report.records import SeatRecord

Seats = Sequence[SeatRecord[Any]]
# A seat's one observation, its several, or None if it has nothing to add.
Observe = Callable[[SeatRecord[Any]], float | Sequence[float] | None]


@dataclass(frozen=True)
class Measure:
    column: Column
    of: Callable[[Seats], Figure | None]


@dataclass(frozen=True)
class Groups:
    keys: tuple[str, ...]
    rows: Mapping[tuple[str, ...], Seats]


def samples(seats: Seats, observe: Observe) -> Iterable[estimates.Sample]:
    for seat in seats:
        if (seen := observe(seat)) is not None:
            yield estimates.Sample(seat.task, seat.episode.head, seen if isinstance(seen, Sequence) else [seen])


def rate(name: str, observe: Observe, x: float | None = None) -> Measure:
    return Measure(Column(name=name, unit="share", x=x), lambda seats: estimates.rate(samples(seats, observe)))


def share(name: str, observe: Observe) -> Measure:
    """The mean of each seat's own share."""
    return Measure(Column(name=name, unit="share"), lambda own: estimates.rate(samples(own, observe), counted=False))


def mean(name: str, unit: Unit, observe: Observe) -> Measure:
    return Measure(Column(name=name, unit=unit), lambda seats: estimates.mean(samples(seats, observe), unit))


def spending(name: str, unit: Unit, observe: Observe) -> Measure:
    """A mean of tokens or of money."""
    return marking_estimates(mean(name, unit, observe))


def marking_estimates(measure: Measure) -> Measure:
    def of(seats: Seats) -> Figure | None:
        found = measure.of(seats)
        if found is None or not any(seat.spend.estimated for seat in seats):
            return found
        return found.model_copy(update={"estimated": True, "text": f"~{found.text}"})

    return Measure(measure.column, of)


def total(name: str, observe: Callable[[SeatRecord[Any]], int]) -> Measure:
    return Measure(Column(name=name, unit="number"), lambda own: estimates.total(sum(map(observe, own)), len(own)))


SCORE = Measure(Column(name="score", unit="score"), lambda seats: estimates.score(samples(seats, lambda s: s.score)))


def grouped(seats: Seats, **keys: Callable[[SeatRecord[Any]], str]) -> Groups:
    rows = defaultdict(list)
    for seat in seats:
        rows[tuple(label(seat) for label in keys.values())].append(seat)
    return Groups(tuple(keys), dict(sorted(rows.items())))


def by_entrant(seats: Seats) -> Groups:
    """And by role, where the roles differ."""
    if len({seat.role for seat in seats}) > 1 and not seats[0].episode.rounds:
        return grouped(seats, role=lambda seat: seat.role, entrant=lambda seat: seat.entrant)
    return grouped(seats, entrant=lambda seat: seat.entrant)


def tabulate(
    name: str, title: str, groups: Groups, measures: Sequence[Measure], note: str = "", axis: Axis | None = None
) -> Finding:
    rows = [Row(labels=labels, cells=tuple(each.of(own) for each in measures)) for labels, own in groups.rows.items()]
    if any(cell and cell.estimated for row in rows for cell in row.cells):
        note = f"{note} {ESTIMATE_NOTE}".strip()
    columns = tuple(measure.column for measure in measures)
    return Finding(id=name, title=title, note=note, keys=groups.keys, columns=columns, rows=tuple(rows), axis=axis)
