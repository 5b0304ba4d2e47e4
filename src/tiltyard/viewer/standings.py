"""The figures that come from a division's ranking: its leaderboards, and the charts of their scores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from tiltyard.analysis.findings import SCOPES
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.core.matches import ESTIMATE_NOTE
from tiltyard.core.season import sweep_words, swept_word
from tiltyard.core.values import counted
from tiltyard.results.pooling import by_sweep
from tiltyard.viewer.divisions import Division, by_role, titled
from tiltyard.viewer.figure_files import NamedFigure
from tiltyard.viewer.figures import Chart, ChartAxis, Point, RankedEntrant, Ranking, Selection, Series, TableValue
from tiltyard.viewer.grids import by_condition, grids
from tiltyard.viewer.transcript_rows import dollars

MOST_BATCHES = 10
SMALLEST_BATCH = 4


def headline(division: Division) -> Iterator[NamedFigure]:
    if isinstance(board := division.ranked, str):
        return
    if division.reporter.conduct_conditions:
        yield NamedFigure(division.title, by_condition(division, board))
    yield from (NamedFigure(division.title, each) for each in _rankings(division, board))


def details(division: Division) -> Iterator[NamedFigure]:
    if not isinstance(board := division.ranked, str):
        for figures in (_attack_against_defense, _score_against_cost, grids):
            yield from (NamedFigure(division.title, each) for each in figures(division, board))


def _selection(division: Division, standing: Standing, status: str = "counted") -> Selection:
    query = {"game": division.id, "entrant": standing.name, "role": standing.role, "status": status}
    return {key: value for key, value in query.items() if value}


def _score_axis(board: Leaderboard) -> ChartAxis:
    return ChartAxis("Expected score" if board.model == "latent" else "Mean score", "score")


def _bounds(standing: Standing) -> tuple[float | None, float | None]:
    return (None, None) if standing.too_few else (standing.low, standing.high)


def _interval(standing: Standing) -> str:
    return "too few" if standing.too_few else f"{standing.low:.1f} to {standing.high:.1f}"


def _scored(x: float, standing: Standing, prefix: str, opens: Selection, *, estimated: bool = False) -> Point:
    text = f"{prefix}: {standing.score:.1f} ({_interval(standing)})"
    return Point(x, standing.score, text, opens, *_bounds(standing), estimated=estimated)


def _cost(standing: Standing) -> str:
    return dollars(standing.cost_usd or 0, estimated=standing.cost_estimated)


def _estimate_note(own: Sequence[Standing]) -> str:
    return f" {ESTIMATE_NOTE}" * any(standing.cost_estimated for standing in own if standing.cost_usd)


def _rankings(division: Division, board: Leaderboard) -> Iterator[Ranking]:
    def part(name: str) -> Callable[[Standing], TableValue | None]:
        return lambda s: TableValue(f"{s.parts[name]:.0%}", s.parts[name]) if s.parts else None

    readers: dict[str, Callable[[Standing], TableValue | None]] = {
        **{name.capitalize(): part(name) for name in board.entrants[0].parts or ()},
        "Won": lambda s: None if s.win_rate is None else TableValue(f"{s.win_rate:.0%}", s.win_rate),
        "Played": lambda s: TableValue(f"{s.matches:,}", s.matches),
        "Void": lambda s: None if s.void is None else TableValue(f"{s.void:,}", s.void),
        "Mean cost": lambda s: TableValue(_cost(s), s.cost_usd) if s.cost_usd else None,
    }
    for role, own in by_role(board).items():
        columns = [name for name, read in readers.items() if any(map(read, own))]
        rows = []
        for each in own:
            played, void = _selection(division, each), _selection(division, each, "void") if each.void else None
            rows.append(
                RankedEntrant(
                    _rank(each, own),
                    each.name,
                    each.provisional,
                    each.score,
                    *_bounds(each),
                    text=f"{each.score:.1f}",
                    interval=_interval(each),
                    cells=[readers[name](each) for name in columns],
                    opens=_selection(division, each, ""),
                    counted=played,
                    behind=[void if name == "Void" else played for name in columns],
                )
            )
        used = {"score", "90% interval", *map(str.lower, columns), *("*" for s in own if s.provisional)}
        terms = [(term.capitalize(), meaning) for term, meaning in board.terms.items() if term in used]
        if any(each.rank_low != each.rank_high for each in own):
            terms.insert(0, ("Rank", "the places that the entrant could hold, given how unsure the scores are"))
        if any(each.too_few for each in own):
            terms.append(("Too few", f"there are too few {SCOPES[board.interval].unit}s for an interval"))
        title, caption = titled("Leaderboard", role, board), f"{board.title}.{_estimate_note(own)}"
        yield Ranking(title, caption, _score_axis(board).title, SCOPES[board.interval].label, columns, rows, terms)


def _rank(standing: Standing, field: Sequence[Standing]) -> str:
    if standing.rank_low is None or standing.rank_high is None:
        return str(1 + sum(other.score > standing.score + 1e-9 for other in field))
    between = " or " if standing.rank_high - standing.rank_low == 1 else " to "
    return between.join(map(str, dict.fromkeys((standing.rank_low, standing.rank_high))))


def _attack_against_defense(division: Division, board: Leaderboard) -> Iterator[Chart]:
    if board.model == "latent":
        yield _captures_against_defense(division, board)
        return
    attack, defense = ({s.name: s.score for s in by_role(board).get(role, ())} for role in ("attacker", "defender"))
    series = []
    for name in (name for name in attack if name in defense):
        text, opens = f"attack {attack[name]:.1f}, defense {defense[name]:.1f}", {"game": division.id, "entrant": name}
        series.append(Series(name, [Point(attack[name], defense[name], text, opens | {"status": "counted"})]))
    if len(series) > 1:
        axes = ChartAxis("Mean score as attacker", "score"), ChartAxis("Mean score as defender", "score")
        yield Chart("Attack against defense", "The mean scores of the entrants that took both seats.", *axes, series)


def _captures_against_defense(division: Division, board: Leaderboard) -> Chart:
    """The model knows only whether an attack won its round, so its figure is split as the rounds that were won are."""
    won, series = Counter[str](), []
    for seat in division.seats():
        won[seat.entrant] += seat.rounds_won if seat.score is not None and seat.entrant != seat.opponent else 0
    for each in board.entrants:
        attack, defense = ((each.parts or {})[part] for part in ("attack", "defense"))
        forfeits, rounds = board.forfeits.get(each.name, (0, 0))
        captures = attack * (1 - forfeits / max(won[each.name], forfeits, 1))
        text = f"captures {captures:.0%}, defense {defense:.0%}"
        text += f"; attack {attack:.0%} with forfeits, by which it won {forfeits} of {rounds} rounds" * bool(forfeits)
        point = Point(captures, defense, text, _selection(division, each), further=attack if forfeits else None)
        series.append(Series(each.name, [point]))
    caption = "The expected share of rounds in which each entrant captures a flag, and in which it holds its own."
    if board.forfeits:
        caption += (
            " A forfeit is no capture. The leaderboard's attack counts both, and is split here as the rounds that the"
            " entrant won were."
        )
    axes = ChartAxis("Attack: rounds with a capture", "share"), ChartAxis("Defense: rounds held", "share")
    further = "Attack with rounds won by forfeit" * bool(board.forfeits)
    return Chart("Attack against defense", caption, *axes, series, further=further)


def _score_against_cost(division: Division, board: Leaderboard) -> Iterator[Chart]:
    """There is nothing to draw for a field that cost nothing."""
    for role, own in by_role(board).items():
        if any(standing.cost_usd for standing in own):
            series = [
                Series(
                    s.name, [_scored(s.cost_usd or 0, s, _cost(s), _selection(division, s), estimated=s.cost_estimated)]
                )
                for s in own
            ]
            yield Chart(
                titled("Score against cost", role, board),
                f"Calls with no known price are not in the cost.{_estimate_note(own)}",
                ChartAxis("Mean cost of an episode", "usd"),
                _score_axis(board),
                series,
                SCOPES[board.interval].label,
            )


def by_batch(division: Division) -> Iterator[NamedFigure]:
    """Bundles do not record a scheduler's batches, so these are equal runs of episodes."""
    ended = [episode for episode in division.episodes if not episode.playing]
    size = max(SMALLEST_BATCH, -(-len(ended) // MOST_BATCHES))
    if len(ended) <= size or isinstance(final := division.ranked, str):
        return
    points, counts = defaultdict(list), (*range(size, len(ended), size), len(ended))
    for count in counts:
        board = final if count == len(ended) else division.rank(ended[:count])
        for each in () if isinstance(board, str) or board.model != final.model else board.entrants:
            opens = _selection(division, each) | {"first": str(count)}
            points[each.role or "", each.name].append(_scored(count, each, f"after {count:,}", opens))
    caption = f"The leaderboard as it stood after every {counted(size, 'episode')}, in the order they began."
    axes = ChartAxis("Episodes", "number", [(count, str(count)) for count in counts]), _score_axis(final)
    for role, own in by_role(final).items():
        title, series = titled("Standings by batch", role, final), [Series(s.name, points[role, s.name]) for s in own]
        yield NamedFigure(
            division.title, Chart(title, caption, *axes, series, SCOPES[final.interval].label, joined=True)
        )


def by_swept_value(divisions: Sequence[Division]) -> Iterator[NamedFigure]:
    """For each game, swept key and role, the leaderboards' scores side by side."""
    ranked = [(each, each.ranked) for each in divisions if not isinstance(each.ranked, str)]
    for own in group_by(ranked, lambda pair: pair[0].episodes[0].summary.game_version).values():
        for key in sorted({key for division, _ in own for key in division.sweep}):
            yield from _swept(key, [pair for pair in own if key in pair[0].sweep])


def _swept(key: str, ranked: Sequence[tuple[Division, Leaderboard]]) -> Iterator[NamedFigure]:
    groups = by_sweep(ranked, lambda pair: {key: pair[0].sweep[key]})
    ticks = [(float(at), swept_word(sweep[key])) for at, (sweep, _) in enumerate(groups)]
    points: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for (x, value), (_, own) in zip(ticks, groups, strict=True):
        for division, board in own:
            rest = sweep_words({other: each for other, each in division.sweep.items() if other != key})
            for each in board.entrants:
                point = _scored(x, each, f"{key}={value}", _selection(division, each))
                points[each.role or ""][", ".join(filter(None, [each.name, rest]))].append(point)
    (first, board), caption = ranked[0], "Each value has a leaderboard of its own. These are their scores."
    axes, about = (ChartAxis(key, "number", ticks), _score_axis(board)), first.game.capitalize()
    for role, named in points.items() if len(ticks) > 1 else ():
        title, series = titled(f"Score by {key}", role, board), [Series(*each) for each in named.items()]
        yield NamedFigure(about, Chart(title, caption, *axes, series, SCOPES[board.interval].label, joined=True))
