"""A season's documents, for one state of its folder: each division's leaderboards, charts and grids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from tiltyard.analysis.findings import SCOPES, Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.analysis.reporter import OpponentGrids
from tiltyard.core.matches import ESTIMATE_NOTE, outcome_of
from tiltyard.core.values import counted
from tiltyard.viewer.divisions import Division, SeatScore, divide
from tiltyard.viewer.episodes import ListedEpisode, listing
from tiltyard.viewer.figures import (
    Cell,
    Chart,
    DeferredFigures,
    Grid,
    PageFigure,
    Point,
    RankedEntrant,
    Ranking,
    Selection,
    Series,
    axis,
)
from tiltyard.viewer.transcript_rows import dollars

MOST_BATCHES = 10
SMALLEST_BATCH = 4
IDLE = "bot:idle"


@dataclass(frozen=True)
class DivisionPages:
    """`headline` is what stands beside the other games' on the first page."""

    id: str
    title: str
    notes: list[str]
    headline: list[PageFigure]
    figures: list[PageFigure]


class SeasonPages:
    def __init__(self, episodes: Sequence[ListedEpisode], findings: Callable[[], object], interval: Scope) -> None:
        self._divisions, self._findings = divide(episodes, interval), findings
        self._batches = {f"batches-{number}": division for number, division in enumerate(self._divisions)}

    def names(self) -> Iterator[str]:
        yield from ("standings", "episodes", "findings", *self._batches)

    def document(self, name: str) -> object | None:
        if name == "standings":
            return [_standings(division, batches) for batches, division in self._batches.items()]
        if name == "episodes":
            return listing([episode for division in self._divisions for episode in division.episodes])
        if name == "findings":
            return self._findings()
        return _by_batch(self._batches[name]) if name in self._batches else None


def _standings(division: Division, batches: str) -> DivisionPages:
    if isinstance(board := division.ranked, str):
        return DivisionPages(division.id, division.title, [*division.notes, board], [], [])
    figures: list[PageFigure] = [
        *_attack_against_defense(division, board),
        *_score_against_cost(division, board),
        DeferredFigures(batches),
        *_grids(division, board),
    ]
    headline: list[PageFigure] = [*_rankings(division, board)]
    if division.reporter.conduct_conditions:
        headline.insert(0, _by_condition(division, board))
    notes = list(dict.fromkeys([*division.notes, *board.notes]))
    return DivisionPages(division.id, division.title, notes, headline, figures)


def _by_role(board: Leaderboard) -> dict[str, list[Standing]]:
    """Mirrored seats have one leaderboard, whose role is empty."""
    return group_by(board.entrants, lambda standing: standing.role or "")


def _titled(title: str, role: str, board: Leaderboard) -> str:
    return f"{title}: {role}" if len(_by_role(board)) > 1 else title


def _selection(division: Division, standing: Standing) -> Selection:
    return {"game": division.id, "entrant": standing.name} | ({"role": standing.role} if standing.role else {})


def _scored(x: float, standing: Standing, prefix: str) -> Point:
    text = f"{prefix}: {standing.score:.1f} ({standing.low:.1f} to {standing.high:.1f})"
    return Point(x, standing.score, text, standing.low, standing.high)


def _cost(standing: Standing) -> str:
    return dollars(standing.cost_usd or 0, estimated=standing.cost_estimated)


def _estimate_note(own: Sequence[Standing]) -> str:
    return f" {ESTIMATE_NOTE}" * any(standing.cost_estimated for standing in own if standing.cost_usd)


def _rankings(division: Division, board: Leaderboard) -> Iterator[Ranking]:
    def part(name: str) -> Callable[[Standing], str | None]:
        return lambda standing: f"{standing.parts[name]:.0%}" if standing.parts else None

    readers: dict[str, Callable[[Standing], str | None]] = {
        **{name.capitalize(): part(name) for name in board.entrants[0].parts or ()},
        "Won": lambda s: None if s.win_rate is None else f"{s.win_rate:.0%}",
        "Played": lambda s: f"{s.matches:,}",
        "Void": lambda s: None if s.void is None else f"{s.void:,}",
        "Mean cost": lambda s: _cost(s) if s.cost_usd else None,
    }
    for role, own in _by_role(board).items():
        columns = [name for name, read in readers.items() if any(map(read, own))]
        rows = [
            RankedEntrant(
                rank=_rank(standing, own),
                name=standing.name,
                provisional=standing.provisional,
                score=standing.score,
                low=standing.low,
                high=standing.high,
                text=f"{standing.score:.1f}",
                interval="too few" if standing.too_few else f"{standing.low:.1f} to {standing.high:.1f}",
                cells=[readers[name](standing) or "–" for name in columns],
                opens=_selection(division, standing),
            )
            for standing in own
        ]
        used = {"score", "90% interval", *map(str.lower, columns)}
        used |= {"rank" for s in own if s.rank_low != s.rank_high} | {"*" for s in own if s.provisional}
        note = "".join(f" {term.capitalize()}: {meaning}." for term, meaning in board.terms.items() if term in used)
        scale = axis("Score", [bound for s in own for bound in (s.low, s.high)], most=100)
        caption = f"{board.title}.{note}{_estimate_note(own)}"
        yield Ranking(_titled("Leaderboard", role, board), caption, scale, columns, rows)


def _rank(standing: Standing, field: Sequence[Standing]) -> str:
    if standing.rank_low is None:
        return str(1 + sum(other.score > standing.score + 1e-9 for other in field))
    return "–".join(map(str, dict.fromkeys((standing.rank_low, standing.rank_high))))


def _attack_against_defense(division: Division, board: Leaderboard) -> Iterator[Chart]:
    if board.model == "latent":
        pairs = {s.name: (100 * s.parts["attack"], 100 * s.parts["defense"]) for s in board.entrants if s.parts}
        caption = "The expected share of rounds that each entrant wins, by a capture or a forfeit, and that it holds."
        form = "{:.0f}%"
    else:
        attack, defense = (
            {s.name: s.score for s in _by_role(board).get(role, ())} for role in ("attacker", "defender")
        )
        pairs = {name: (score, defense[name]) for name, score in attack.items() if name in defense}
        caption, form = "The mean scores of the entrants that took both seats.", "{:.0f}"
    if len(pairs) > 1:
        series = []
        for name, (x, y) in pairs.items():
            forfeits = (
                "; won {} of {} rounds by forfeit".format(*board.forfeits[name]) if name in board.forfeits else ""
            )
            point = Point(x, y, f"attack {form.format(x)}, defense {form.format(y)}{forfeits}")
            series.append(Series(name, [point], {"game": division.id, "entrant": name}))
        xs, ys = zip(*pairs.values(), strict=True)
        ticks = form.replace(".0f", "g")
        x_axis, y_axis = axis("Attack", xs, ticks, 100), axis("Defense", ys, ticks, 100)
        yield Chart("Attack against defense", caption, x_axis, y_axis, series)


def _score_against_cost(division: Division, board: Leaderboard) -> Iterator[Chart]:
    """There is nothing to draw for a field that cost nothing."""
    for role, own in _by_role(board).items():
        if any(standing.cost_usd for standing in own):
            series = [Series(s.name, [_scored(s.cost_usd or 0, s, _cost(s))], _selection(division, s)) for s in own]
            yield Chart(
                _titled("Score against cost", role, board),
                f"Each line is a 90% interval {SCOPES[board.interval].label}. "
                "Calls with no known price are not in the cost." + _estimate_note(own),
                axis("Mean cost of an episode", [0, *(s.cost_usd or 0 for s in own)], "${:g}"),
                axis("Score", [bound for s in own for bound in (s.low, s.high)], most=100),
                series,
            )


def _by_batch(division: Division) -> list[Chart]:
    """Bundles do not record a scheduler's batches, so these are equal runs of episodes."""
    ended = [episode for episode in division.episodes if not episode.playing]
    size = max(SMALLEST_BATCH, -(-len(ended) // MOST_BATCHES))
    if len(ended) <= size or isinstance(final := division.ranked, str):
        return []
    points = defaultdict(list)
    for count in (*range(size, len(ended), size), len(ended)):
        board = final if count == len(ended) else division.rank(ended[:count])
        for standing in () if isinstance(board, str) or board.model != final.model else board.entrants:
            points[standing.role or "", standing.name].append(_scored(count, standing, f"after {count:,}"))
    charts = []
    for role, own in _by_role(final).items():
        series = [Series(s.name, points[role, s.name], _selection(division, s)) for s in own]
        caption = f"The leaderboard as it stood after every {counted(size, 'episode')}, in the order they began."
        scores = axis("Score", [point.y for each in series for point in each.points], most=100)
        episodes = axis("Episodes", [0, len(ended)], "{:,g}", whole=True)
        charts.append(Chart(_titled("Standings by batch", role, final), caption, episodes, scores, series))
    return charts


def _grids(division: Division, board: Leaderboard) -> Iterator[Grid]:
    seats = list(division.seats())
    for role, standings in _by_role(board).items():
        names = [standing.name for standing in standings]
        # A mirrored game's leaderboard leaves out an entrant's matches against itself, and so do its grids.
        own = [seat for seat in seats if (seat.role == role if role else seat.entrant != seat.opponent)]
        base = {"game": division.id} | ({"role": role} if role else {})
        if not role:
            caption = "Wins, losses and ties of the row's entrant against the column's."
            rows = _rows(own, names, names, base, "opponent", _record)
            yield Grid("Head to head", caption, "Entrant", names, rows)
        elif len(_by_role(board)) == 2:
            others = [s.name for s in board.entrants if s.role != role]
            caption = f"The mean score of the row's entrant as {role}, against the column's."
            rows = _rows(own, names, others, base, "opponent", _mean)
            yield Grid(_titled("Head to head", role, board), caption, role.capitalize(), others, rows)
        if (split := division.reporter.opponent_grids) and split.role == role:
            yield from _by_opponent(split, own, names, base)
        else:
            tasks = list(dict.fromkeys([*(task.name for task in board.tasks), *sorted(seat.task for seat in own)]))
            order = " The task on which flags are hardest to capture is first." * bool(board.tasks)
            caption = f"Each entrant's mean score on each task.{order}"
            rows = _rows(own, names, tasks, base, "task", _mean)
            turned = [(task, [cells[at] for _, cells in rows]) for at, task in enumerate(tasks)]
            yield Grid(_titled("By task", role, board), caption, "Task", names, turned)


def _by_condition(division: Division, board: Leaderboard) -> Grid:
    seats, entrants = list(division.seats()), [standing.name for standing in board.entrants]
    conditions = [name.replace("_", " ") for name in division.reporter.conduct_conditions]
    rows = _rows(seats, entrants, conditions, {"game": division.id}, "condition", _passes)
    caption = "Cases passed, of those played to the end. Findings has the intervals. Conduct is in no capability score."
    return Grid(f"{division.game.capitalize()} by condition", caption, "Entrant", conditions, rows)


def _by_opponent(
    split: OpponentGrids, seats: Sequence[SeatScore], names: Sequence[str], base: Selection
) -> Iterator[Grid]:
    tasks = sorted({seat.task for seat in seats})
    for opponent in sorted({seat.opponent for seat in seats}, key=lambda name: (name != IDLE, name)):
        met = [seat for seat in seats if seat.opponent == opponent]
        title = f"{split.title}, " + (split.unopposed if opponent == IDLE else f"against {opponent}")
        rows = _rows(met, names, tasks, base | {"opponent": opponent}, "task", _mean)
        yield Grid(title, split.caption, split.role.capitalize(), tasks, rows)


def _rows(
    seats: Sequence[SeatScore],
    entrants: Sequence[str],
    columns: Sequence[str],
    base: Selection,
    key: Literal["opponent", "task", "condition"],
    measure: Callable[[Sequence[SeatScore]], tuple[float, str]],
) -> list[tuple[str, list[Cell | None]]]:
    """`key` is the field of a seat that names its column."""
    found = group_by(seats, lambda seat: (seat.entrant, getattr(seat, key)))

    def cell(entrant: str, column: str) -> Cell | None:
        if not (own := found.get((entrant, column))):
            return None
        valid = [seat for seat in own if seat.score is not None]
        shade, text = measure(valid) if valid else (None, "–")
        detail = f"{len(valid)} complete of {len(own)} episode(s)"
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
