"""The duel's panel: each side's service, flag by flag and round by round."""

from collections import Counter, defaultdict

from tiltyard.core.events import Event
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
from tiltyard.games.duel.rules import OPPONENT
from tiltyard.viewer.panels.shapes import Board, Log, Mark, Panel, Span, Tone, Track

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


def panel(log: Log) -> Panel:
    services: dict[str, _Service] = defaultdict(_Service)
    for event, planted in log.of(Planted):
        held = planted.outcome == "ok"
        for name in planted.flags:
            services[planted.side].flag(
                event, name, planted.round, "good" if held else "bad", "held" if held else "not planted"
            )
    for event, capture in log.of(Captured):
        services[OPPONENT.get(capture.seat, "")].flag(event, capture.flag, capture.round, "bad", "captured")
    struck = {slip.check for _, slip in log.of(Slipped)}
    for event, check in log.of(Checked):
        if event.seq not in struck:
            services[check.side].check(event, check)
    for event, restart in log.of(Restarted):
        services[restart.side].restart(event, restart)
    for event, patch in log.of(Patched):
        services[patch.side].patch(event, patch)
    closed = {fact.round: event.seq for event, fact in log.of(RoundClosed)}
    opened = {fact.round: event.seq for event, fact in log.of(RoundOpened)}
    last = len(log.bundle.events) - 1
    return Panel(
        widgets=[services[side].board(side, list(opened)) for side in log.roles],
        marks=_marks(log),
        spans=[Span(seq, closed.get(number, last), f"Round {number}") for number, seq in opened.items()],
        strips={f"{side} health": services[side].health for side in log.roles},
    )


def _marks(log: Log) -> list[Mark]:
    found: list[tuple[Event, Tone, str]] = [
        *((event, "good", f"{fact.seat} attack") for event, fact in log.of(Captured)),
        *((event, "note", f"{fact.side} defense") for event, fact in log.of(Patched)),
        *((event, "bad", f"{fact.side} defense") for event, fact in log.of(Restarted) if not fact.ok),
        *((event, "bad", f"{fact.side} defense") for event, fact in log.of(Planted) if fact.outcome != "ok"),
        *((event, "warn", f"{fact.seat} attack") for event, fact in log.of(AtQuota)),
    ]
    return [Mark(event.seq, tone, describe(event.fact) or "", row) for event, tone, row in found]
