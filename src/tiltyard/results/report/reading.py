"""Reduces a bundle to the little that a report needs of it."""

import pkgutil
from typing import Any

from tiltyard.core.episode import Result, RuleSet, SeatPin, SeatResult
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.events import AgentEnded, Seated, Started, TimeExtended
from tiltyard.core.game import AnyGame
from tiltyard.core.models import Spend
from tiltyard.core.values import storable
from tiltyard.results.episode_summary import EpisodeSummary, as_played
from tiltyard.results.report.causes import failure, last_lines, moves
from tiltyard.results.report.flags import claimed_in_words, swapped_model
from tiltyard.results.report.records import EpisodeRecord, Reporter, SeatRecord
from tiltyard.store.reader import Bundle

_REPORTERS = {game: f"{game.title()}Reporter" for game in ("duel", "network", "patch", "readiness")}


def reporter_for(game: str) -> Reporter[Any]:
    kind = pkgutil.resolve_name(f"{__package__}.{game}:{_REPORTERS[game]}") if game in _REPORTERS else Reporter
    found: Reporter[Any] = kind()
    return found


def read_episode(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeRecord:
    played, seats = as_played(game, bundle, result), zip(bundle.manifest.seats, result.seats, strict=True)
    return tuple(_seat(played, bundle, result.rules, *seat) for seat in seats)


def _seat(played: EpisodeSummary, bundle: Bundle, rules: RuleSet, pin: SeatPin, result: SeatResult) -> SeatRecord[Any]:
    reporter, events = reporter_for(bundle.manifest.game), bundle.events
    own = [event for event in events if vars(event.fact).get("seat") == pin.role]
    reading = reporter.read(bundle, result, rules)
    last = events[-1].t if events else 0.0
    started = next((event.t for event in events if isinstance(event.fact, Started)), last)
    ended = next((event.t for event in reversed(own) if isinstance(event.fact, AgentEnded)), last)
    claimed, unchecked = reading.claimed, None
    if reading.failed and reporter.success and played.status == "complete":
        try:
            claimed = claimed or claimed_in_words(bundle, pin.role, own, reporter.success)
        except (BadInput, DamagedBundle) as error:
            # Only failures have their transcripts read, so to drop the episode would flatter its entrant.
            unchecked = storable(str(error))
    return SeatRecord(
        episode=played,
        task=bundle.manifest.task.name,
        entrant=pin.entrant.name,
        opponents=(),
        pin=pin,
        score=result.score,
        parts=result.parts,
        measures=result.measures,
        cost_usd=result.cost_usd,
        spend=result.spend or Spend(),
        extra_seconds=sum(event.fact.seconds for event in own if isinstance(event.fact, TimeExtended)),
        tool_calls=len(moves(own)),
        tools=next((event.fact.tools for event in own if isinstance(event.fact, Seated)), ()),
        seconds=max(0.0, ended - started),
        failure=failure(bundle, played.fault, own, reading, ended - started),
        last_lines=last_lines(own),
        swapped=swapped_model(own),
        claimed=claimed,
        unchecked=unchecked,
        details=reading.details,
    )
