"""The definition of each kind of figure. The page and every file are made from these, and from nothing else."""

from dataclasses import dataclass, field

from tiltyard.analysis.estimates import shown
from tiltyard.analysis.findings import Unit

# The query of the list of episodes that a mark opens, such as its game, entrant, role, opponent and task.
Selection = dict[str, str]
# A chart with more rows than this is taller than a page.
MOST_DRAWN = 60


@dataclass(frozen=True)
class TableValue:
    """`text` is for reading. The numbers, where there are any, are for a spreadsheet."""

    text: str
    number: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None


@dataclass(frozen=True)
class FigureTable:
    """Each row has a label for each key and a value for each column. `interval` says what their bounds mean."""

    title: str
    caption: str
    keys: list[str]
    columns: list[str]
    rows: list[tuple[list[str], list[TableValue | None]]]
    interval: str = ""

    def table(self) -> "FigureTable":
        return self


@dataclass(frozen=True)
class RankedEntrant:
    """One row of a leaderboard. `score` is from 0 to 100, and `cells` follow `columns`.

    `opens` selects all of the entrant's episodes, `counted` those behind its score, and `behind` those of each cell.
    """

    rank: str
    name: str
    provisional: bool
    score: float
    low: float | None
    high: float | None
    text: str
    interval: str
    cells: list[TableValue | None]
    opens: Selection
    counted: Selection
    behind: list[Selection | None]


@dataclass(frozen=True)
class Ranking:
    """`terms` explains each heading."""

    title: str
    caption: str
    measure: str
    interval: str
    columns: list[str]
    rows: list[RankedEntrant]
    terms: list[tuple[str, str]]
    kind: str = "ranking"

    def table(self) -> FigureTable:
        rows: list[tuple[list[str], list[TableValue | None]]] = []
        for row in self.rows:
            text = f"{row.text}{'*' * row.provisional} [{row.interval}]"
            rows.append(
                ([row.name], [TableValue(row.rank), TableValue(text, row.score, row.low, row.high), *row.cells])
            )
        caption = " ".join([self.caption, *(f"{term}: {meaning}." for term, meaning in self.terms)])
        return FigureTable(self.title, caption, ["Entrant"], ["Rank", "Score", *self.columns], rows, self.interval)


@dataclass(frozen=True)
class ChartAxis:
    """`ticks` names the places that points can have, if there are only a few."""

    title: str
    unit: Unit
    ticks: list[tuple[float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Point:
    """`low` and `high` bound `y`. `further` is a second value of `x`, and `estimated` is said of `x`."""

    x: float
    y: float
    text: str
    opens: Selection
    low: float | None = None
    high: float | None = None
    further: float | None = None
    estimated: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]


@dataclass(frozen=True)
class Chart:
    """Each series is a line if they are `joined`, and otherwise one dot. `further` names the points' second `x`."""

    title: str
    caption: str
    x: ChartAxis
    y: ChartAxis
    series: list[Series]
    interval: str = ""
    joined: bool = False
    further: str = ""
    kind: str = "chart"

    def table(self) -> FigureTable:
        def values(point: Point) -> list[TableValue | None]:
            tick, further = dict(self.x.ticks).get(point.x), point.x if point.further is None else point.further
            bounds = [shown(end, self.y.unit) for end in (point.low, point.high) if end is not None]
            up = shown(point.y, self.y.unit) + f" [{' to '.join(bounds)}]" * bool(bounds)
            across = TableValue("~" * point.estimated + shown(point.x, self.x.unit), point.x)
            return [
                across if tick is None else TableValue(tick),
                *([TableValue(shown(further, self.x.unit), further)] if self.further else []),
                TableValue(up, point.y, point.low, point.high),
            ]

        rows = [([series.name], values(point)) for series in self.series for point in series.points]
        columns = [self.x.title, *([self.further] if self.further else []), self.y.title]
        return FigureTable(self.title, self.caption, ["Entrant"], columns, rows, self.interval)


@dataclass(frozen=True)
class Cell:
    """`shade` is from 0 to 1. A cell of a single `episode` opens its replay, and any other the list of them."""

    shade: float | None
    text: str
    number: float | None
    detail: str
    opens: Selection
    episode: str | None


@dataclass(frozen=True)
class Grid:
    """A heatmap. `corner` says what the rows are, and `across` what the columns are.

    `measure` says what a shade means, and `reading` what the text of a cell does, if that is something else.
    """

    title: str
    caption: str
    corner: str
    across: str
    measure: str
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]
    reading: str = ""
    kind: str = "grid"

    def table(self) -> FigureTable:
        rows = [([name], [TableValue(c.text, c.number) if c else None for c in cells]) for name, cells in self.rows]
        return FigureTable(self.title, self.caption, [self.corner], self.columns, rows)


Drawable = Ranking | Chart | Grid
SeasonFigure = Drawable | FigureTable


def why_undrawn(figure: Drawable) -> str:
    """The sentence that stands in place of a chart, if there can be none."""
    rows = len(figure.series if isinstance(figure, Chart) else figure.rows)
    if max(rows, len(figure.columns) if isinstance(figure, Grid) else 0) > MOST_DRAWN:
        return f"A chart of more than {MOST_DRAWN} entrants or tasks cannot be read, so there is only the table."
    if rows < 2 and (isinstance(figure, Ranking) or (isinstance(figure, Chart) and not figure.joined)):
        return "Only one entrant has a score, so there is nothing to compare in a chart."
    return ""
