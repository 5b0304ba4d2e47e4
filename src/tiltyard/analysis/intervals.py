"""90% intervals for a weighted mean over tasks. Rankings, reports and comparisons all take theirs from here.

"On these tasks" holds the tasks fixed, so only the differences between repeats count, and its unit is the episode.
"On tasks like these" takes the tasks for a sample of others, and its unit is the task.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from tiltyard.analysis.findings import Scope
from tiltyard.analysis.grouping import group_by

# Half the width of a central 90% interval, in standard deviations.
Z90 = NormalDist().inv_cdf(0.95)
Bounds = tuple[float, float]


class Stratum(NamedTuple):
    """Repeats of one task. The weights of a figure's strata sum to 1.

    `size` is how many independent trials they are worth, and `variance` is that of their mean, if they can show it.
    """

    task: str
    weight: float
    mean: float
    size: float
    variance: float | None


def stratum(task: str, weight: float, episodes: Sequence[Sequence[float]]) -> Stratum:
    """The values of one episode, such as its rounds, are not independent, and make one trial."""
    count, n = sum(map(len, episodes)), len(episodes)
    mean = math.fsum(map(math.fsum, episodes)) / count
    squares = math.fsum((math.fsum(own) - mean * len(own)) ** 2 for own in episodes) / count**2
    size = count**2 / sum(len(own) ** 2 for own in episodes)
    return Stratum(task, weight, mean, size, squares * n / (n - 1) if n > 1 else None)


def student(freedom: float) -> float:
    """The quantile for a 90% interval. SciPy is imported here so that listing episodes need not wait for it."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.95))


def weighted_mean(strata: Sequence[Stratum]) -> float:
    return math.fsum(each.weight * each.mean for each in strata)


def too_few(strata: Sequence[Stratum], scope: Scope) -> bool:
    """Whether there is just one of the unit that the interval counts."""
    if scope == "these-tasks":
        return len(strata) == 1 and strata[0].variance is None
    return len({each.task for each in strata}) == 1


def share_interval(strata: Sequence[Stratum], scope: Scope, *, binary: bool) -> Bounds:
    """For values from 0 to 1. They are `binary` if each trial gave 0 or 1. With too few, it runs from 0 to 1."""
    if too_few(strata, scope):
        return 0.0, 1.0
    mean = min(max(weighted_mean(strata), 0.0), 1.0)
    low, high = _stratified_wilson(strata, mean, binary)
    if scope == "tasks-like-these":
        # Other tasks are never better known than these, however alike these happen to be.
        wider = _clustered_wilson(mean, *_between_tasks(strata))
        low, high = min(low, wider[0]), max(high, wider[1])
    return max(0.0, low), min(1.0, high)


def mean_interval(strata: Sequence[Stratum], scope: Scope) -> Bounds | None:
    """Student's, for values with no upper limit. None with too few, or if nothing varied: no width claims certainty."""
    if too_few(strata, scope):
        return None
    spreads = [_within_tasks(strata), *([_between_tasks(strata)] if scope == "tasks-like-these" else [])]
    mean, margin = weighted_mean(strata), max(student(freedom) * math.sqrt(variance) for variance, freedom in spreads)
    return (mean - margin, mean + margin) if margin > 1e-9 * max(1.0, abs(mean)) else None


def _trial_weight(each: Stratum) -> float:
    return each.weight**2 / each.size


def _within_tasks(strata: Sequence[Stratum]) -> tuple[float, float]:
    """The variance of the mean over repeats, and its degrees of freedom (Satterthwaite's).

    A task that was played once is charged its distance from the mean. That errs wide, since some of it is not luck.
    """
    mean, total = weighted_mean(strata), math.fsum(map(_trial_weight, strata))

    def variance(each: Stratum) -> float:
        if each.variance is not None:
            return each.variance
        return (each.mean - mean) ** 2 / (1 - 2 * each.weight + total)

    freedom = total**2 / math.fsum(_trial_weight(each) ** 2 / max(each.size - 1, 1) for each in strata)
    most = max(math.fsum(each.size for each in strata) - 1, 1)
    return math.fsum(each.weight**2 * variance(each) for each in strata), min(freedom, most)


def _between_tasks(strata: Sequence[Stratum]) -> tuple[float, float]:
    """The cluster-robust variance of the mean, and its degrees of freedom."""
    mean, tasks = weighted_mean(strata), group_by(strata, lambda each: each.task).values()
    squares = math.fsum(math.fsum(each.weight * (each.mean - mean) for each in own) ** 2 for own in tasks)
    return squares * len(tasks) / (len(tasks) - 1), len(tasks) - 1


def _stratified_wilson(strata: Sequence[Stratum], mean: float, binary: bool) -> Bounds:
    """Each end is judged by the variance that the mean would have if that end were the truth.

    So repeats that happen to agree do not give an interval of no width. For successes on one task it is Wilson's own.
    """
    (variance, freedom), per_trial = _within_tasks(strata), math.fsum(map(_trial_weight, strata))
    doubt = mean * (1 - mean)
    # What a coin's variance would be within a task. It is under `doubt` by as much as the tasks differ.
    coin = math.fsum(s.weight * (doubt if s.variance is None else s.mean * (1 - s.mean) + s.variance) for s in strata)
    coin = min(coin, doubt)
    if binary or doubt < 1e-12:
        quantile, dispersion = Z90, 1.0
    else:
        # Scores that are not all or nothing vary less than a coin does, and an episode that was not seen would too.
        spread = math.fsum(s.weight * ((s.mean - mean) ** 2 + (s.variance or 0) * (s.size - 1)) for s in strata)
        quantile, dispersion = student(freedom), min(spread / doubt + per_trial, 1.0)
    variance = min(max(variance, doubt * per_trial**2 / 2), doubt * per_trial)
    pull = quantile**2 * dispersion * per_trial

    def reach(room: float) -> float:
        """The root of d² = quantile² (variance + dispersion per_trial (slope d - d²))."""
        if room < 1e-12:
            return 0.0
        lean = pull * (1 - 2 * coin / room) / 2
        return (lean + math.sqrt(lean**2 + (1 + pull) * quantile**2 * variance)) / (1 + pull)

    return mean - reach(mean), mean + reach(1 - mean)


def _clustered_wilson(mean: float, variance: float, freedom: float) -> Bounds:
    """Wilson's, with Student's quantile, at the sample size that the variance between tasks implies."""
    doubt = mean * (1 - mean)
    pull = student(freedom) ** 2 / (doubt / variance if variance > 1e-12 and doubt else freedom + 1)
    centre, half = (mean + pull / 2) / (1 + pull), math.sqrt(pull * doubt + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half
