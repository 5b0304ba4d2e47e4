"""Shows a tournament as it goes: live standings on a terminal, and a line for each episode anywhere else."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.cli.output import plain, stderr, table, tell
from tiltyard.core.season import Lineup
from tiltyard.core.values import counted
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.runner import SeasonProgress

MOST_SHOWN = 15


def dollars(usd: float, *, estimated: bool) -> str:
    return f"${usd:.2f}" + " (estimated)" * estimated


def spending(ledger: SeasonLedger) -> str:
    budget = "" if ledger.budget_usd is None else f" of ${ledger.budget_usd:.2f}"
    return f"{dollars(ledger.spent_usd, estimated=ledger.estimated)}{budget} spent"


def _one_line(text: str) -> str:
    return " ".join(text.split())[:1000]


class Standings(SeasonProgress):
    """The live table holds plain means. The model's scores come at the end, and from `tiltyard rank` at any time."""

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
        for seat, estimated in zip(played.appearances(*played.lineup[:2]), played.estimated, strict=True):
            by_role = not played.rounds and len(played.scores) > 1
            name = f"{seat.entrant} as {seat.role}" if by_role else seat.entrant
            self._costs[name] += seat.cost_usd or 0
            if estimated:
                self._estimated.add(name)
            if seat.score is not None:
                self._scores[name].append(seat.score)

    def _tabulate(self, ledger: SeasonLedger) -> None:
        """The display draws from another thread, so it is handed finished values."""
        best = sorted(self._scores.items(), key=lambda item: -fmean(item[1]))[:MOST_SHOWN]
        spent = {name: dollars(self._costs[name], estimated=name in self._estimated) for name, _ in best}
        rows = [[name, f"{fmean(own):.1f}", str(len(own)), spent[name]] for name, own in best]
        self._board = table(["entrant", "mean so far", "episodes", "spent"], rows, numbers_from=1) if rows else ""
        self._spent = spending(ledger)

    def _draw(self) -> RenderableType:
        if not (ledger := self._ledger):
            self._spinner.text = "Starting"
            return self._spinner
        counts = f"{len(ledger.running)} playing, {ledger.statuses['void']} void"
        self._spinner.text = plain(f"{self._done} of at most {self._total} episodes, {counts}, {self._spent}")
        return Group(self._board, ProgressBar(self._total or 1, self._done, width=40), "", self._spinner)
