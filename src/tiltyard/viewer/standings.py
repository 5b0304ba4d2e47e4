"""A division's leaderboards, and the charts that are drawn from them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.core.matches import ESTIMATE_NOTE
from tiltyard.core.values import counted
from tiltyard.viewer.divisions import Division
from tiltyard.viewer.figures import Chart, Point, RankedEntrant, Ranking, Selection, Series, axis
from tiltyard.viewer.transcript_rows import dollars

MOST_BATCHES = 10
SMALLEST_BATCH = 4


def by_role(board: Leaderboard) -> dict[str, list[Standing]]:
    """Mirrored seats have one leaderboard, whose role is empty."""
    roles = defaultdict(list)
    for standing in board.entrants:
        roles[standing.role or ""].append(standing)
    return roles


def _titled(title: str, role: str, board: Leaderboard) -> str:
    return f"{title}: {role}" if len(by_role(board)) > 1 else title


def _selection(division: Division, standing: Standing) -> Selection:
    return {"game": division.id, "entrant": standing.name} | ({"role": standing.role} if standing.role else {})


def _scored(x: float, standing: Standing, prefix: str) -> Point:
    text = f"{prefix}: {standing.score:.1f} ({standing.low:.1f} to {standing.high:.1f})"
    return Point(x, standing.score, text, standing.low, standing.high)


def _cost(standing: Standing) -> str:
    return dollars(standing.cost_usd or 0, estimated=standing.cost_estimated)


def _estimate_note(own: Sequence[Standing]) -> str:
    return f" {ESTIMATE_NOTE}" * any(standing.cost_estimated for standing in own if standing.cost_usd)


def rankings(division: Division, board: Leaderboard) -> Iterator[Ranking]:
    def part(name: str) -> Callable[[Standing], str | None]:
        return lambda standing: f"{standing.parts[name]:.0%}" if standing.parts else None

    readers: dict[str, Callable[[Standing], str | None]] = {
        **{name.capitalize(): part(name) for name in board.entrants[0].parts or ()},
        "Won": lambda s: None if s.win_rate is None else f"{s.win_rate:.0%}",
        "Valid": lambda s: f"{s.matches:,}",
        "Void": lambda s: None if s.void is None else f"{s.void:,}",
        "Mean cost": lambda s: _cost(s) if s.cost_usd else None,
    }
    for role, own in by_role(board).items():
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
                interval=f"{standing.low:.1f} to {standing.high:.1f}",
                cells=[readers[name](standing) or "–" for name in columns],
                opens=_selection(division, standing),
            )
            for standing in own
        ]
        note = f" * Provisional: fewer than {board.provisional_below}." * any(standing.provisional for standing in own)
        scale = axis("Score", [bound for s in own for bound in (s.low, s.high)], most=100)
        yield Ranking(
            _titled("Leaderboard", role, board), f"{board.title}.{note}{_estimate_note(own)}", scale, columns, rows
        )


def _rank(standing: Standing, field: Sequence[Standing]) -> str:
    if standing.rank_low is None:
        return str(1 + sum(other.score > standing.score + 1e-9 for other in field))
    return "–".join(map(str, dict.fromkeys((standing.rank_low, standing.rank_high))))


def attack_against_defense(division: Division, board: Leaderboard) -> Iterator[Chart]:
    if board.model == "latent":
        pairs = {s.name: (100 * s.parts["attack"], 100 * s.parts["defense"]) for s in board.entrants if s.parts}
        caption, form = "The expected share of rounds in which each entrant captures, and in which it holds.", "{:.0f}%"
    else:
        attack, defense = ({s.name: s.score for s in by_role(board).get(role, ())} for role in ("attacker", "defender"))
        pairs = {name: (score, defense[name]) for name, score in attack.items() if name in defense}
        caption, form = "The mean scores of the entrants that took both seats.", "{:.0f}"
    if len(pairs) > 1:
        series = [
            Series(
                name,
                [Point(x, y, f"attack {form.format(x)}, defense {form.format(y)}")],
                {"game": division.id, "entrant": name},
            )
            for name, (x, y) in pairs.items()
        ]
        xs, ys = zip(*pairs.values(), strict=True)
        ticks = form.replace(".0f", "g")
        x_axis, y_axis = axis("Attack", xs, ticks, 100), axis("Defense", ys, ticks, 100)
        yield Chart("Attack against defense", caption, x_axis, y_axis, series)


def score_against_cost(division: Division, board: Leaderboard) -> Iterator[Chart]:
    """There is nothing to draw for a field that cost nothing."""
    for role, own in by_role(board).items():
        if any(standing.cost_usd for standing in own):
            series = [Series(s.name, [_scored(s.cost_usd or 0, s, _cost(s))], _selection(division, s)) for s in own]
            yield Chart(
                _titled("Score against cost", role, board),
                "Each line is a 90% interval. Calls with no known price are not in the cost." + _estimate_note(own),
                axis("Mean cost of an episode", [0, *(s.cost_usd or 0 for s in own)], "${:g}"),
                axis("Score", [bound for s in own for bound in (s.low, s.high)], most=100),
                series,
            )


def by_batch(division: Division) -> list[Chart]:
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
    for role, own in by_role(final).items():
        series = [Series(s.name, points[role, s.name], _selection(division, s)) for s in own]
        caption = f"The leaderboard as it stood after every {counted(size, 'episode')}, in the order they began."
        scores = axis("Score", [point.y for each in series for point in each.points], most=100)
        episodes = axis("Episodes", [0, len(ended)], "{:,g}", whole=True)
        charts.append(Chart(_titled("Standings by batch", role, final), caption, episodes, scores, series))
    return charts
