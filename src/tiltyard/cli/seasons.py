"""Commands that play and rank many episodes.

They import their work when they run, so that no other command waits for NumPy, SciPy or Dask.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from tiltyard.cli.episodes import FailUnder, Out
from tiltyard.cli.output import print_json
from tiltyard.cli.reports import Interval, collect_seldom, one_thread
from tiltyard.cli.running import AsJson, Backend
from tiltyard.compose import plugins
from tiltyard.core.episode import RuleSet
from tiltyard.core.season import MAX_JOBS
from tiltyard.workflows import gates

if TYPE_CHECKING:
    from tiltyard.analysis.findings import Scope


def rank(  # noqa: PLR0913 - one for each flag
    source: Annotated[Path, typer.Argument(metavar="DIR|TABLE.csv", help="A folder of bundles, or a table.")],
    model: Annotated[str | None, typer.Option(metavar="latent|bradley-terry", help="The model for duels.")] = None,
    upcoming: Annotated[int, typer.Option("--next", metavar="N", help="Suggest the N most informative matches.")] = 0,
    details: Annotated[bool, typer.Option("--details", help="Add tasks, specialities and head-to-head.")] = False,
    interval: Interval = "these-tasks",
    rules: Annotated[str, typer.Option(metavar="strict|classic", help="The rule set that scores bundles.")] = "strict",
    game: Annotated[str | None, typer.Option("--game", metavar="GAME", help="Only this game's bundles.")] = None,
    rules_version: Annotated[int | None, typer.Option(metavar="N", help="Only bundles of this rules version.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank entrants, with intervals."""
    one_thread()
    collect_seldom()
    from tiltyard.cli.findings import tell_unread
    from tiltyard.cli.leaderboards import print_leaderboard
    from tiltyard.results import ranking

    request = ranking.RankingRequest(
        model, upcoming, cast(RuleSet, rules), game, rules_version, cast("Scope", interval)
    )
    board = ranking.rank(source, request)
    if as_json:
        print_json(board.model_dump(mode="json"))
    else:
        print_leaderboard(board, details=details)
    tell_unread(board.unread)


def tournament(  # noqa: PLR0913 - one for each flag
    season: Annotated[Path, typer.Argument(metavar="SEASON.yaml", help="The season file.")],
    out: Out = Path("runs"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate episodes, time and cost. Play nothing.")] = False,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask scheduler.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MAX_JOBS, help="Play N at once on a machine, whatever its load."),
    ] = None,
    fail_under: FailUnder = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Play a season, or resume it."""
    one_thread()
    gates.check_floor(fail_under)
    from tiltyard.cli.tournament import preview, stage
    from tiltyard.workflows.tournament.playing import Placement

    if dry_run:
        preview(season, Placement(out, cluster, jobs, backend), as_json)
    else:
        stage(season, Placement(out, cluster, jobs, backend), fail_under, as_json)
