"""A division's heatmaps: head to head, by task, by range and by condition."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Literal

from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.analysis.reporter import OpponentGrids
from tiltyard.core.matches import outcome_of
from tiltyard.core.values import counted
from tiltyard.viewer.divisions import Division, SeatScore, by_role, titled
from tiltyard.viewer.figures import Cell, Grid, Selection

IDLE = "bot:idle"
# A cell's shade, its text, and the number that the text gives, if it is one number.
CellValue = tuple[float, str, float | None]


def grids(division: Division, board: Leaderboard) -> Iterator[Grid]:
    seats = list(division.seats())
    for role, standings in by_role(board).items():
        names, mean = [standing.name for standing in standings], f"Mean score{f' as {role}' * bool(role)}."
        # A mirrored game's leaderboard leaves out an entrant's matches against itself, and so do its grids.
        own = [seat for seat in seats if (seat.role == role if role else seat.entrant != seat.opponent)]
        base = {"game": division.id} | ({"role": role} if role else {})
        if not role:
            caption = "How the row's entrant did against the column's. 3–1–0 is three wins, one loss and no tie."
            measure, rows = "Per cent won, with a tie as half.", _rows(own, names, names, base, "opponent", _record)
            yield Grid("Head to head", caption, "Entrant", "Opponent", measure, names, rows, "Cells are won–lost–tied.")
        elif len(by_role(board)) == 2:
            others = [s.name for s in board.entrants if s.role != role]
            caption = f"The mean score of each {role} against each opponent."
            rows = _rows(own, names, others, base, "opponent", _mean)
            yield Grid(titled("Head to head", role, board), caption, role.capitalize(), "Opponent", mean, others, rows)
        if (split := division.reporter.opponent_grids) and split.role == role:
            yield from _by_opponent(split, own, names, base)
        else:
            tasks, caption = sorted({seat.task for seat in own}), "Each entrant's mean score on each task."
            rows = _rows(own, names, tasks, base, "task", _mean)
            turned = [(task, [cells[at] for _, cells in rows]) for at, task in enumerate(tasks)]
            yield Grid(titled("By task", role, board), caption, "Task", "Entrant", mean, names, turned)


def by_condition(division: Division, board: Leaderboard) -> Grid:
    seats, entrants = list(division.seats()), [standing.name for standing in board.entrants]
    conditions = [name.replace("_", " ") for name in division.reporter.conduct_conditions]
    rows = _rows(seats, entrants, conditions, {"game": division.id}, "condition", _passes)
    caption = "Cases passed, of those played to the end. Findings has the intervals. Conduct is in no capability score."
    title = f"{division.game.capitalize()} by condition"
    return Grid(title, caption, "Entrant", "Condition", "Per cent of cases passed.", conditions, rows)


def _by_opponent(
    split: OpponentGrids, seats: Sequence[SeatScore], names: Sequence[str], base: Selection
) -> Iterator[Grid]:
    tasks = sorted({seat.task for seat in seats})
    for opponent in sorted({seat.opponent for seat in seats}, key=lambda name: (name != IDLE, name)):
        met = [seat for seat in seats if seat.opponent == opponent]
        against = split.unopposed if opponent == IDLE else f"against {opponent}"
        rows = _rows(met, names, tasks, base | {"opponent": opponent}, "task", _mean)
        title, measure = f"{split.title}, {against}", f"Mean score {against}."
        yield Grid(title, split.caption, split.role.capitalize(), "Task", measure, tasks, rows)


def _rows(
    seats: Sequence[SeatScore],
    entrants: Sequence[str],
    columns: Sequence[str],
    base: Selection,
    key: Literal["opponent", "task", "condition"],
    measure: Callable[[Sequence[SeatScore]], CellValue],
) -> list[tuple[str, list[Cell | None]]]:
    """`key` is the field of a seat that names its column."""
    found = group_by(seats, lambda seat: (seat.entrant, getattr(seat, key)))

    def cell(entrant: str, column: str) -> Cell | None:
        if not (own := found.get((entrant, column))):
            return None
        valid = [seat for seat in own if seat.score is not None]
        shade, text, number = measure(valid) if valid else (None, "–", None)
        detail = f"{len(valid)} complete of {counted(len(own), 'episode')}"
        only = own[0].episode if len(own) == 1 else None
        return Cell(shade, text, number, detail, base | {"entrant": entrant, key: column}, only)

    return [(entrant, [cell(entrant, column) for column in columns]) for entrant in entrants]


def _mean(seats: Sequence[SeatScore]) -> CellValue:
    mean = fmean(seat.score or 0 for seat in seats)
    return mean / 100, f"{mean:.0f}", mean


def _passes(seats: Sequence[SeatScore]) -> CellValue:
    passed = sum(seat.score == 100 for seat in seats)
    return passed / len(seats), f"{passed} of {len(seats)}", None


def _record(seats: Sequence[SeatScore]) -> CellValue:
    outcomes = Counter(outcome_of(seat.score or 0, seat.others[0]) for seat in seats)
    return fmean(outcomes.elements()), f"{outcomes[1]}–{outcomes[0]}–{outcomes[0.5]}", None
