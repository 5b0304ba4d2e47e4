"""A game that the viewer has never heard of, with markup in every name that a plug-in chooses."""

from tests.fixtures.solo import Solo
from tests.viewer.samples import DUEL, MARKUP, rewritten
from tiltyard.compose import plugins
from tiltyard.core.episode import Entrant, Score, SeatPin
from tiltyard.core.events import Fact

ROLE, PART = f"runner{MARKUP}", f"laps{MARKUP}"


class Lapped(Fact):
    type = f"race.lapped{MARKUP}"
    number: int


class Race(Solo):
    name, roles, facts = f"race{MARKUP}", (ROLE,), (Lapped,)

    def score(self, events, rule_set):
        laps = [event for event in events if isinstance(event.fact, Lapped)]
        if any(lap.fact.number < 0 for lap in laps):
            raise ArithmeticError("a lap was run backwards")
        share, cited = len(laps) / 4, tuple(lap.seq for lap in laps)
        return {ROLE: Score(score=100 * share, parts={PART: share}, evidence={PART: cited}, notes=(MARKUP,))}

    def describe(self, fact):
        return f"lap {fact.number}{MARKUP}"


def race(out, monkeypatch, laps):
    monkeypatch.setitem(plugins.BUILT_IN["game"], Race.name, f"{__name__}:Race")
    seat = SeatPin(role=ROLE, entrant=Entrant(name="hare", harness="bot", version="1"))
    return rewritten(DUEL, out, [Lapped(number=number) for number in laps], game=Race.name, seats=[seat])
