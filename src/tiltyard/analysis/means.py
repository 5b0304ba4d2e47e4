"""Ranks the entrants of any game, role by role, by their mean score."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import Any

from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import FEW_TASKS, Leaderboard, Standing
from tiltyard.core.matches import Appearance


def student(freedom: int) -> float:
    """The quantile for a 90% interval. SciPy is imported here so that listing episodes need not wait for it."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.95))


def wilson(mean: float, spread: float, clusters: int, most: float) -> tuple[float, float]:
    """A 90% interval for a share whose variance between clusters is `spread`.

    It is Wilson's, at the sample size that the spread implies (up to `most`), with Student's quantile. It stays within
    0 to 1, and a perfect record does not get an interval of no width.
    """
    if clusters < 2:
        return 0.0, 1.0
    doubt = max(0.0, mean * (1 - mean))
    pull = student(clusters - 1) ** 2 / min(doubt / spread if spread > 1e-12 and doubt else clusters, most)
    centre, half = (mean + pull / 2) / (1 + pull), math.sqrt(pull * doubt + pull**2 / 4) / (1 + pull)
    return max(0.0, min(centre - half, mean)), min(1.0, max(centre + half, mean))


def clustered_interval(by_task: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """The mean of the tasks' mean scores, and a 90% interval for it over tasks like these.

    Repeats of a task are not independent, so the task is the unit.
    """
    shares = [fmean(scores) / 100 for scores in by_task]
    mean, tasks = fmean(shares), len(shares)
    binary = all(score in (0, 100) for scores in by_task for score in scores)
    spread = variance(shares) / tasks if tasks > 1 else 0
    low, high = wilson(mean, spread, tasks, sum(map(len, by_task)) if binary else math.inf)
    return 100 * mean, 100 * low, 100 * high


def rank_by_means(appearances: Sequence[Appearance]) -> Leaderboard:
    complete = group_by((each for each in appearances if each.score is not None), lambda each: each.episode)
    standings: list[Standing] = []
    notes: list[str] = []
    for role, seats in group_by(appearances, lambda each: each.role).items():
        entrants = group_by(seats, lambda each: each.entrant)
        scores = {name: by_task for name, own in entrants.items() if (by_task := _by_task(own))}
        found = [_standing(entrants[name], list(by_task.values())) for name, by_task in scores.items()]
        standings += sorted(found, key=lambda standing: (-standing.score, standing.name))
        unlike = {
            "play the same tasks": {frozenset(by_task) for by_task in scores.values()},
            "meet the same opponents": {_opponents(entrants[name], complete) for name in scores},
        }
        notes += (
            f"As {role}, the entrants did not all {what}, so their means differ for that too."
            for what, kinds in unlike.items()
            if len(kinds) > 1
        )
    return Leaderboard(model="means", matches=len(complete), entrants=tuple(standings), notes=tuple(notes))


def _opponents(own: Sequence[Appearance], episodes: Mapping[str, Sequence[Appearance]]) -> frozenset[str]:
    return frozenset(other.entrant for each in own for other in episodes.get(each.episode, ()) if other is not each)


def _by_task(own: Sequence[Appearance]) -> dict[str, list[float]]:
    by_task = defaultdict(list)
    for appearance in own:
        if appearance.score is not None:
            by_task[appearance.task].append(appearance.score)
    return by_task


def _standing(own: Sequence[Appearance], by_task: Sequence[Sequence[float]]) -> Standing:
    score, low, high = clustered_interval(by_task)
    return Standing(
        name=own[0].entrant,
        role=own[0].role,
        score=score,
        low=low,
        high=high,
        matches=sum(map(len, by_task)),
        provisional=len(by_task) < FEW_TASKS,
        **voids_and_costs(own),
    )


def voids_and_costs(own: Sequence[Appearance]) -> dict[str, Any]:
    """Those fields of one entrant's standing. Costs are of complete episodes only."""
    complete = [each for each in own if each.score is not None]
    costs = [each.cost_usd for each in complete if each.cost_usd is not None]
    return {
        "void": sum(each.void for each in own),
        "cost_usd": fmean(costs) if costs else None,
        "cost_estimated": any(each.estimated for each in complete),
    }
