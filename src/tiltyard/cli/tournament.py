"""What `tiltyard tournament` shows: an estimate, or the season as it goes and how it ended."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import typer
from pydantic import JsonValue
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.cli.layout import paragraph
from tiltyard.cli.leaderboards import print_leaderboard
from tiltyard.cli.output import plain, print_json, say, stderr, table, tell, wrapped
from tiltyard.cli.running import Interrupted, complete
from tiltyard.core.season import Lineup, sweep_words
from tiltyard.core.values import counted
from tiltyard.engine.start_queue import SlotWait
from tiltyard.workflows import gates
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.outcome import season_result
from tiltyard.workflows.tournament.playing import Placement, estimate_season, play_season
from tiltyard.workflows.tournament.runner import SeasonProgress
from tiltyard.workflows.tournament.season import open_season

# Any other ending gives 1.
EXIT_STATUSES = {"finished": 0, "settled": 0, "budget": 0, "machine": 3, "disk": 3}
MOST_SHOWN = 15


def preview(path: Path, placement: Placement, as_json: bool) -> None:
    season = open_season(path)
    found = complete(lambda: estimate_season(season, placement, Standings().warn))
    if as_json:
        print_json(found.model_dump())
        return
    at_most = "at most " * any(part.schedule == "adaptive" for part in found.parts)
    kinds = "; ".join(dict.fromkeys(f"{part.game.name}, {part.schedule.kind}" for part in season.parts))
    say(wrapped(f"{season.spec.name or path}: {kinds}"), "bold")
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
    for part in found.parts if len(found.parts) > 1 else ():
        say(wrapped(f"{part.episodes:>6} in {_one_line(_part_title(part.game, part.sweep))}", indent=10))
    for note in found.notes:
        paragraph(note, "yellow")


def _part_title(game: str, sweep: dict[str, JsonValue]) -> str:
    return f"{game}, {sweep_words(sweep)}" if sweep else game


def _span(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


def stage(path: Path, placement: Placement, floor: float | None, as_json: bool) -> None:
    season, standings = open_season(path), Standings()
    try:
        with standings.showing():
            summary = complete(lambda: play_season(season, placement, standings))
    except Interrupted:
        tell("Finished episodes are kept. Run the same command to resume.")
        raise
    result = season_result(summary, placement.out)
    shortfalls = [] if floor is None else list(gates.season_shortfalls(summary, floor))
    if as_json:
        print_json(result.model_dump(mode="json") | {"shortfalls": shortfalls})
    else:
        paragraph(f"{result.headline}; {_spending(summary.ledger)}.", "bold")
        if result.ranking:
            print_leaderboard(result.ranking)
        say(f"Bundles: {result.out}")
    for advice in filter(None, (*map(wrapped, result.notes), _quoting(result.cause), wrapped(result.cure))):
        tell(advice, "yellow")
    for shortfall in shortfalls:
        tell(wrapped(f"Fails: {_one_line(shortfall)}"), "red")
    raise typer.Exit(
        EXIT_STATUSES.get(result.ending, 1) or int(bool(summary.abandoned or result.set_aside or shortfalls))
    )


def _dollars(usd: float, *, estimated: bool) -> str:
    return f"${usd:.2f}" + " (estimated)" * estimated


def _spending(ledger: SeasonLedger) -> str:
    budget = "" if ledger.budget_usd is None else f" of ${ledger.budget_usd:.2f}"
    return f"{_dollars(ledger.spent_usd, estimated=ledger.estimated)}{budget} spent"


def _one_line(text: str) -> str:
    return " ".join(text.split())[:1000]


def _quoting(text: str) -> str:
    """Lines after the first are an agent's or a provider's own, so they are marked off and left as they are."""
    first, *quoted = text.split("\n")
    return "\n  | ".join([wrapped(first), *quoted])


class Standings(SeasonProgress):
    """A live table on a terminal, and a line for each episode anywhere else.

    The table holds plain means. The model's scores come at the end, and from `tiltyard rank` at any time.
    """

    def __init__(self) -> None:
        self._ledger: SeasonLedger | None = None
        self._done = self._total = 0
        # By the season's part, and the entrant.
        self._scores: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._costs: dict[tuple[str, str], float] = defaultdict(float)
        self._estimated: set[tuple[str, str]] = set()
        self._crashes: dict[str, str] = {}
        self._board: RenderableType = ""
        self._spent = ""
        self._spinner = Spinner("dots")
        self._warned: set[str] = set()
        self._queued: set[Lineup] = set()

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

    def installing(self, step: str) -> None:
        tell(wrapped(step))

    def warn(self, text: str) -> None:
        tell(wrapped(f"Warning: {text}"), "yellow")

    def paused(self, cause: str, seconds: float) -> None:
        tell(wrapped(f"Pausing for {seconds:.0f} s: {_one_line(cause)}"), "yellow")

    def resumed(self) -> None:
        tell("The provider answers again. Playing on.")

    def waiting(self, lineup: Lineup, wait: SlotWait | None) -> None:
        (self._queued.add if wait else self._queued.discard)(lineup)
        if wait and (wait.long or not stderr.is_terminal):
            tell(wrapped(f"{_one_line(lineup.task_words)}: {' against '.join(lineup.entrants)}: {wait.words}"))

    def ended(self, lineup: Lineup, attempt: int, played: EpisodeSummary | None, failure: str) -> None:
        assert self._ledger
        self._queued.discard(lineup)
        self._done += not self._ledger.is_open(lineup)
        if played:
            self._count(played)
            for warning in set(played.manifest.sandbox.warnings) - self._warned:
                self._warned.add(warning)
                self.warn(warning)
        self._tabulate(self._ledger)
        start = f"[{self._done}/{self._total}] {_one_line(lineup.task_words)}:"
        if not played or played.status != "complete":
            what = "is void" if played and played.status == "void" else "failed"
            who = " against ".join(lineup.entrants)
            tell(wrapped(f"{start} {who}: attempt {attempt} {what}: {_one_line(failure)}"), "yellow")
        elif not stderr.is_terminal:
            seats = ", ".join(f"{name} {score:.1f}" for name, score in zip(lineup.entrants, played.scores, strict=True))
            tell(wrapped(f"{start} {seats} ({self._spent})"))
        if played and played.status == "complete":
            for name, crash in zip(lineup.entrants, played.crashes, strict=True):
                if crash:
                    self._tell_crash(f"{start} {name} crashed, and keeps its score", name, crash)

    def _tell_crash(self, heading: str, name: str, crash: str) -> None:
        shown = crash.partition("\n")[0] + ", as before" if self._crashes.get(name) == crash else crash
        tell(_quoting(f"{heading}: {shown}"), "yellow")
        self._crashes[name] = crash

    def _count(self, played: EpisodeSummary) -> None:
        for seat in played.appearances(*played.lineup[:2]):
            by_role = not played.rounds and len(played.scores) > 1
            name = f"{seat.entrant} as {seat.role}" if by_role else seat.entrant
            row = _part_title(played.manifest.game, played.manifest.sweep), name
            self._costs[row] += seat.cost_usd or 0
            if seat.estimated:
                self._estimated.add(row)
            if seat.score is not None:
                self._scores[row].append(seat.score)

    def _tabulate(self, ledger: SeasonLedger) -> None:
        """The display draws from another thread, so it is handed finished values."""
        best = sorted(self._scores.items(), key=lambda item: (item[0][0], -fmean(item[1])))[:MOST_SHOWN]
        spent = {row: _dollars(self._costs[row], estimated=row in self._estimated) for row, _ in best}
        first = int(len({part for part, _ in self._scores}) == 1)
        rows = [[*row, f"{fmean(own):.1f}", str(len(own)), spent[row]][first:] for row, own in best]
        headings = ["in", "entrant", "mean so far", "episodes", "spent"][first:]
        self._board = table(headings, rows, numbers_from=2 - first) if rows else ""
        self._spent = _spending(ledger)

    def _draw(self) -> RenderableType:
        if not (ledger := self._ledger):
            self._spinner.text = "Starting"
            return self._spinner
        queued = f"{waiting} waiting for a start slot, " if (waiting := len(self._queued)) else ""
        counts = f"{len(ledger.running) - waiting} playing, {queued}{ledger.statuses['void']} void"
        self._spinner.text = plain(f"{self._done} of at most {self._total} episodes, {counts}, {self._spent}")
        return Group(self._board, ProgressBar(self._total or 1, self._done, width=40), "", self._spinner)
