"""The report, with what a page or a paper adds to it: its charts, its tables as files, and each bundle's episode."""

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.analysis.findings import SCOPES, Figure, Finding, Row, RunReport, Scope, Section
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import EpisodeRecord
from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.game import AnyGame
from tiltyard.results.report.build import report_on
from tiltyard.results.report.seat_records import read_episode
from tiltyard.store.reader import Bundle
from tiltyard.viewer.bundle_cache import BundleCache, episode_id
from tiltyard.viewer.figure_files import NamedFigure, OfferedFigures
from tiltyard.viewer.figures import Chart, ChartAxis, FigureTable, Point, Selection, Series, TableValue

# The finding that has a score and what it took. The standings have the chart of its cost.
_EFFORT, _EFFORT_COLUMNS = "score-against-cost", ("tokens", "turns")


@dataclass(frozen=True)
class SectionFigures:
    """`tables` and `charts` have an item for each finding. `lists` are the conditions, flags and failures."""

    tables: list[NamedFigure]
    charts: list[list[NamedFigure]]
    lists: dict[str, NamedFigure]

    def named(self) -> list[NamedFigure]:
        return [*self.tables, *(chart for own in self.charts for chart in own), *self.lists.values()]


class FindingsCache:
    """A report wants more of each bundle than standings do, so it reads them when it is first asked for."""

    def __init__(self, root: Path, rules: RuleSet, offered: OfferedFigures) -> None:
        self._root, self._rules, self._offered = root, rules, offered
        self._cache, self._lock = BundleCache(root, rules, _if_ended, "findings"), threading.Lock()

    def findings(self, named: Collection[str], interval: Scope) -> dict[str, object]:
        """`named` are the problems that the season's index already lists."""
        with self._lock:
            self._cache.scan()
            self._cache.begin()()
            episodes = sorted(filter(None, self._cache.kept()), key=lambda seats: seats[0].episode.bundle)
            problems = [problem for problem in self._cache.problems() if problem not in named]
        report = report_on(self._root, episodes, self._rules, interval=interval)
        sections = [self._described(section, section_figures(report, section)) for section in report.sections]
        return {"problems": problems, "legend": SCOPES[interval].legend, "sections": sections}

    def _described(self, section: Section, figures: SectionFigures) -> dict[str, object]:
        """`episodes` follows the section's bundles."""
        return {
            "section": section,
            "tables": list(map(self._offered.offer, figures.tables)),
            "charts": [list(map(self._offered.shown, own)) for own in figures.charts],
            "lists": {name: self._offered.offer(each) for name, each in figures.lists.items()},
            "episodes": [(bundle, episode_id(self._root, self._root / bundle)) for bundle in section.bundles],
        }


def _if_ended(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeRecord:
    """A report would take an episode that is being played for one that was interrupted."""
    return () if bundle.playing else read_episode(game, bundle, result)


def section_figures(report: RunReport, section: Section) -> SectionFigures:
    versions = {each.rules_version for each in report.sections if each.game == section.game}
    title = section.title if len(versions) > 1 else section.title.replace(f", rules {section.rules_version}", "", 1)
    about, interval = f"{title} findings", SCOPES[report.interval].label
    charts = [
        [NamedFigure(about, chart, tabled=False) for chart in _charts(section, finding, interval)]
        for finding in section.findings
    ]
    return SectionFigures(
        [NamedFigure(about, _table(finding, interval)) for finding in section.findings],
        charts,
        {table.title.lower(): NamedFigure(about, table) for table in _lists(section) if table.rows},
    )


def _bounds(cell: Figure) -> tuple[float | None, float | None]:
    return (None, None) if cell.too_few else (cell.low, cell.high)


def _table(finding: Finding, interval: str) -> FigureTable:
    rows = [
        ([*row.labels], [TableValue(c.text, c.value, *_bounds(c), c.n) if c else None for c in row.cells])
        for row in finding.rows
    ]
    columns = [column.name for column in finding.columns]
    return FigureTable(finding.title, finding.note, [*finding.keys], columns, rows, interval)


def _lists(section: Section) -> Iterator[FigureTable]:
    conditions = [[each.name, "; ".join(each.values)] for each in section.conditions]
    yield FigureTable("Conditions", "", ["condition", "values"], [], [(row, []) for row in conditions])
    for title, remarks, what in (("Flags", section.flags, "kind"), ("Failures", section.failures, "reason")):
        keys = ["bundle", "task", "role", "entrant", what, "detail"]
        yield FigureTable(title, "", keys, [], [([getattr(each, key) for key in keys], []) for each in remarks])


def _charts(section: Section, finding: Finding, interval: str) -> Iterator[Chart]:
    """Roles are scored differently, so each has its own."""
    by_role = finding.keys[:1] == ("role",) and len(finding.keys) > 1
    for role, rows in group_by(finding.rows, lambda row: row.labels[0] if by_role else "").items():
        named, suffix = list(_named(rows, finding.keys, int(by_role))), f": {role}" * by_role
        charts = _against_effort(section, finding, named) if finding.id == _EFFORT else _curves(section, finding, named)
        for title, x, y, series in charts:
            if drawn := [each for each in series if each.points]:
                yield Chart(title + suffix, "", x, y, drawn, interval, joined=finding.id != _EFFORT)


def _named(rows: Sequence[Row], keys: Sequence[str], first: int) -> Iterator[tuple[str, Row]]:
    """A row is named by its `first` label, and by those that tell it from other rows with the same one."""
    for name, own in group_by(rows, lambda row: "".join(row.labels[first : first + 1])).items():
        differ = [at for at in range(len(keys)) if len({row.labels[at] for row in own}) > 1]
        yield from ((", ".join([name, *(f"{keys[at]}={row.labels[at]}" for at in differ)]), row) for row in own)


_Drawn = tuple[str, ChartAxis, ChartAxis, list[Series]]


def _opens(section: Section, finding: Finding, row: Row, at: int) -> Selection:
    """The page makes the same query for a cell of the table."""
    column = finding.columns[at].name
    return {"section": section.title, "finding": finding.id, "row": ", ".join(row.labels), "column": column}


def _curves(section: Section, finding: Finding, rows: Sequence[tuple[str, Row]]) -> Iterator[_Drawn]:
    curve = [(at, column.x, column.name) for at, column in enumerate(finding.columns) if column.x is not None]
    if finding.axis is None or not curve:
        return
    series = [
        Series(
            name,
            [
                Point(x, cell.value, f"{column}: {cell.text}", _opens(section, finding, row, at), *_bounds(cell))
                for at, x, column in curve
                if (cell := row.cells[at])
            ],
        )
        for name, row in rows
    ]
    # "round 2" and "pass@2" are both 2 on an axis that has a title.
    ticks = [(x, f"{x:g}" if column.endswith((f" {x:g}", f"@{x:g}", f"^{x:g}")) else column) for _, x, column in curve]
    across = ChartAxis(finding.axis.name.capitalize() if finding.axis.name != "k" else "k", finding.axis.unit, ticks)
    measure = finding.title.partition(":")[0].partition(" by ")[0].partition(" as ")[0]
    yield finding.title, across, ChartAxis(measure, finding.columns[curve[0][0]].unit), series


def _against_effort(section: Section, finding: Finding, rows: Sequence[tuple[str, Row]]) -> Iterator[_Drawn]:
    for at, column in enumerate(finding.columns):
        series = []
        for name, row in rows:
            if (score := row.cells[0]) and (effort := row.cells[at]):
                text, opens = f"{column.name} {effort.text}, score {score.text}", _opens(section, finding, row, at)
                series.append(Series(name, [Point(effort.value, score.value, text, opens, *_bounds(score))]))
        if column.name in _EFFORT_COLUMNS:
            across = ChartAxis(f"Mean {column.name} in an episode", column.unit)
            yield f"Score against {column.name}", across, ChartAxis("Mean score", "score"), series
