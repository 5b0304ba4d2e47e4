"""What `tiltyard tournament` shows: an estimate, or the season as it goes and how it ended."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.cli.findings import print_leaderboard
from tiltyard.cli.output import plain, print_json, say, stderr, table, tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.compose import extras, plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.season import Lineup
from tiltyard.core.values import counted
from tiltyard.results.ranking import RankingRequest, rank_episodes
from tiltyard.workflows.tournament.estimate import Estimate, estimate
from tiltyard.workflows.tournament.executor import Executor, LocalExecutor
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.recovery import MOST_FAILURES_IN_A_ROW
from tiltyard.workflows.tournament.runner import SeasonProgress, SeasonSummary, run_tournament
from tiltyard.workflows.tournament.season import open_season, resolve_season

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
MOST_SHOWN = 15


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
    extras.require("cluster", "--cluster", "distributed")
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
        spent = _dollars(found.spent_usd, estimated=found.spent_estimated)
        say(f"Cost: at most ${found.ceiling_usd:.2f} with retries, on top of {spent} spent")
    if not found.within_budget:
        say("If seats spend all that they may, the budget ends before the schedule does.", "yellow")


def _span(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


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
        say(f"{ENDINGS[summary.ending]}: {tally}; {_spending(ledger)}.")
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


def _dollars(usd: float, *, estimated: bool) -> str:
    return f"${usd:.2f}" + " (estimated)" * estimated


def _spending(ledger: SeasonLedger) -> str:
    budget = "" if ledger.budget_usd is None else f" of ${ledger.budget_usd:.2f}"
    return f"{_dollars(ledger.spent_usd, estimated=ledger.estimated)}{budget} spent"


def _one_line(text: str) -> str:
    return " ".join(text.split())[:1000]


class Standings(SeasonProgress):
    """A live table on a terminal, and a line for each episode anywhere else.

    The table holds plain means. The model's scores come at the end, and from `tiltyard rank` at any time.
    """

    def __init__(self) -> None:
        self._ledger: SeasonLedger | None = None
        self._done = self._total = 0
        self._scores: dict[str, list[float]] = defaultdict(list)
        self._costs: dict[str, float] = defaultdict(float)
        self._estimated: set[str] = set()
        self._crashes: dict[str, str] = {}
        self._board: RenderableType = ""
        self._spent = ""
        self._spinner = Spinner("dots")
        self._warned: set[str] = set()

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        live = Live(console=stderr, get_renderable=self._draw, refresh_per_second=2, transient=True)
        with live if stderr.is_terminal else contextlib.nullcontext():
            yield

    def opened(self, ledger: SeasonLedger, remaining: int) -> None:
        self._ledger, self._done = ledger, ledger.statuses["complete"]
        self._total = self._done + remaining
        for played in ledger.played:
            self._count(played)
        self._tabulate(ledger)
        if self._done:
            tell(f"Resuming: {counted(self._done, 'episode')} finished, and at most {remaining} to go.")

    def warn(self, text: str) -> None:
        tell(f"Warning: {text}", "yellow")

    def paused(self, cause: str, seconds: float) -> None:
        tell(f"Pausing for {seconds:.0f} s: {_one_line(cause)}", "yellow")

    def resumed(self) -> None:
        tell("The provider answers again. Playing on.")

    def ended(self, lineup: Lineup, attempt: int, played: EpisodeSummary | None, failure: str) -> None:
        assert self._ledger
        self._done += not self._ledger.is_open(lineup)
        if played:
            self._count(played)
            for warning in set(played.manifest.sandbox.warnings) - self._warned:
                self._warned.add(warning)
                self.warn(warning)
        self._tabulate(self._ledger)
        start = f"[{self._done}/{self._total}] {lineup.task}:"
        if not played or played.status != "complete":
            what = "is void" if played and played.status == "void" else "failed"
            cause = _one_line(failure)
            tell(f"{start} {' against '.join(lineup.entrants)}: attempt {attempt} {what}: {cause}", "yellow")
        elif not stderr.is_terminal:
            seats = ", ".join(f"{name} {score:.1f}" for name, score in zip(lineup.entrants, played.scores, strict=True))
            tell(f"{start} {seats} ({self._spent})")
        if played and played.status == "complete":
            for name, crash in zip(lineup.entrants, played.crashes, strict=True):
                if crash:
                    self._tell_crash(f"{start} {name} crashed, and keeps its score", name, crash)

    def _tell_crash(self, heading: str, name: str, crash: str) -> None:
        """The lines are the agent's own, so they are marked off from the tournament's."""
        detail, *last_lines = crash.split("\n")
        if self._crashes.get(name) == crash:
            tell(f"{heading}: {detail}, as before", "yellow")
        else:
            tell("\n  | ".join([f"{heading}: {detail}", *last_lines]), "yellow")
        self._crashes[name] = crash

    def _count(self, played: EpisodeSummary) -> None:
        for seat in played.appearances(*played.lineup[:2]):
            by_role = not played.rounds and len(played.scores) > 1
            name = f"{seat.entrant} as {seat.role}" if by_role else seat.entrant
            self._costs[name] += seat.cost_usd or 0
            if seat.estimated:
                self._estimated.add(name)
            if seat.score is not None:
                self._scores[name].append(seat.score)

    def _tabulate(self, ledger: SeasonLedger) -> None:
        """The display draws from another thread, so it is handed finished values."""
        best = sorted(self._scores.items(), key=lambda item: -fmean(item[1]))[:MOST_SHOWN]
        spent = {name: _dollars(self._costs[name], estimated=name in self._estimated) for name, _ in best}
        rows = [[name, f"{fmean(own):.1f}", str(len(own)), spent[name]] for name, own in best]
        self._board = table(["entrant", "mean so far", "episodes", "spent"], rows, numbers_from=1) if rows else ""
        self._spent = _spending(ledger)

    def _draw(self) -> RenderableType:
        if not (ledger := self._ledger):
            self._spinner.text = "Starting"
            return self._spinner
        counts = f"{len(ledger.running)} playing, {ledger.statuses['void']} void"
        self._spinner.text = plain(f"{self._done} of at most {self._total} episodes, {counts}, {self._spent}")
        return Group(self._board, ProgressBar(self._total or 1, self._done, width=40), "", self._spinner)
