"""The difference between two runs' scores on the same tasks, with its 90% interval."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal

from tiltyard.analysis import estimates
from tiltyard.analysis.findings import Figure, Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.intervals import Bounds, student


def difference(
    a: Sequence[estimates.Sample], b: Sequence[estimates.Sample], scope: Scope
) -> tuple[Figure, Literal["episode", "task"]]:
    """B's score less A's, and the unit that its `n` counts. Both sides have played the same tasks."""
    one, other = (group_by(side, lambda sample: sample.task) for side in (a, b))
    gaps = [_mean(other[task]) - _mean(one[task]) for task in one]
    value, episodes = fmean(gaps), len({sample.episode for sample in (*a, *b)})
    unrepeated = sum(min(len(one[task]), len(other[task])) == 1 for task in one)
    once_each = all(len({sample.episode for sample in side}) == 1 for side in (a, b))
    if len(gaps) == 1 and (scope == "tasks-like-these" or once_each):
        return estimates.figure(value, "score", 1, (-100, 100), too_few=True), "task"
    # Without repeats, only pairing can tell luck from the differences between tasks.
    if 2 * unrepeated > len(gaps) > 1:
        return estimates.figure(value, "score", len(gaps), paired_interval(gaps)), "task"
    low, high = _newcombe(a, b)
    if scope == "these-tasks":
        return estimates.figure(value, "score", episodes, (low, high)), "episode"
    wider = paired_interval(gaps)
    return estimates.figure(value, "score", len(gaps), (min(low, wider[0]), max(high, wider[1]))), "task"


def _mean(samples: Sequence[estimates.Sample]) -> float:
    return fmean(value for sample in samples for value in sample.values)


def paired_interval(differences: Sequence[float]) -> Bounds:
    """Student's interval for the mean of differences in score, each from one of several tasks.

    Where all the tasks agree it would have no width. It then allows for the largest share of tasks that could differ to
    the utmost and still be missed one time in ten.
    """
    centre, n = fmean(differences), len(differences)
    if (spread := stdev(differences)) < 1e-9:
        unseen = 1 - 0.1 ** (1 / n)
        return centre - unseen * (100 + centre), centre + unseen * (100 - centre)
    margin = student(n - 1) * spread / math.sqrt(n)
    return max(-100.0, centre - margin), min(100.0, centre + margin)


def _newcombe(a: Sequence[estimates.Sample], b: Sequence[estimates.Sample]) -> Bounds:
    """From each side's own interval on these tasks. Where the two played each other, one's luck is the other's loss."""
    (x, x_low, x_high), (y, y_low, y_high) = (estimates.score_bounds(side, "these-tasks") for side in (a, b))
    own, theirs = ({sample.episode for sample in side} for side in (a, b))
    opposed = len(own & theirs) / math.sqrt(len(own) * len(theirs))

    def joined(one: float, other: float) -> float:
        return math.sqrt(one**2 + other**2 + 2 * opposed * one * other)

    return max(-100.0, y - x - joined(y - y_low, x_high - x)), min(100.0, y - x + joined(y_high - y, x - x_low))
