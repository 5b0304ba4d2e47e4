"""What rankings and tournaments keep of a bundle. It leaves out the events, so that a season fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.episode import Manifest, Result, RuleSet, SeatResult
from tiltyard.core.errors import Fault
from tiltyard.core.events import Status, ToolCalled
from tiltyard.core.game import AnyGame
from tiltyard.core.matches import Appearance, Match, MatchSide, RoundOutcome, outcome_of
from tiltyard.core.models import ModelDenied, ModelReplied, ProviderChecked
from tiltyard.core.season import Lineup
from tiltyard.results.scoring import open_and_score
from tiltyard.store.reader import Bundle


@dataclass(frozen=True)
class EpisodeSummary:
    """The tuples have an item for each seat, except that `rounds` has none if the game is not played in rounds.

    `estimated` says that a seat's cost includes an estimate, and `crashes` why its agent failed, if it did.
    `false_starts` says why an entrant never got going, if it did not.
    """

    bundle: Path
    manifest: Manifest
    head: str
    status: Status
    reason: str
    scores: tuple[float, ...]
    costs: tuple[float, ...]
    rounds: tuple[tuple[RoundOutcome, ...], ...]
    fault: Fault | None = None
    checks_usd: float = 0.0
    estimated: tuple[bool, ...] = ()
    crashes: tuple[str | None, ...] = ()
    false_starts: tuple[str | None, ...] = ()

    @property
    def lineup(self) -> Lineup:
        manifest = self.manifest
        return Lineup(manifest.task.name, tuple(seat.entrant.name for seat in manifest.seats), manifest.seed)

    def match(self, task: str, entrants: Sequence[str]) -> Match | None:
        """This episode under the given names, if it says anything about how two entrants compare."""
        if self.status != "complete" or not self.rounds or entrants[0] == entrants[1]:
            return None
        one, other = map(MatchSide, entrants, self.rounds)
        return Match(task, self.manifest.task.mechanisms, (one, other), outcome_of(*self.scores))

    def appearances(self, task: str, entrants: Sequence[str]) -> list[Appearance]:
        seats = zip(entrants, self.manifest.seats, self.scores, self.costs, self.estimated, strict=True)
        complete, void = self.status == "complete", self.status == "void"
        return [
            Appearance(self.head, name, seat.role, task, score if complete else None, void, cost, estimated)
            for name, seat, score, cost, estimated in seats
        ]


def read_played(path: Path, rules: RuleSet = "strict") -> EpisodeSummary:
    return as_played(*open_and_score(path, rules))


def as_played(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeSummary:
    table = game.rounds(bundle.events, result.rules) if game.rounds else {}
    return EpisodeSummary(
        bundle=bundle.path,
        manifest=bundle.manifest,
        head=result.head,
        status=result.status,
        reason=result.reason,
        scores=tuple(seat.score for seat in result.seats),
        costs=tuple(seat.cost_usd for seat in result.seats),
        rounds=tuple(tuple(table[seat.role]) for seat in result.seats if table),
        fault=result.fault or _outage(bundle),
        checks_usd=result.checks_usd,
        estimated=tuple(bool(seat.spend and seat.spend.estimated) for seat in result.seats),
        crashes=tuple(seat.crash for seat in result.seats),
        false_starts=tuple(_false_start(bundle, seat) for seat in result.seats),
    )


def _outage(bundle: Bundle) -> Fault | None:
    """Bundles of format 1 name no fault, but do record an outage."""
    checks = (event.fact for event in bundle.events if isinstance(event.fact, ProviderChecked))
    return "provider" if bundle.ending.status == "void" and any(check.outage for check in checks) else None


def _false_start(bundle: Bundle, seat: SeatResult) -> str | None:
    """It made no move, and either crashed or had no model call accepted. A move is a tool call, or a solo score."""
    pins = bundle.manifest.seats
    has_model = any(pin.access for pin in pins if pin.role == seat.role)
    if not (seat.crash or has_model) or (len(pins) == 1 and seat.score > 0):
        return None
    own = [event.fact for event in bundle.events if getattr(event.fact, "seat", None) == seat.role]
    replies = [fact for fact in own if isinstance(fact, ModelReplied)]
    if any(isinstance(fact, ToolCalled) for fact in own) or any(reply.called_tool for reply in replies):
        return None
    if seat.crash or any(reply.outcome == "ok" for reply in replies):
        return seat.crash
    refusals = [fact.detail for fact in own if isinstance(fact, ModelDenied)]
    refusals += [f"HTTP {reply.status}" for reply in replies if reply.status]
    return ": ".join(["it had no model call accepted", *refusals[-1:]])
