"""When in a round the referee checks a side."""

import random

from tiltyard.games.duel.rules import DuelRules


def check_times(rules: DuelRules, chance: random.Random) -> list[float]:
    """Seconds after the round opens.

    Each time is drawn over the whole round, and the count is random too. With one check to a slot, or a known count, a
    defender who had seen a check would know that it could go down for a while unseen.
    """
    count = max(rules.min_checks, round(rules.time / rules.probe_interval))
    while chance.random() < 0.5:
        count += 1
    return sorted(chance.uniform(0, rules.time) for _ in range(count))
