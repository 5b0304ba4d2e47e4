"""The timeline, and the index by which the page finds any event without loading the log."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tiltyard.core.events import AgentEnded, Ended, Event, LimitReached, MachineStalled, TimeExtended, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelReplied, ProviderChecked
from tiltyard.core.panel import Mark, Panel, Span, State
from tiltyard.viewer.transcript_rows import ABOUT_SEAT, SEEN_BY_SEAT, stall

BINS = 160
REFEREE = -1


@dataclass(frozen=True)
class Lane:
    """`activity` counts the lane's events in each of the equal stretches of the episode."""

    name: str
    activity: list[int]
    marks: list[Mark]


@dataclass(frozen=True)
class Timeline:
    """For each event: `times` in milliseconds, and in `lane` and `seen_by` a seat's number or -1 for none.

    `routine` lists the game's facts that it has no words for. `times` never go back, so that they can be searched.
    `late` has the facts that were recorded after they happened: each one's number, its true time, and its rank, which
    is a number between those of the events that it came between.
    """

    times: list[int]
    lane: list[int]
    seen_by: list[int]
    routine: list[int]
    late: list[tuple[int, int, float]]
    seats: list[Lane]
    referee: Lane
    spans: Sequence[Span]
    strips: list[tuple[str, list[State]]]

    def as_it_happened(self) -> list[tuple[int, int]]:
        """Each event's number and true time, in that order."""
        late = {seq: (rank, seq, time) for seq, time, rank in self.late}
        ranked = sorted(late.get(seq, (seq, seq, time)) for seq, time in enumerate(self.times))
        return [(seq, time) for _, seq, time in ranked]


def timeline(game: AnyGame, events: Sequence[Event], roles: Sequence[str], panel: Panel) -> Timeline:
    numbers = {role: number for number, role in enumerate(roles)}
    seconds = list(itertools.accumulate((min(max(event.t, 0), 1e9) for event in events), max))
    times = [round(t * 1000) for t in seconds]
    claims = {kind for kind in {type(event.fact) for event in events} if kind.source == "agent"}
    about, seen, alone = ABOUT_SEAT | claims, SEEN_BY_SEAT | claims, roles[0] if len(roles) == 1 else ""
    facts, own_kinds = [event.fact for event in events], set(game.facts) - claims
    lane = [numbers.get(str(vars(f).get("seat", alone)), REFEREE) if type(f) in about else REFEREE for f in facts]
    seen_by = [seat if type(fact) in seen else REFEREE for seat, fact in zip(lane, facts, strict=True)]
    routine = [seq for seq, fact in enumerate(facts) if type(fact) in own_kinds and game.describe(fact) is None]
    now = times[-1] if times else 0
    bins = [time * BINS // (now + 1) for time in times]
    activity = [[0] * BINS for _ in range(len(numbers) + 1)]
    for seat, place in zip(lane, bins, strict=True):
        activity[seat][place] += 1
    own_marks = list(_engine_marks(events))

    def drawn(name: str, number: int, marks: Sequence[Mark]) -> Lane:
        """Of the marks that would hide each other, the first is kept."""
        kept = {(mark.row, mark.tone, bins[mark.seq]): mark for mark in sorted(marks, reverse=True)}
        return Lane(name, activity[number], sorted(kept.values()))

    return Timeline(
        times=times,
        lane=lane,
        seen_by=seen_by,
        routine=routine,
        late=_late(events, seconds),
        seats=[drawn(role, n, [m for m in own_marks if m.row == role]) for n, role in enumerate(roles)],
        referee=drawn("referee", REFEREE, [*panel.marks, *(mark for mark in own_marks if not mark.row)]),
        spans=panel.spans,
        strips=[(name, _coarse(track, bins)) for name, track in panel.strips.items()],
    )


def _late(events: Sequence[Event], seconds: Sequence[float]) -> list[tuple[int, int, float]]:
    found = []
    for event in events:
        if (at := event.fact.happened_at()) is not None and at < seconds[event.seq]:
            # A reply never comes before its request.
            cause = event.fact.call if isinstance(event.fact, ModelReplied) else -1
            earliest = cause + 1 if 0 <= cause < event.seq else 0
            at = max(at, seconds[cause] if earliest else 0)
            found.append((bisect.bisect_left(seconds, at, earliest, event.seq), at, event.seq))
    ordered = enumerate(sorted(found), 1)
    return [(seq, round(at * 1000), before - 1 + place / (len(found) + 1)) for place, (before, at, seq) in ordered]


def _engine_marks(events: Sequence[Event]) -> Iterator[Mark]:
    kinds = (LimitReached, ModelReplied, AgentEnded, ProviderChecked, TimeExtended, MachineStalled, Ended)
    for event, fact in of_kind(events, *kinds):
        match fact:
            case LimitReached():
                yield Mark(event.seq, "warn", f"reaches a limit: {fact.limit}", fact.seat)
            case ModelReplied(refusal=str()):
                yield Mark(event.seq, "warn", "its model refuses", fact.seat)
            case AgentEnded(how="failed"):
                yield Mark(event.seq, "bad", "the agent fails", fact.seat)
            case ProviderChecked(outage=True):
                yield Mark(event.seq, "bad", "its provider fails the check", fact.seat)
            case TimeExtended():
                yield Mark(event.seq, "note", "gets extra time", fact.seat)
            case MachineStalled():
                yield Mark(event.seq, "warn", stall(fact))
            case Ended(status="void" | "interrupted"):
                yield Mark(event.seq, "bad", f"the episode is {fact.status}")


def _coarse(track: Sequence[State], bins: Sequence[int]) -> list[State]:
    """At most one state of each tone to a bin, and the one in which the bin ends."""
    first = {(bins[state.seq], state.tone): state for state in reversed(track)}
    last = {bins[state.seq]: state for state in track}
    return sorted({*first.values(), *last.values()})
