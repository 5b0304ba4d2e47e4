"""Shows progress and play as they happen: a live scoreboard on a terminal, and plain lines anywhere else."""

import contextlib
import textwrap
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner

from tiltyard.agents.human import HUMAN
from tiltyard.cli.output import plain, scoreboard, spending, stderr, tell, wrapped
from tiltyard.core.episode import Manifest
from tiltyard.core.events import AgentEnded, Event, Fact, LimitReached, MachineStalled, Started, TimeExtended
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelDenied, ModelReplied, ProviderChecked, spend
from tiltyard.engine.episode import Spectator

# Where there is no live display, a seat's use of its model is printed at most once in this time.
SPENDING_SECONDS = 10


class Terminal(Spectator):
    """Given a game, it follows the play. Without one, it shows only progress."""

    def __init__(self, game: AnyGame | None = None) -> None:
        self._game = game
        self._step, self._since = "Starting", time.monotonic()
        self._spinner = Spinner("dots")
        self._events: list[Event] = []
        self._entrants: dict[str, str] = {}
        self._board: tuple[int, RenderableType] = (0, "")
        self._playing = False
        self._warned = False
        self._next_spending: dict[str, float] = {}
        self.bundle: Path | None = None

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        live = Live(console=stderr, get_renderable=self._draw, refresh_per_second=4, transient=True)
        with live if stderr.is_terminal else contextlib.nullcontext():
            yield

    def progress(self, step: str) -> None:
        self._step = step
        if not stderr.is_terminal:
            tell(wrapped(step))

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        self.bundle = bundle
        for warning in () if self._warned else manifest.sandbox.warnings:
            tell(wrapped(f"Warning: {warning}"), "yellow")
        self._warned = True
        if self._game:
            self._entrants = {seat.role: seat.entrant.name for seat in manifest.seats}
            self._since, self._events = time.monotonic(), []
            self.progress(f"Deploying {manifest.task.name}: {' against '.join(self._entrants.values())}")

    def event(self, event: Event) -> None:
        if self._game:
            self._events.append(event)
            if isinstance(event.fact, Started):
                self._playing, self._step = True, "Playing"
            if line := self._game.describe(event.fact) or _describe(event.fact, self._entrants):
                _tell_at(event.t, " ".join(line.split())[:160])
            if isinstance(event.fact, AgentEnded) and event.fact.last_lines:
                tell(textwrap.indent(event.fact.last_lines, "       | "), "yellow")
            if isinstance(event.fact, ModelReplied) and not stderr.is_terminal:
                self._tell_spending(event, event.fact.seat)

    def _tell_spending(self, event: Event, role: str) -> None:
        if event.t >= self._next_spending.get(role, 0):
            self._next_spending[role] = event.t + SPENDING_SECONDS
            _tell_at(event.t, f"{role}: {spending(spend(self._events)[role])}")

    def _draw(self) -> RenderableType:
        self._spinner.text = plain(f"{_clock(time.monotonic() - self._since)}  {self._step}")
        if not (self._game and self._playing):
            return self._spinner
        if self._board[0] != len(events := self._events[:]):
            board = scoreboard(self._entrants, self._game.score(events, "strict"))
            costs = [plain(f"{role}: {spending(each)}") for role, each in spend(events).items()]
            self._board = len(events), Group(board, *costs)
        return Group("", self._board[1], self._spinner)


class BesideAPerson(Terminal):
    """Plain lines of progress, and nothing of the play: the person has the screen, and must see only their own seat."""

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        yield

    def progress(self, step: str) -> None:
        tell(step)

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        super().opened(bundle, manifest)
        self._people = [seat.role for seat in manifest.seats if seat.entrant.harness == HUMAN]
        self.progress(f"Deploying {manifest.task.name}")

    def event(self, event: Event) -> None:
        if isinstance(event.fact, AgentEnded) and event.fact.seat in self._people:
            self.progress("Waiting for the game. Ctrl-C would leave the episode unfinished.")


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60):02}:{int(seconds % 60):02}"


def _tell_at(seconds: float, line: str) -> None:
    tell(wrapped(f"{_clock(seconds)}  {line}", indent=7))


def _describe(fact: Fact, entrants: Mapping[str, str]) -> str | None:
    match fact:
        case AgentEnded() if fact.how != "stopped":
            who = entrants[fact.seat] + f" as {fact.seat}" * (len(entrants) > 1)
            return f"{who} has {fact.how}: {fact.detail}".removesuffix(": ")
        case LimitReached():
            return f"{fact.seat} meets a limit: {fact.detail}"
        case ModelReplied() if fact.refusal is not None:
            return f"{fact.seat}'s model refuses: {fact.refusal}".removesuffix(": ")
        case ModelReplied() if fact.outcome not in ("ok", "cut_off"):
            return f"{fact.seat}'s model call ends as {fact.outcome}: {fact.detail}".removesuffix(": ")
        case ModelDenied() if fact.status != 402:
            return f"the gateway denies {fact.seat}: {fact.detail}"
        case ProviderChecked() if fact.outage or fact.when != "before":
            return f"{fact.seat}'s provider is {'out of order' if fact.outage else 'in order'}, by the gateway's check"
        case TimeExtended():
            return f"{fact.seat} gets back {fact.seconds:.1f} s that it lost to its provider"
        case MachineStalled():
            return f"this machine stalls: {fact.seconds:.0f} s of {fact.kind}"
    return None
