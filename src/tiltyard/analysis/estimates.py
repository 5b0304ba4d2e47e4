"""Rates, means and tests, each with its count and a 90% interval."""

import math
from collections.abc import Collection, Iterable, Sequence
from statistics import StatisticsError, correlation
from typing import NamedTuple

from tiltyard.analysis.findings import Figure, Scope, Unit
from tiltyard.analysis.intervals import (
    Z90,
    Bounds,
    Stratum,
    mean_interval,
    share_interval,
    stratum,
    too_few,
    weighted_mean,
)

# The values of each episode, by task and episode.
ByTask = dict[str, dict[str, list[float]]]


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
    value: float,
    unit: Unit,
    n: int,
    interval: Sequence[float] | None = None,
    tally: tuple[int, int] | None = None,
    *,
    too_few: bool = False,
) -> Figure:
    low, high = (round(end, 9) for end in interval) if interval else (None, None)
    bounds = "too few" if too_few else "..".join(shown(end, unit).strip("$% s") for end in interval or ())
    count = tally[0] if tally and tally[1] == n else None
    parts = [shown(value, unit), bounds and f"[{bounds}]", tally and "{}/{}".format(*tally), count is None and f"n={n}"]
    text = " ".join(part for part in parts if part)
    return Figure(value=round(value, 9), low=low, high=high, count=count, n=n, text=text, tally=tally, too_few=too_few)


def total(value: int, n: int) -> Figure:
    """A plain count, from `n` episodes."""
    return Figure(value=value, n=n, text=f"{value:,}")


def estimated(
    strata: Sequence[Stratum],
    episodes: Collection[str],
    scope: Scope,
    unit: Unit,
    interval: Bounds | None,
    tally: tuple[int, int] | None = None,
) -> Figure:
    """The figure for the mean of the strata. Those of a score are shares, as is its interval."""
    scale = 100 if unit == "score" else 1
    n = len(episodes if scope == "these-tasks" else {each.task for each in strata})
    bounds = [scale * end for end in interval or ()]
    found = figure(scale * weighted_mean(strata), unit, n, bounds, tally, too_few=too_few(strata, scope))
    return found.resting_on(episodes)


def _by_task(samples: Iterable[Sample], scale: float = 1) -> ByTask:
    """Two seats of one episode make one trial."""
    found: ByTask = {}
    for task, episode, values in samples:
        if values:
            scaled = values if scale == 1 else [value / scale for value in values]
            found.setdefault(task, {}).setdefault(episode, []).extend(scaled)
    return found


def _values(tasks: ByTask) -> list[float]:
    return [value for episodes in tasks.values() for own in episodes.values() for value in own]


def _episodes(tasks: ByTask) -> list[str]:
    return [episode for episodes in tasks.values() for episode in episodes]


def _pooled(tasks: ByTask) -> list[Stratum]:
    """Every value counts once."""
    counts = {task: sum(map(len, own.values())) for task, own in tasks.items()}
    n = sum(counts.values())
    return [stratum(task, counts[task] / n, [*own.values()]) for task, own in tasks.items()]


def _binary(tasks: ByTask) -> bool:
    return all(set(own) in ({0}, {1}) for episodes in tasks.values() for own in episodes.values())


def rate(samples: Iterable[Sample], scope: Scope = "these-tasks", *, counted: bool = True) -> Figure | None:
    """Of values that are 0 or 1, or if not `counted`, anything between."""
    if not (tasks := _by_task(samples)):
        return None
    strata, values = _pooled(tasks), _values(tasks)
    interval, tally = share_interval(strata, scope, binary=_binary(tasks)), (round(sum(values)), len(values))
    return estimated(strata, _episodes(tasks), scope, "share", interval, tally if counted else None)


def mean(samples: Iterable[Sample], unit: Unit, scope: Scope = "these-tasks") -> Figure | None:
    if not (tasks := _by_task(samples, 100 if unit == "score" else 1)):
        return None
    interval = mean_interval(strata := _pooled(tasks), scope)
    if interval and min(_values(tasks)) >= 0:
        interval = max(0.0, interval[0]), interval[1]
    return estimated(strata, _episodes(tasks), scope, unit, interval)


def score(samples: Iterable[Sample], scope: Scope = "these-tasks") -> Figure | None:
    """The mean of the tasks' means, so that each task counts once. A ranking by means gives this same figure."""
    if not (tasks := _by_task(samples, 100)):
        return None
    strata = [stratum(task, 1 / len(tasks), [*own.values()]) for task, own in tasks.items()]
    return estimated(strata, _episodes(tasks), scope, "score", share_interval(strata, scope, binary=_binary(tasks)))


def score_bounds(samples: Iterable[Sample], scope: Scope) -> tuple[float, float, float]:
    """The score, and the ends of its interval, for a caller that has at least one value."""
    found = score(samples, scope)
    assert found is not None and found.low is not None and found.high is not None
    return found.value, found.low, found.high


def pearson(one: Sequence[float], other: Sequence[float]) -> Figure | None:
    """With Fisher's interval. None for fewer than three pairs, or if either side never varies."""
    try:
        value = max(-1.0, min(1.0, correlation([round(x, 9) for x in one], [round(y, 9) for y in other])))
    except StatisticsError:
        return None
    if (n := len(one)) < 3 or min(max(side) - min(side) for side in (one, other)) < 1e-9:
        return None
    if n == 3 or abs(value) > 1 - 1e-9:
        return figure(value, "correlation", n, too_few=n == 3)
    margin = Z90 / math.sqrt(n - 3)
    return figure(value, "correlation", n, [math.tanh(math.atanh(value) + side * margin) for side in (-1, 1)])


def fisher_exact(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """The two-sided p. It is written out because importing scipy.stats takes longer than a whole report."""
    both = hits + other_hits
    ways = [math.comb(n, k) * math.comb(other_n, both - k) for k in range(min(n, both) + 1)]
    return sum(each for each in ways if each <= ways[hits]) / sum(ways)
