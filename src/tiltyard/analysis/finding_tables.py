"""Builds findings from seats: a row for each group of them, and a column for each measure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from tiltyard.analysis import estimates
from tiltyard.analysis.findings import Axis, Column, Figure, Finding, Row, Unit
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import SeatRecord, Seats
from tiltyard.core.matches import ESTIMATE_NOTE

# A seat's one observation, its several, or None if it has nothing to add.
Observe = Callable[[SeatRecord[Any]], float | Sequence[float] | None]
# Far quicker to test for than a Sequence is.
_NUMBERS = (int, float)


@dataclass(frozen=True)
class Groups:
    keys: tuple[str, ...]
    rows: Mapping[tuple[str, ...], Seats]


def _samples(seats: Seats, observe: Observe) -> Iterable[estimates.Sample]:
    for seat in seats:
        if (seen := observe(seat)) is not None:
            yield estimates.Sample(
                seat.task,
                seat.episode.head,
                (seen,) if isinstance(seen, _NUMBERS) or not isinstance(seen, Sequence) else seen,
            )


def _estimate(estimator: Callable[..., Figure | None], observe: Observe, seats: Seats) -> Figure | None:
    return estimator(_samples(seats, observe), scope=seats[0].interval) if seats else None


@dataclass(frozen=True)
class Measure:
    """A column of a finding, and how to work out its cell from the seats of a row."""

    column: Column
    of: Callable[[Seats], Figure | None]

    @classmethod
    def rate(cls, name: str, observe: Observe, x: float | None = None) -> Self:
        """How often a thing is true."""
        return cls(Column(name=name, unit="share", x=x), partial(_estimate, estimates.rate, observe))

    @classmethod
    def share(cls, name: str, observe: Observe) -> Self:
        """The mean of each seat's own share, from 0 to 1."""
        return cls(Column(name=name, unit="share"), partial(_estimate, partial(estimates.rate, counted=False), observe))

    @classmethod
    def mean(cls, name: str, unit: Unit, observe: Observe) -> Self:
        return cls(Column(name=name, unit=unit), partial(_estimate, partial(estimates.mean, unit=unit), observe))

    @classmethod
    def total(cls, name: str, observe: Callable[[SeatRecord[Any]], int]) -> Self:
        """Its cell leads to the episodes that add to it."""

        def of(seats: Seats) -> Figure:
            added = [(seat.episode.head, count) for seat in seats if (count := observe(seat))]
            return estimates.total(sum(count for _, count in added), len(seats)).resting_on(head for head, _ in added)

        return cls(Column(name=name, unit="number"), of)

    def marking_estimates(self) -> "Measure":
        """For tokens or money: a cell gets a "~" if the usage of any of its seats was estimated."""

        def of(seats: Seats) -> Figure | None:
            found = self.of(seats)
            if found is None or not any(seat.spend.estimated for seat in seats):
                return found
            return found.model_copy(update={"estimated": True, "text": f"~{found.text}"})

        return Measure(self.column, of)


SCORE = Measure(Column(name="score", unit="score"), partial(_estimate, estimates.score, lambda seat: seat.score))


def part_named(name: str) -> Observe:
    """Observes one part of a seat's score."""
    return lambda seat: seat.parts.get(name)


def grouped(seats: Seats, **keys: Callable[[SeatRecord[Any]], str]) -> Groups:
    rows = group_by(seats, lambda seat: tuple(label(seat) for label in keys.values()))
    return Groups(tuple(keys), dict(sorted(rows.items())))


def by_entrant(seats: Seats) -> Groups:
    """A group for each entrant, or for each role and entrant where the roles differ."""
    if len({seat.role for seat in seats}) > 1 and not seats[0].episode.rounds:
        return grouped(seats, role=lambda seat: seat.role, entrant=lambda seat: seat.entrant)
    return grouped(seats, entrant=lambda seat: seat.entrant)


def tabulate(
    name: str, title: str, seats: Seats | Groups, measures: Sequence[Measure], note: str = "", axis: Axis | None = None
) -> Finding:
    """A finding with the id `name`. It has a row for each entrant, unless the seats come already grouped."""
    groups = seats if isinstance(seats, Groups) else by_entrant(seats)
    rows = [Row(labels=labels, cells=tuple(each.of(own) for each in measures)) for labels, own in groups.rows.items()]
    if any(cell and cell.estimated for row in rows for cell in row.cells):
        note = f"{note} {ESTIMATE_NOTE}".strip()
    columns = tuple(measure.column for measure in measures)
    return Finding(id=name, title=title, note=note, keys=groups.keys, columns=columns, rows=tuple(rows), axis=axis)
