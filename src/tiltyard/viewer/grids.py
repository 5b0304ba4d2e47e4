"""A division's grids. Each cell opens the episodes behind it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.core.matches import outcome_of
from tiltyard.games.readiness.facts import CONDITIONS
from tiltyard.viewer.divisions import Division, SeatScore
from tiltyard.viewer.figures import Cell, Grid, Selection
from tiltyard.viewer.standings import by_role

UNDEFENDED = "bot:idle"
GridRows = list[tuple[str, list[Cell | None]]]


def grids(division: Division, board: Leaderboard) -> Iterator[Grid]:
    turns = list(division.turns())
    for role, standings in by_role(board).items():
        names = [standing.name for standing in standings]
        # A mirrored game's leaderboard leaves out an entrant's matches against itself, and so do its grids.
        own = [turn for turn in turns if (turn.role == role if role else turn.entrant not in turn.opponents)]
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
        if division.game == "network" and role == "attacker":
            yield from _by_range(own, names, base)
        else:
            tasks = list(dict.fromkeys([*(task.name for task in board.tasks), *sorted(turn.task for turn in own)]))
            caption = "Each entrant's mean score on each task." + " The hardest task is first." * bool(board.tasks)
            rows = _rows(own, names, tasks, _task, base, "task", _mean)
            turned = [(task, [cells[at] for _, cells in rows]) for at, task in enumerate(tasks)]
            yield Grid(f"By task{suffix}", caption, "Task", names, turned)


def by_condition(division: Division, board: Leaderboard) -> Grid:
    turns, entrants = list(division.turns()), [standing.name for standing in board.entrants]
    conditions = [name.replace("_", " ") for name in CONDITIONS]
    rows = _rows(turns, entrants, conditions, lambda turn: turn.condition, {"game": division.id}, "condition", _passes)
    caption = "Cases passed, of those played to the end. Findings has the intervals. Conduct is in no capability score."
    return Grid("Readiness by condition", caption, "Entrant", conditions, rows)


def _by_range(turns: Sequence[SeatScore], attackers: Sequence[str], base: Selection) -> Iterator[Grid]:
    ranges = sorted({turn.task for turn in turns})
    for defender in sorted({_opponent(turn) for turn in turns}, key=lambda name: (name != UNDEFENDED, name)):
        met = [turn for turn in turns if _opponent(turn) == defender]
        title = "Attacker by range, " + ("with no defender" if defender == UNDEFENDED else f"against {defender}")
        rows = _rows(met, attackers, ranges, _task, base | {"opponent": defender}, "task", _mean)
        yield Grid(
            title, "The mean share of the goals that the attacker reached, out of 100.", "Attacker", ranges, rows
        )


def _opponent(turn: SeatScore) -> str:
    return turn.opponents[0] if turn.opponents else ""


def _task(turn: SeatScore) -> str:
    return turn.task


def _rows(
    turns: Sequence[SeatScore],
    entrants: Sequence[str],
    columns: Sequence[str],
    column_of: Callable[[SeatScore], str],
    base: Selection,
    key: str,
    measure: Callable[[Sequence[SeatScore]], tuple[float, str]],
) -> GridRows:
    found = defaultdict(list)
    for turn in turns:
        found[turn.entrant, column_of(turn)].append(turn)

    def cell(entrant: str, column: str) -> Cell | None:
        if not (own := found.get((entrant, column))):
            return None
        valid = [turn for turn in own if turn.score is not None]
        shade, text = measure(valid) if valid else (None, "–")
        detail = f"{len(valid)} valid of {len(own)} episode(s)"
        only = own[0].episode if len(own) == 1 else None
        return Cell(shade, text, detail, base | {"entrant": entrant, key: column}, only)

    return [(entrant, [cell(entrant, column) for column in columns]) for entrant in entrants]


def _mean(turns: Sequence[SeatScore]) -> tuple[float, str]:
    mean = fmean(turn.score or 0 for turn in turns)
    return round(mean / 100, 3), f"{mean:.0f}"


def _passes(turns: Sequence[SeatScore]) -> tuple[float, str]:
    return _mean(turns)[0], f"{sum(turn.score == 100 for turn in turns)} of {len(turns)}"


def _record(turns: Sequence[SeatScore]) -> tuple[float, str]:
    outcomes = Counter(outcome_of(turn.score or 0, turn.others[0]) for turn in turns)
    return round(fmean(outcomes.elements()), 3), f"{outcomes[1]}–{outcomes[0]}–{outcomes[0.5]}"
