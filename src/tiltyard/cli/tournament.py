"""The work of `tiltyard tournament`."""

import contextlib
import importlib.util
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import typer

from tiltyard.cli.leaderboard import print_leaderboard
from tiltyard.cli.output import print_json, say, tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.cli.standings import Standings, spending
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.workflows import plugins
from tiltyard.workflows.ranking import Request, rank_played
from tiltyard.workflows.tournament.director import MOST_FAILURES_IN_A_ROW, Summary, run_tournament
from tiltyard.workflows.tournament.estimate import Estimate, estimate
from tiltyard.workflows.tournament.roster import enrol
from tiltyard.workflows.tournament.season import open_season
from tiltyard.workflows.tournament.venue import ThisMachine, Venue

ENDINGS = {
    "finished": "The schedule is finished",
    "settled": "The scores have settled",
    "budget": "The budget does not cover another episode",
    "failing": f"Stopped after {MOST_FAILURES_IN_A_ROW} failures in a row",
}


@dataclass(frozen=True)
class Options:
    out: Path
    cluster: str | None
    jobs: int | None
    backend: str
    as_json: bool


@contextlib.asynccontextmanager
async def _venue(options: Options, warn: Callable[[str], None]) -> AsyncIterator[Venue]:
    if options.cluster is None:
        plugins.deployer(options.backend)
        yield ThisMachine()
        return
    if not importlib.util.find_spec("distributed"):
        raise NotReady("--cluster needs Dask. Install it with: pip install 'tiltyard[cluster]'")
    from tiltyard.workflows.tournament.cluster import connect

    async with connect(options.cluster, warn) as cluster:
        yield cluster


def preview(path: Path, options: Options) -> None:
    season = open_season(path)

    async def work() -> Estimate:
        async with _venue(options, Standings().warn) as venue:
            return await estimate(await enrol(season, None, options.backend), venue, options.out, options.jobs)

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
        say(f"Cost: at most ${found.ceiling_usd:.2f} with retries, on top of ${found.spent_usd:.2f} spent")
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

    async def work() -> Summary:
        async with _venue(options, standings.warn) as venue:
            roster = await enrol(season, venue, options.backend)
            return await run_tournament(roster, venue, options.out, options.jobs, standings)

    try:
        with standings.showing():
            summary = complete(work)
    except Interrupted:
        tell("Finished episodes are kept. Run the same command to resume.")
        raise
    _conclude(summary, options)


def _conclude(summary: Summary, options: Options) -> None:
    ledger, board = summary.ledger, None
    try:
        board = rank_played(ledger.played, Request()) if ledger.statuses["complete"] else None
    except BadInput as error:
        tell(f"No ranking: {error}", "yellow")
    counts = {status: ledger.statuses[status] for status in ("complete", "void", "interrupted")}
    counts |= {"lost": ledger.lost, "abandoned": summary.abandoned}
    if options.as_json:
        ranking = board and board.model_dump(mode="json")
        state = {"out": str(options.out.absolute()), "ending": summary.ending, "episodes": counts}
        print_json(state | {"spent_usd": ledger.spent_usd, "ranking": ranking})
    else:
        if board:
            print_leaderboard(board)
        tally = ", ".join(f"{count} {status}" for status, count in counts.items() if count or status == "complete")
        say(f"{ENDINGS[summary.ending]}: {tally}; {spending(ledger)}.")
        say(f"Bundles: {options.out.absolute()}")
    if advice := _advice(summary):
        tell(advice, "yellow")
    raise typer.Exit(int(summary.ending == "failing" or summary.abandoned > 0))


def _advice(summary: Summary) -> str:
    if summary.ending == "budget":
        return 'To go on, raise "budget" and run the same command.'
    if summary.ending == "failing":
        return "Mend the cause, and run the same command to resume."
    if summary.abandoned:
        return f'{summary.abandoned} episode(s) failed on every attempt. Mend the cause, raise "attempts", and resume.'
    return ""
