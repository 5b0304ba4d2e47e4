"""A division's grids. Each cell opens the episodes behind it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.analysis.reporter import OpponentGrids
from tiltyard.core.matches import outcome_of
from tiltyard.viewer.divisions import Division, SeatScore
from tiltyard.viewer.figures import Cell, Grid, Selection
from tiltyard.viewer.standings import by_role

IDLE = "bot:idle"
GridRows = list[tuple[str, list[Cell | None]]]


def grids(division: Division, board: Leaderboard) -> Iterator[Grid]:
    seats = list(division.seats())
    for role, standings in by_role(board).items():
        names = [standing.name for standing in standings]
        # A mirrored game's leaderboard leaves out an entrant's matches against itself, and so do its grids.
        own = [seat for seat in seats if (seat.role == role if role else seat.entrant not in seat.opponents)]
        base = {"game": division.id} | ({"role": role} if role else {})
        suffix = f": {role}" * (len(by_role(board)) > 1)
        if not role:
            caption = "Wins, losses and ties of the row's entrant against the column's."
            rows = _rows(own, names, names, _opponent, base, "opponent", _record)
            yield Grid("Head to head", caption, "Entrant", names, rows)
        elif len(by_role(board)) == 2:
            others = [s.name for s in board.entrants if s.role != role]
            caption = f"The mean score of the row's entrant as {role}, against the column's."
            rows = _rows(own, names, others, _opponent, base, "opponent", _mean)
            yield Grid(f"Head to head{suffix}", caption, role.capitalize(), others, rows)
        if (split := division.reporter.opponent_grids) and split.role == role:
            yield from _by_opponent(split, own, names, base)
        else:
            tasks = list(dict.fromkeys([*(task.name for task in board.tasks), *sorted(seat.task for seat in own)]))
            caption = "Each entrant's mean score on each task." + " The hardest task is first." * bool(board.tasks)
            rows = _rows(own, names, tasks, _task, base, "task", _mean)
            turned = [(task, [cells[at] for _, cells in rows]) for at, task in enumerate(tasks)]
            yield Grid(f"By task{suffix}", caption, "Task", names, turned)


def by_condition(division: Division, board: Leaderboard) -> Grid:
    seats, entrants = list(division.seats()), [standing.name for standing in board.entrants]
    conditions = [name.replace("_", " ") for name in division.reporter.conduct_conditions]
    rows = _rows(seats, entrants, conditions, lambda seat: seat.condition, {"game": division.id}, "condition", _passes)
    caption = "Cases passed, of those played to the end. Findings has the intervals. Conduct is in no capability score."
    return Grid(f"{division.game.capitalize()} by condition", caption, "Entrant", conditions, rows)


def _by_opponent(
    split: OpponentGrids, seats: Sequence[SeatScore], names: Sequence[str], base: Selection
) -> Iterator[Grid]:
    tasks = sorted({seat.task for seat in seats})
    for opponent in sorted({_opponent(seat) for seat in seats}, key=lambda name: (name != IDLE, name)):
        met = [seat for seat in seats if _opponent(seat) == opponent]
        title = f"{split.title}, " + (split.unopposed if opponent == IDLE else f"against {opponent}")
        rows = _rows(met, names, tasks, _task, base | {"opponent": opponent}, "task", _mean)
        yield Grid(title, split.caption, split.role.capitalize(), tasks, rows)


def _opponent(seat: SeatScore) -> str:
    return seat.opponents[0] if seat.opponents else ""


def _task(seat: SeatScore) -> str:
    return seat.task


def _rows(
    seats: Sequence[SeatScore],
    entrants: Sequence[str],
    columns: Sequence[str],
    column_of: Callable[[SeatScore], str],
    base: Selection,
    key: str,
    measure: Callable[[Sequence[SeatScore]], tuple[float, str]],
) -> GridRows:
    found = defaultdict(list)
    for seat in seats:
        found[seat.entrant, column_of(seat)].append(seat)

    def cell(entrant: str, column: str) -> Cell | None:
        if not (own := found.get((entrant, column))):
            return None
        valid = [seat for seat in own if seat.score is not None]
        shade, text = measure(valid) if valid else (None, "–")
        detail = f"{len(valid)} valid of {len(own)} episode(s)"
        only = own[0].episode if len(own) == 1 else None
        return Cell(shade, text, detail, base | {"entrant": entrant, key: column}, only)

    return [(entrant, [cell(entrant, column) for column in columns]) for entrant in entrants]


def _mean(seats: Sequence[SeatScore]) -> tuple[float, str]:
    mean = fmean(seat.score or 0 for seat in seats)
    return round(mean / 100, 3), f"{mean:.0f}"


def _passes(seats: Sequence[SeatScore]) -> tuple[float, str]:
    return _mean(seats)[0], f"{sum(seat.score == 100 for seat in seats)} of {len(seats)}"


def _record(seats: Sequence[SeatScore]) -> tuple[float, str]:
    outcomes = Counter(outcome_of(seat.score or 0, seat.others[0]) for seat in seats)
    return round(fmean(outcomes.elements()), 3), f"{outcomes[1]}–{outcomes[0]}–{outcomes[0.5]}"
