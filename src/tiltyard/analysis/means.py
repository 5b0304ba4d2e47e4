"""Ranks the entrants of any game, role by role, by their mean score."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, variance

from scipy.special import stdtrit

from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.core.matches import Appearance

FEW_TASKS = 5


def clustered_interval(by_task: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """The mean of the tasks' mean scores, and a 90% interval for it over tasks like these.

    Repeats of a task are not independent, so the task is the unit. The interval is Wilson's, at the sample size that
    the spread between tasks implies, with Student's quantile. It stays within 0 to 100, and a perfect record does not
    get an interval of no width.
    """
    shares = [fmean(scores) / 100 for scores in by_task]
    mean, tasks = fmean(shares), len(shares)
    if tasks < 2:
        return 100 * mean, 0.0, 100.0
    spread = variance(shares) / tasks
    size = mean * (1 - mean) / spread if spread > 1e-12 else tasks
    if all(score in (0, 100) for scores in by_task for score in scores):
        size = min(size, sum(map(len, by_task)))
    pull = float(stdtrit(tasks - 1, 0.95)) ** 2 / size
    centre, half = (mean + pull / 2) / (1 + pull), math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return 100 * mean, 100 * max(0.0, min(centre - half, mean)), 100 * min(1.0, max(centre + half, mean))


def rank_by_means(appearances: Sequence[Appearance], episodes: int) -> Leaderboard:
    seats: dict[str, dict[str, list[Appearance]]] = defaultdict(lambda: defaultdict(list))
    for appearance in appearances:
        seats[appearance.role][appearance.entrant].append(appearance)
    standings, notes = [], []
    for role, entrants in seats.items():
        scores = {name: by_task for name, own in entrants.items() if (by_task := _by_task(own))}
        found = [_standing(entrants[name], list(by_task.values())) for name, by_task in scores.items()]
        standings += sorted(found, key=lambda standing: (-standing.score, standing.name))
        if len({frozenset(by_task) for by_task in scores.values()}) > 1:
            notes.append(
                f"As {role}, the entrants did not all play the same tasks, so their means differ for that too."
            )
    return Leaderboard(model="means", matches=episodes, entrants=tuple(standings), notes=tuple(notes))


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
        void=sum(appearance.void for appearance in own),
        provisional=len(by_task) < FEW_TASKS,
        cost_usd=fmean(appearance.cost_usd for appearance in own if appearance.score is not None),
    )
