"""Tables, rankings, reports and comparisons of what has been played."""

from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Literal

from tiltyard.analysis.findings import Comparison, RunReport, Scope
from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.compose import extras
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput
from tiltyard.results import ranking
from tiltyard.results.report.build import build_report
from tiltyard.results.report.compare import compare_runs
from tiltyard.results.table import data_frame, episode_rows
from tiltyard.workflows.api.paths import PathLike, as_path
from tiltyard.workflows.api.reading import warn_of_unread

if TYPE_CHECKING:
    import pandas


def table(path: PathLike, *, rules: RuleSet = "strict", game: str | None = None) -> "pandas.DataFrame":
    """A row for each seat of each episode, as `tiltyard export --format table` writes. It needs the extra `data`."""
    extras.require("data", "tiltyard.table", "pandas")
    rows = episode_rows(as_path(path), rules, game)
    warn_of_unread(rows.unread)
    return data_frame(rows)


def rank(
    path: PathLike,
    *,
    model: Literal["latent", "bradley-terry"] | None = None,
    next: int = 0,
    interval: Scope = "these-tasks",
    rules: RuleSet = "strict",
    game: str | None = None,
    rules_version: int | None = None,
) -> Leaderboard:
    """Ranks a folder of bundles or a CSV table, as `tiltyard rank` does. It suggests `next` matches to play."""
    request = ranking.RankingRequest(
        model=model, upcoming=next, rules=rules, game=game, rules_version=rules_version, interval=interval
    )
    board = ranking.rank(as_path(path), request)
    warn_of_unread(board.unread)
    return board


def report(
    path: PathLike,
    *,
    cutoffs: Mapping[str, date] | None = None,
    interval: Scope = "these-tasks",
    rules: RuleSet = "strict",
    game: str | None = None,
) -> RunReport:
    """The findings, as `tiltyard report` gives them. `cutoffs` are knowledge cutoffs, by model or by entrant."""
    for name, day in (cutoffs or {}).items():
        if type(day) is not date:
            raise BadInput(f"the cutoff of {name} must be a datetime.date, not {day!r}.")
    found = build_report(as_path(path), rules, game, cutoffs, interval)
    warn_of_unread(found.unread)
    return found


def compare(
    a: PathLike,
    b: PathLike,
    *,
    entrants: tuple[str, str] | None = None,
    interval: Scope = "these-tasks",
    rules: RuleSet = "strict",
    game: str | None = None,
) -> Comparison:
    """Pairs two folders task by task, as `tiltyard compare` does. `entrants` names one from each."""
    if entrants is not None and (isinstance(entrants, str) or len(entrants) != 2):
        raise BadInput(f"entrants must be two names, one from each folder, not {entrants!r}.")
    found = compare_runs(as_path(a), as_path(b), rules, game, entrants, interval)
    warn_of_unread(found.unread)
    return found
