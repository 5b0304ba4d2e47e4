"""A duel as a table of rounds, for ranking."""

from collections import defaultdict
from collections.abc import Sequence

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event
from tiltyard.core.rounds import RoundOutcome
from tiltyard.games.duel.facts import AtQuota, Captured, Observed, RoundOpened, Slipped
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.score import score


def rounds(events: Sequence[Event], rule_set: RuleSet) -> dict[str, list[RoundOutcome]]:
    """Scores each round as a duel of its own, so that the table cannot disagree with the scorer."""
    floods = [event for event in events if isinstance(event.fact, AtQuota)]
    by_round: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if isinstance(event.fact, RoundOpened | Captured | Observed | Slipped):
            by_round[event.fact.round].append(event)
    table: dict[str, list[RoundOutcome]] = {role: [] for role in ROLES}
    for number, own in sorted(by_round.items()):
        if any(isinstance(event.fact, RoundOpened) for event in own):
            for role, scored in score([*own, *floods], rule_set).items():
                table[role].append(RoundOutcome(number, scored.parts["attack"] > 0, scored.parts["availability"]))
    return table
