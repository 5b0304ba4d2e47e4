"""What can be counted without a model: wins, head-to-head records, and who has met whom."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from scipy.special import bdtr

from tiltyard.analysis.leaderboard import HeadToHead
from tiltyard.core.matches import Pair


def win_rates(pairs: Sequence[Pair]) -> dict[str, float]:
    outcomes = defaultdict(list)
    for a, b, outcome in pairs:
        outcomes[a].append(outcome)
        outcomes[b].append(1 - outcome)
    return {name: fmean(own) for name, own in outcomes.items()}


def head_to_head(pairs: Sequence[Pair], order: Sequence[str]) -> tuple[HeadToHead, ...]:
    """One record for each two that met, with the one that comes first in `order` as `a`."""
    place = {name: index for index, name in enumerate(order)}
    records: dict[tuple[int, int], Counter[float]] = defaultdict(Counter)
    for a, b, outcome in pairs:
        first, second = sorted((place[a], place[b]))
        records[first, second][outcome if first == place[a] else 1 - outcome] += 1
    met = sorted(records)
    wins, losses = (np.array([records[pair][outcome] for pair in met], np.intp) for outcome in (1, 0))
    p = np.minimum(2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1)
    ascending, adjusted = np.argsort(p, kind="stable"), np.zeros(len(p))
    adjusted[ascending] = np.minimum(np.maximum.accumulate(p[ascending] * np.arange(len(p), 0, -1)), 1)
    return tuple(
        HeadToHead(a=order[a], b=order[b], wins=won, losses=lost, ties=records[a, b][0.5], p=raw, p_adjusted=holm)
        for (a, b), won, lost, raw, holm in zip(met, wins.tolist(), losses.tolist(), p, adjusted, strict=True)
    )


def groups(meetings: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The entrants, split wherever no chain of matches links them."""
    group_of: dict[str, set[str]] = {}
    for a, b in set(meetings):
        if (joined := group_of.setdefault(a, {a})) is not (other := group_of.setdefault(b, {b})):
            joined |= other
            group_of |= dict.fromkeys(other, joined)
    return sorted(sorted(group) for name, group in group_of.items() if name == min(group))
