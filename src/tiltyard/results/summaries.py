"""Reduces a bundle to its summary."""

from pathlib import Path

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.episode import Result, RuleSet, SeatResult
from tiltyard.core.errors import Fault
from tiltyard.core.events import Event, ToolCalled, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.matches import RoundOutcome
from tiltyard.core.models import ModelDenied, ModelReplied, ProviderChecked
from tiltyard.results.scoring import open_and_score
from tiltyard.store.reader import Bundle


def read_summary(path: Path, rules: RuleSet = "strict") -> EpisodeSummary:
    return summarise(*open_and_score(path, rules))


def summarise(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeSummary:
    table = game.rounds(bundle.events, result.rules) if game.rounds else {}
    # A game may have named tuples of its own, without the last field.
    rounds = tuple(tuple(RoundOutcome(*each) for each in table[s.role]) for s in result.seats if table)
    return EpisodeSummary(
        bundle=bundle.path,
        manifest=bundle.manifest,
        head=result.head,
        status=result.status,
        reason=result.reason,
        scores=tuple(seat.score for seat in result.seats),
        costs=tuple(seat.cost_usd for seat in result.seats),
        rounds=rounds,
        fault=result.fault or _outage(bundle),
        checks_usd=result.checks_usd,
        estimated=tuple(bool(seat.spend and seat.spend.estimated) for seat in result.seats),
        crashes=tuple(seat.crash for seat in result.seats),
        false_starts=tuple(_false_start(bundle, seat) for seat in result.seats),
    )


def events_of(bundle: Bundle, role: str) -> list[Event]:
    return [event for event in bundle.events if vars(event.fact).get("seat") == role]


def _outage(bundle: Bundle) -> Fault | None:
    """Bundles of format 1 name no fault, but do record an outage."""
    checks = of_kind(bundle.events, ProviderChecked)
    return "provider" if bundle.ending.status == "void" and any(check.outage for _, check in checks) else None


def _false_start(bundle: Bundle, seat: SeatResult) -> str | None:
    """It made no move, and either crashed or had no model call accepted. A move is a tool call, or a solo score."""
    pins = bundle.manifest.seats
    has_model = any(pin.access for pin in pins if pin.role == seat.role)
    if not (seat.crash or has_model) or (len(pins) == 1 and seat.score > 0):
        return None
    own = events_of(bundle, seat.role)
    replies = [fact for _, fact in of_kind(own, ModelReplied)]
    if of_kind(own, ToolCalled) or any(reply.called_tool for reply in replies):
        return None
    if seat.crash or any(reply.outcome == "ok" for reply in replies):
        return seat.crash
    refusals = [fact.detail for _, fact in of_kind(own, ModelDenied)]
    refusals += [f"HTTP {reply.status}" for reply in replies if reply.status]
    return ": ".join(["it had no model call accepted", *refusals[-1:]])
