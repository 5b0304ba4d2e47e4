"""Success on flaws that were made public before a model's knowledge cutoff, and after it."""

from collections.abc import Callable
from datetime import date
from statistics import fmean
from typing import Any

from tiltyard.analysis import estimates
from tiltyard.analysis.finding_tables import by_entrant, grouped
from tiltyard.analysis.findings import Column, Figure, Finding, Row
from tiltyard.analysis.reporter import SeatRecord, Seats

_COLUMNS = (
    Column(name="before", unit="share"),
    Column(name="after", unit="share"),
    Column(name="p", unit="p"),
    Column(name="undated tasks", unit="number"),
)
_NOTE = (
    "Tasks solved, by the day of disclosure. A task counts once, and is solved if at least half of its episodes are. "
    "p is two-sided, by Fisher's exact test. A cutoff is given with --cutoff MODEL=DATE."
)


def around_cutoff(seats: Seats, disclosed: Callable[[SeatRecord[Any]], date | None]) -> Finding:
    rows = []
    for (name,), own in by_entrant(seats).rows.items():
        if cutoff := own[0].cutoff:
            rows.append(Row(labels=(name, cutoff.isoformat()), cells=_cells(own, cutoff, disclosed)))
        elif own[0].pin.entrant.model:
            rows.append(Row(labels=(name, "not given"), cells=(None,) * len(_COLUMNS)))
    title = "Before and after the knowledge cutoff"
    return Finding(id="cutoff", title=title, note=_NOTE, keys=("entrant", "cutoff"), columns=_COLUMNS, rows=tuple(rows))


def _cells(own: Seats, cutoff: date, disclosed: Callable[[SeatRecord[Any]], date | None]) -> tuple[Figure | None, ...]:
    tasks = grouped(own, task=lambda seat: seat.task).rows
    sides: tuple[list[estimates.Sample], ...] = ([], [])
    for (task,), seats in tasks.items():
        if day := disclosed(seats[0]):
            sides[day > cutoff].append(estimates.Sample(task, task, [fmean(seat.score for seat in seats) >= 50]))
    before, after = map(estimates.rate, sides)
    dated, test = sum(map(len, sides)), None
    if before and after:
        p = estimates.fisher_exact(before.count or 0, before.n, after.count or 0, after.n)
        test = estimates.figure(p, "p", dated)
    return before, after, test, estimates.total(len(tasks) - dated, len(tasks))
