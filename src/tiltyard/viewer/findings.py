"""The report, with what a page adds to it: a chart for each curve, and the episode behind each remark."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tiltyard.analysis.findings import SCOPES, Finding, Remark, Scope, Section, Unit
from tiltyard.core.episode import RuleSet
from tiltyard.results.report.build import report_on
from tiltyard.results.report.seat_records import read_episode
from tiltyard.viewer.bundle_cache import BundleCache, episode_id
from tiltyard.viewer.figures import Chart, Point, Series, axis

MOST_CURVES = 24
_TICKS: dict[Unit, str] = {"share": "{:.0%}", "usd": "${:g}", "seconds": "{:,g} s"}


@dataclass(frozen=True)
class FindingsPage:
    """`charts` has an item for each of the section's findings. `episodes` is by the bundles that remarks name."""

    section: Section
    charts: list[Chart | None]
    episodes: list[tuple[str, str]]


class FindingsCache:
    """A report wants more of each bundle than standings do, so it reads them when it is first asked for."""

    def __init__(self, root: Path, rules: RuleSet, interval: Scope) -> None:
        self._root, self._rules, self._interval = root, rules, interval
        self._cache, self._lock = BundleCache(root, rules, read_episode), threading.Lock()

    def findings(self, named: Collection[str]) -> dict[str, object]:
        """`named` are the problems that the season's index already lists."""
        with self._lock:
            self._cache.scan()
            self._cache.begin()()
            episodes = sorted(self._cache.kept(), key=lambda seats: seats[0].episode.bundle)
            problems = [problem for problem in self._cache.problems() if problem not in named]
        report = report_on(self._root, episodes, self._rules, interval=self._interval)
        return {
            "problems": problems,
            "legend": SCOPES[report.interval].legend,
            "sections": list(map(self._described, report.sections)),
        }

    def _described(self, section: Section) -> FindingsPage:
        remarks: list[Remark] = [*section.failures, *section.flags]
        episodes = {remark.bundle: episode_id(self._root, self._root / remark.bundle) for remark in remarks}
        return FindingsPage(section, list(map(_chart, section.findings)), list(episodes.items()))


def _chart(finding: Finding) -> Chart | None:
    curve = [(at, column.x, column) for at, column in enumerate(finding.columns) if column.x is not None]
    # The first label is name enough, where no two rows share it.
    labels = 1 if len({row.labels[:1] for row in finding.rows}) == len(finding.rows) else None
    series = [
        Series(
            ", ".join(row.labels[:labels]),
            [Point(x, cell.value, f"{column.name}: {cell.text}") for at, x, column in curve if (cell := row.cells[at])],
        )
        for row in finding.rows
    ]
    if finding.axis is None or len(series) > MOST_CURVES or not any(len(each.points) > 1 for each in series):
        return None
    xs, ys, unit = [x for _, x, _ in curve], [p.y for each in series for p in each.points], curve[0][2].unit
    whole = all(x == int(x) for x in xs)
    across = axis(finding.axis.name.capitalize(), xs, _TICKS.get(finding.axis.unit, "{:,g}"), whole=whole)
    up = axis(unit.capitalize(), [0, *ys], _TICKS.get(unit, "{:,g}"))
    return Chart(finding.title, "", across, up, series)
