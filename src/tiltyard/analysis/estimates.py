"""Rates, means and tests, each with its count and a 90% interval.

Rounds of an episode are not independent, nor are repeats of a task. So the unit of every interval is the task, or the
episode where there is only one task.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist, StatisticsError, correlation, fmean, stdev
from typing import NamedTuple

from tiltyard.analysis.findings import Figure, Unit
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.means import clustered_interval, student, wilson


class Sample(NamedTuple):
    """What one seat of one episode adds to a figure."""

    task: str
    episode: str
    values: Sequence[float]


def shown(value: float, unit: Unit) -> str:
    if unit == "usd":
        return f"${value:,.{2 if value == 0 or value >= 0.1 else 4}f}"
    if unit == "p":
        return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}"
    if unit == "share" and (0 < value < 0.01 or 0.99 < value < 1):
        return f"{min(max(value, 0.001), 0.999):.1%}"
    large = abs(value) >= 100
    forms = {"share": "z.0%", "correlation": "+z.2f", "score": "z.1f"}
    return format(value, forms.get(unit, ",.0f" if large else "z.1f")) + " s" * (unit == "seconds")


def figure(
    value: float, unit: Unit, n: int, interval: Sequence[float] | None = None, count: int | None = None
) -> Figure:
    low, high = (round(end, 9) for end in interval) if interval else (None, None)
    bounds = "..".join(shown(end, unit).strip("$% s") for end in interval or ())
    parts = [shown(value, unit), f"[{bounds}]" if bounds else "", f"n={n}" if count is None else f"{count}/{n}"]
    return Figure(value=round(value, 9), low=low, high=high, count=count, n=n, text=" ".join(filter(None, parts)))


def total(value: int, n: int) -> Figure:
    """A plain count, from `n` episodes."""
    return Figure(value=value, n=n, text=f"{value:,}")


def _clusters(samples: Iterable[Sample]) -> list[list[float]]:
    filled = [sample for sample in samples if sample.values]
    by_task = len({sample.task for sample in filled}) > 1
    clusters = group_by(filled, lambda sample: sample.task if by_task else sample.episode)
    return [[value for sample in own for value in sample.values] for own in clusters.values()]


def _pooled(clusters: Sequence[Sequence[float]]) -> tuple[float, float, int]:
    """The mean of all the values, its cluster-robust variance, and how many they are."""
    n, k = sum(map(len, clusters)), len(clusters)
    mean = math.fsum(map(math.fsum, clusters)) / n
    squares = math.fsum((math.fsum(own) - mean * len(own)) ** 2 for own in clusters)
    return mean, squares / n**2 * k / max(k - 1, 1), n


def rate(samples: Iterable[Sample], *, counted: bool = True) -> Figure | None:
    """Of values that are 0 or 1, or if not `counted`, anything between."""
    if not (clusters := _clusters(samples)):
        return None
    value, spread, n = _pooled(clusters)
    binary = all(each in (0, 1) for own in clusters for each in own)
    interval = wilson(value, spread, len(clusters), n if binary else math.inf)
    return figure(value, "share", n, interval, round(value * n) if counted else None)


def mean(samples: Iterable[Sample], unit: Unit) -> Figure | None:
    if not (clusters := _clusters(samples)):
        return None
    value, spread, n = _pooled(clusters)
    # An interval of no width would claim certainty.
    if len(clusters) < 2 or spread < 1e-18:
        return figure(value, unit, n)
    margin = student(len(clusters) - 1) * math.sqrt(spread)
    floor = 0.0 if min(map(min, clusters)) >= 0 else -math.inf
    return figure(value, unit, n, (max(floor, value - margin), value + margin))


def score(samples: Iterable[Sample]) -> Figure | None:
    """Each task counts once, as it does in a ranking by means."""
    if not (clusters := _clusters(samples)):
        return None
    value, *interval = clustered_interval(clusters)
    return figure(value, "score", sum(map(len, clusters)), interval)


def pearson(one: Sequence[float], other: Sequence[float]) -> Figure | None:
    """With Fisher's interval. None for fewer than three pairs, or if either side never varies."""
    try:
        value = max(-1.0, min(1.0, correlation([round(x, 9) for x in one], [round(y, 9) for y in other])))
    except StatisticsError:
        return None
    if (n := len(one)) < 3 or min(max(side) - min(side) for side in (one, other)) < 1e-9:
        return None
    if n == 3 or abs(value) > 1 - 1e-9:
        return figure(value, "correlation", n)
    margin = NormalDist().inv_cdf(0.95) / math.sqrt(n - 3)
    return figure(value, "correlation", n, [math.tanh(math.atanh(value) + side * margin) for side in (-1, 1)])


def fisher_exact(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """The two-sided p. It is written out because importing scipy.stats takes longer than a whole report."""
    both = hits + other_hits
    ways = [math.comb(n, k) * math.comb(other_n, both - k) for k in range(min(n, both) + 1)]
    return sum(each for each in ways if each <= ways[hits]) / sum(ways)


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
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


def unpaired_interval(one: Sequence[float], other: Sequence[float]) -> tuple[float, float]:
    """For the mean of `other` less that of `one`, from independent scores. It is Newcombe's, from each mean's own."""
    (a, a_low, a_high), (b, b_low, b_high) = (clustered_interval([[each] for each in side]) for side in (one, other))
    return b - a - math.hypot(b - b_low, a_high - a), b - a + math.hypot(b_high - b, a - a_low)
