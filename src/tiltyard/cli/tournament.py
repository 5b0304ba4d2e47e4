"""The work of `tiltyard tournament`."""

import contextlib
import importlib.util
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import typer

from tiltyard.cli.leaderboard import print_leaderboard
from tiltyard.cli.output import print_json, say, tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.cli.tournament_display import Standings, dollars, spending
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.values import counted
from tiltyard.results.ranking import RankingRequest, rank_episodes
from tiltyard.workflows.tournament.estimate import Estimate, estimate
from tiltyard.workflows.tournament.executor import Executor, LocalExecutor
from tiltyard.workflows.tournament.recovery import MOST_FAILURES_IN_A_ROW
from tiltyard.workflows.tournament.resolved_season import resolve_season
from tiltyard.workflows.tournament.runner import SeasonSummary, run_tournament
from tiltyard.workflows.tournament.season import open_season

ENDINGS = {
    "finished": "The schedule is finished",
    "settled": "The scores have settled",
    "budget": "The budget does not cover another episode",
    "failing": f"Stopped after {MOST_FAILURES_IN_A_ROW} failures in a row",
    "provider": "Stopped, as a provider keeps failing",
    "account": "Stopped, as a provider refuses an entrant's account or settings",
    "machine": "Stopped, as the machine keeps stalling",
    "disk": "Stopped, as the record cannot be written",
    "entrant": "Stopped, as an entrant never gets going",
}
# Any other ending gives 1.
EXIT_STATUSES = {"finished": 0, "settled": 0, "budget": 0, "machine": 3, "disk": 3}


@dataclass(frozen=True)
class Options:
    out: Path
    cluster: str | None
    jobs: int | None
    backend: str
    as_json: bool


@contextlib.asynccontextmanager
async def _executor(options: Options, warn: Callable[[str], None]) -> AsyncIterator[Executor]:
    if options.cluster is None:
        plugins.deployer(options.backend)
        yield LocalExecutor()
        return
    if not importlib.util.find_spec("distributed"):
        raise NotReady("--cluster needs Dask. Install it with: pip install 'tiltyard[cluster]'")
    from tiltyard.workflows.tournament.cluster import connect

    async with connect(options.cluster, warn) as cluster:
        yield cluster


def preview(path: Path, options: Options) -> None:
    season = open_season(path)

    async def work() -> Estimate:
        async with _executor(options, Standings().warn) as executor:
            resolved = await resolve_season(season, None, options.backend)
            return await estimate(resolved, executor, options.out, options.jobs)

    found = complete(work)
    if options.as_json:
        print_json(found.model_dump())
        return
    at_most = "at most " * (season.schedule.kind == "adaptive")
    say(f"{season.spec.name or path}: {season.game.name}, {season.schedule.kind}", "bold")
    say(f"Episodes: {at_most}{found.episodes} to play, {found.finished} finished")
    time = "unknown" if found.seconds is None else f"about {_span(found.seconds)} if each runs to its time limit"
    say(f"Time: {time}, at {found.at_once} at once")
    if found.ceiling_usd is None:
        say("Cost: no budget is set, so no entrant may use a model that costs money")
    else:
        spent = dollars(found.spent_usd, estimated=found.spent_estimated)
        say(f"Cost: at most ${found.ceiling_usd:.2f} with retries, on top of {spent} spent")
    if not found.within_budget:
        say("If seats spend all that they may, the budget ends before the schedule does.", "yellow")


def _span(seconds: float) -> str:
    return (
        f"{seconds / 3600:.1f} h"
        if seconds >= 5400
        else f"{seconds / 60:.0f} min"
        if seconds >= 90
        else f"{seconds:.0f} s"
    )


def stage(path: Path, options: Options) -> None:
    season, standings = open_season(path), Standings()

    async def work() -> SeasonSummary:
        async with _executor(options, standings.warn) as executor:
            resolved = await resolve_season(season, executor, options.backend)
            return await run_tournament(resolved, executor, options.out, options.jobs, standings)

    try:
        with standings.showing():
            summary = complete(work)
    except Interrupted:
        tell("Finished episodes are kept. Run the same command to resume.")
        raise
    _conclude(summary, options)


def _conclude(summary: SeasonSummary, options: Options) -> None:
    ledger, board = summary.ledger, None
    try:
        board = rank_episodes(ledger.played, RankingRequest()) if ledger.statuses["complete"] else None
    except BadInput as error:
        tell(f"No ranking: {error}", "yellow")
    counts = {status: ledger.statuses[status] for status in ("complete", "void", "interrupted")}
    counts |= {"lost": ledger.lost, "abandoned": summary.abandoned}
    if options.as_json:
        print_json(
            {
                "out": str(options.out.absolute()),
                "ending": summary.ending,
                "cause": summary.cause,
                "cure": summary.cure,
                "episodes": counts,
                "set_aside": len(ledger.set_aside),
                "damaged": [str(path.absolute()) for path in summary.damaged],
                "spent_usd": ledger.spent_usd,
                "spent_estimated": ledger.estimated,
                "ranking": board and board.model_dump(mode="json"),
            }
        )
    else:
        if board:
            print_leaderboard(board)
        counts["set aside"] = len(ledger.set_aside)
        tally = ", ".join(f"{count} {status}" for status, count in counts.items() if count or status == "complete")
        say(f"{ENDINGS[summary.ending]}: {tally}; {spending(ledger)}.")
        say(f"Bundles: {options.out.absolute()}")
    for advice in filter(None, _advice(summary)):
        tell(advice, "yellow")
    raise typer.Exit(EXIT_STATUSES.get(summary.ending, 1) or int(bool(summary.abandoned or ledger.set_aside)))


def _advice(summary: SeasonSummary) -> Iterator[str]:
    if summary.ending != "entrant":
        for name, causes in summary.ledger.false_starts.items():
            yield f"{name} never got going in {counted(len(causes), 'episode')}, so its score says little about it."
    if summary.abandoned:
        failed = counted(summary.abandoned, "episode")
        yield f'{failed} failed on every attempt. Mend the cause, raise "attempts", and resume.'
    yield summary.cause.replace("\n", "\n  | ")
    yield summary.cure
