"""Plays a season."""

import warnings
from collections.abc import Mapping
from functools import partial

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.season import MAX_JOBS, Lineup
from tiltyard.engine.start_queue import SlotWait
from tiltyard.workflows.api.event_loops import wait_for
from tiltyard.workflows.api.paths import PathLike, as_path
from tiltyard.workflows.api.status_line import StatusLine
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.outcome import SeasonResult, season_result
from tiltyard.workflows.tournament.playing import Placement, play_season
from tiltyard.workflows.tournament.runner import SeasonProgress
from tiltyard.workflows.tournament.season import open_season


def tournament(
    season: PathLike | Mapping[str, object],
    *,
    out: PathLike = "runs",
    cluster: str | None = None,
    jobs: int | None = None,
    backend: str = plugins.DEFAULT_BACKEND,
    progress: bool | None = None,
) -> SeasonResult:
    """Plays or resumes a season, as `tiltyard tournament` does. An interrupt stops its episodes, and is then raised.

    `season` is a file, or a dict of the same keys whose paths are relative to the working folder.
    """
    if jobs is not None and not (type(jobs) is int and 1 <= jobs <= MAX_JOBS):
        raise BadInput(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}.")
    opened = open_season(season if isinstance(season, Mapping) else as_path(season))
    placement, line = Placement(as_path(out), cluster, jobs, backend), StatusLine(progress)
    with line.showing():
        summary = wait_for(partial(play_season, opened, placement, _SeasonStatus(line)))
    result = season_result(summary, placement.out)
    line.show(result.headline)
    return result


class _SeasonStatus(SeasonProgress):
    def __init__(self, line: StatusLine) -> None:
        self._line = line

    def installing(self, step: str) -> None:
        self._line.show(step)

    def opened(self, ledger: SeasonLedger, remaining: int) -> None:
        self._ledger, self._total = ledger, ledger.statuses["complete"] + remaining
        self._show("playing")

    def waiting(self, lineup: Lineup, wait: SlotWait | None) -> None:
        news = f"{lineup.task_words}, {' against '.join(lineup.entrants)}: {wait.words if wait else 'playing'}"
        self._show(news, urgent=bool(wait and wait.long))

    def ended(self, lineup: Lineup, attempt: int, played: EpisodeSummary | None, failure: str) -> None:
        self._show(f"{lineup.task_words}, {' against '.join(lineup.entrants)}: {failure or 'complete'}")

    def paused(self, cause: str, seconds: float) -> None:
        self._show(f"pausing for {seconds:.0f} s: {cause}")

    def resumed(self) -> None:
        self._show("playing")

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=1)

    def _show(self, news: str, *, urgent: bool = False) -> None:
        done, spent = self._ledger.statuses["complete"], self._ledger.spent_usd
        self._line.show(f"{done} of at most {self._total} episodes, ${spent:.2f} spent; {news}", urgent=urgent)
