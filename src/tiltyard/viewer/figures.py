"""The figures that a season's pages are made of. A place on a scale comes with the words that go beside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

# The query of the list of episodes that a mark opens: game, entrant, role, opponent, task or condition.
Selection = dict[str, str]


@dataclass(frozen=True)
class ChartAxis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]


def axis(
    title: str, values: Sequence[float], form: str = "{:g}", most: float = math.inf, *, whole: bool = False
) -> ChartAxis:
    """Round ticks that span the values."""
    low, high = min(values), max(values)
    rough = max(round(high - low, 9) / 6 or round(abs(high), 9) / 6 or 0.2, whole)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if first == last:
        first, last = (first - 1, last) if high >= most else (first, last + 1)
    ticks = [round(number * step, 12) for number in range(first, last + 1)]
    return ChartAxis(title, ticks[0], ticks[-1], [(tick, form.format(tick)) for tick in ticks])


@dataclass(frozen=True)
class RankedEntrant:
    """One row of a leaderboard. `score`, `low` and `high` are from 0 to 100, and `cells` follow `columns`."""

    rank: str
    name: str
    provisional: bool
    score: float
    low: float
    high: float
    text: str
    interval: str
    cells: list[str]
    opens: Selection


@dataclass(frozen=True)
class Ranking:
    title: str
    caption: str
    scale: ChartAxis
    columns: list[str]
    rows: list[RankedEntrant]
    kind: str = "ranking"


@dataclass(frozen=True)
class Point:
    """`low` and `high` bound `y`."""

    x: float
    y: float
    text: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]
    opens: Selection = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """A series of one point is a dot, and a longer one is a line."""

    title: str
    caption: str
    x: ChartAxis
    y: ChartAxis
    series: list[Series]
    kind: str = "chart"


@dataclass(frozen=True)
class Cell:
    """`shade` is from 0 to 1. A cell of a single `episode` opens its replay, and any other the list of them."""

    shade: float | None
    text: str
    detail: str
    opens: Selection
    episode: str | None


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]
    kind: str = "grid"


@dataclass(frozen=True)
class DeferredFigures:
    """Figures that take a while to work out, and come in a document of their own."""

    document: str
    kind: str = "later"


PageFigure = Ranking | Chart | Grid | DeferredFigures
