"""The timeline, and the index by which the page finds any event without loading the log."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from tiltyard.core.events import AgentEnded, Ended, LimitReached, MachineStalled, TimeExtended
from tiltyard.core.models import ModelReplied, ProviderChecked
from tiltyard.viewer.panels.shapes import Log, Mark, Panel, Span, State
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
    """

    times: list[int]
    lane: list[int]
    seen_by: list[int]
    routine: list[int]
    seats: list[Lane]
    referee: Lane
    spans: Sequence[Span]
    strips: list[tuple[str, list[State]]]


def timeline(log: Log, panel: Panel) -> Timeline:
    events, numbers = log.bundle.events, {role: number for number, role in enumerate(log.roles)}
    times = list(itertools.accumulate((round(min(max(event.t, 0), 1e9) * 1000) for event in events), max))
    claims = {kind for kind in log.kinds if kind.source == "agent"}
    about, seen, alone = ABOUT_SEAT | claims, SEEN_BY_SEAT | claims, log.roles[0] if len(log.roles) == 1 else ""
    facts, own_kinds = [event.fact for event in events], set(log.game.facts) - claims
    lane = [numbers.get(str(vars(f).get("seat", alone)), REFEREE) if type(f) in about else REFEREE for f in facts]
    seen_by = [seat if type(fact) in seen else REFEREE for seat, fact in zip(lane, facts, strict=True)]
    routine = [seq for seq, fact in enumerate(facts) if type(fact) in own_kinds and log.game.describe(fact) is None]
    now = times[-1] if times else 0
    bins = [time * BINS // (now + 1) for time in times]
    activity = [[0] * BINS for _ in range(len(numbers) + 1)]
    for seat, place in zip(lane, bins, strict=True):
        activity[seat][place] += 1
    own_marks = _engine_marks(log)

    def drawn(name: str, number: int, marks: Sequence[Mark]) -> Lane:
        """Of the marks that would hide each other, the first is kept."""
        kept = {(mark.row, mark.tone, bins[mark.seq]): mark for mark in sorted(marks, reverse=True)}
        return Lane(name, activity[number], sorted(kept.values()))

    return Timeline(
        times=times,
        lane=lane,
        seen_by=seen_by,
        routine=routine,
        seats=[drawn(role, n, [m for m in own_marks if m.row == role]) for n, role in enumerate(log.roles)],
        referee=drawn("referee", REFEREE, [*panel.marks, *(mark for mark in own_marks if not mark.row)]),
        spans=panel.spans,
        strips=[(name, _coarse(track, bins)) for name, track in panel.strips.items()],
    )


def _engine_marks(log: Log) -> list[Mark]:
    return [
        *(Mark(e.seq, "warn", f"reaches a limit: {fact.limit}", fact.seat) for e, fact in log.of(LimitReached)),
        *(Mark(e.seq, "warn", "its model refuses", f.seat) for e, f in log.of(ModelReplied) if f.refusal is not None),
        *(Mark(e.seq, "bad", "the agent fails", fact.seat) for e, fact in log.of(AgentEnded) if fact.how == "failed"),
        *(Mark(e.seq, "bad", "its provider fails the check", f.seat) for e, f in log.of(ProviderChecked) if f.outage),
        *(Mark(e.seq, "note", "gets extra time", fact.seat) for e, fact in log.of(TimeExtended)),
        *(Mark(e.seq, "warn", stall(fact)) for e, fact in log.of(MachineStalled)),
        *(Mark(e.seq, "bad", f"the episode is {f.status}") for e, f in log.of(Ended) if f.status != "complete"),
    ]


def _coarse(track: Sequence[State], bins: Sequence[int]) -> list[State]:
    """At most one state of each tone to a bin, and the one in which the bin ends."""
    first = {(bins[state.seq], state.tone): state for state in reversed(track)}
    last = {bins[state.seq]: state for state in track}
    return sorted({*first.values(), *last.values()})
