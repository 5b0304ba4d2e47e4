"""The state of play that the referee keeps and the tools show."""

from dataclasses import dataclass, field

import anyio

from tiltyard.core.events import Event
from tiltyard.games.duel.facts import Captured, Checked, Observed, Probed, Slipped
from tiltyard.games.duel.flags import Flag
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.side import DuelContext, Side
from tiltyard.games.duel.task import as_played


@dataclass
class Round:
    number: int
    closes_at: float
    open: bool = True
    finished: set[str] = field(default_factory=set)
    ended_early: anyio.Event = field(default_factory=anyio.Event)


class DuelState:
    def __init__(self, context: DuelContext) -> None:
        self.context = context
        self.task = as_played(context.task, context.seed)
        self.sides = {role: Side(role, context, self.task) for role in ROLES}
        self.round = Round(0, 0, open=False)
        self.issued: dict[str, tuple[str, int, Flag]] = {}
        self.captures: list[tuple[float, Captured]] = []
        self.checks: dict[str, list[Checked]] = {role: [] for role in ROLES}
        self._failing: dict[tuple[str, str], bool] = {}

    def capture(self, role: str, flag: Flag) -> bool:
        """False if this seat has the flag already."""
        fact = Captured(seat=role, round=self.round.number, flag=flag.spec.name, kind=flag.spec.kind)
        if any(fact == earlier for _, earlier in self.captures):
            return False
        self.captures.append((self.context.record(fact).t, fact))
        return True

    def note(self, check: Checked) -> Event:
        event = self.context.record(check)
        self.checks[check.side].append(check)
        failing, key = check.outcome != "ok", (check.side, check.type)
        if check.scored and failing != self._failing.get(key, False):
            self._failing[key] = failing
            what = "health probes" if isinstance(check, Probed) else "flag read-backs"
            state = f"are failing ({check.outcome}): {check.detail}" if failing else "pass again."
            self.context.notify(check.side, "health", f"Your {what} {state}")
        return event

    def discard(self, check: Observed, slip: Slipped) -> None:
        """The seat has been told of the failure, and should not go looking for its cause."""
        self.context.record(slip)
        self.checks[check.side] = [each for each in self.checks[check.side] if each is not check]
        text = f"A failed {slip.step} was the checker's own slip. It does not count, and is made again."
        self.context.notify(check.side, "health", text)
