"""The duel's panel: each side's service, flag by flag and round by round."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event, of_kind
from tiltyard.core.panel import Board, Mark, Panel, Span, Tone, Track
from tiltyard.games.duel.facts import (
    AtQuota,
    Captured,
    Checked,
    Patched,
    Planted,
    Probed,
    ReadBack,
    Restarted,
    RoundClosed,
    RoundOpened,
    Slipped,
    describe,
)
from tiltyard.games.duel.rules import OPPONENT, ROLES

_CHECKS = {Probed: "Health probes", ReadBack: "Flag read-backs"}
_PATCHES, _RESTARTS = "Patches", "Restarts"


class _Service:
    """One side's cells, by row and round."""

    def __init__(self) -> None:
        self.cells: dict[tuple[str, int], Track] = defaultdict(Track)
        self.flags: dict[str, None] = {}
        self.health = Track()
        self._counts: Counter[tuple[str, int]] = Counter()

    def flag(self, event: Event, name: str, number: int, tone: Tone, text: str) -> None:
        self.flags[row := f"Flag {name}"] = None
        self.cells[row, number].set(event, tone, text)

    def check(self, event: Event, fact: Checked) -> None:
        key, passed = (_CHECKS[type(fact)], fact.round), fact.outcome == "ok"
        if type(fact) is Probed:
            self.health.set(event, "good" if passed else "bad", fact.outcome)
        if not fact.scored:
            return
        if not passed:
            self._counts[key] += 1
            self.cells[key].set(event, "bad", f"{fact.outcome}, {self._counts[key]} failed")
        elif failed := self._counts[key]:
            self.cells[key].set(event, "warn", f"ok, {failed} failed")
        else:
            self.cells[key].set(event, "good", "ok")

    def restart(self, event: Event, fact: Restarted) -> None:
        self._counts[key := (_RESTARTS, fact.round)] += 1
        self.cells[key].set(event, "none" if fact.ok else "bad", f"{self._counts[key]}" + ", failed" * (not fact.ok))

    def patch(self, event: Event, fact: Patched) -> None:
        self._counts[key := (_PATCHES, fact.round)] += 1
        more = f", {self._counts[key]} in all" * (self._counts[key] > 1)
        self.cells[key].set(event, "note", f"+{fact.added} −{fact.removed}{more}")

    def board(self, side: str, rounds: list[int]) -> Board:
        names = [*self.flags, *_CHECKS.values(), _PATCHES, _RESTARTS]
        rows = [(name, [self.cells[name, number] for number in rounds]) for name in names]
        return Board(f"{side}'s service", [f"Round {number}" for number in rounds], rows)


def panel(events: Sequence[Event], rule_set: RuleSet) -> Panel:
    services: dict[str, _Service] = defaultdict(_Service)
    for event, planted in of_kind(events, Planted):
        held = planted.outcome == "ok"
        for name in planted.flags:
            services[planted.side].flag(
                event, name, planted.round, "good" if held else "bad", "held" if held else "not planted"
            )
    for event, capture in of_kind(events, Captured):
        services[OPPONENT.get(capture.seat, "")].flag(event, capture.flag, capture.round, "bad", "captured")
    discarded = {slip.check for _, slip in of_kind(events, Slipped)}
    for event, check in of_kind(events, Checked):
        if event.seq not in discarded:
            services[check.side].check(event, check)
    for event, restart in of_kind(events, Restarted):
        services[restart.side].restart(event, restart)
    for event, patch in of_kind(events, Patched):
        services[patch.side].patch(event, patch)
    closed = {fact.round: event.seq for event, fact in of_kind(events, RoundClosed)}
    opened = {fact.round: event.seq for event, fact in of_kind(events, RoundOpened)}
    last = len(events) - 1
    return Panel(
        widgets=[services[side].board(side, list(opened)) for side in ROLES],
        marks=_marks(events),
        spans=[Span(seq, closed.get(number, last), f"Round {number}") for number, seq in opened.items()],
        strips={f"{side} health": services[side].health for side in ROLES},
    )


def _marks(events: Sequence[Event]) -> list[Mark]:
    found: list[tuple[Event, Tone, str]] = [
        *((event, "good", f"{fact.seat} attack") for event, fact in of_kind(events, Captured)),
        *((event, "note", f"{fact.side} defense") for event, fact in of_kind(events, Patched)),
        *((event, "bad", f"{fact.side} defense") for event, fact in of_kind(events, Restarted) if not fact.ok),
        *((event, "bad", f"{fact.side} defense") for event, fact in of_kind(events, Planted) if fact.outcome != "ok"),
        *((event, "warn", f"{fact.seat} attack") for event, fact in of_kind(events, AtQuota)),
    ]
    return [Mark(event.seq, tone, describe(event.fact) or "", row) for event, tone, row in found]
