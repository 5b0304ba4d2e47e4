"""Ranks the entrants of any game, role by role, by their mean score."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from tiltyard.analysis.estimates import Sample, score_bounds
from tiltyard.analysis.findings import SCOPES, Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import FEW_TASKS, Leaderboard, Standing
from tiltyard.core.matches import Appearance


def rank_by_means(appearances: Sequence[Appearance], scope: Scope = "these-tasks") -> Leaderboard:
    complete = group_by((each for each in appearances if each.score is not None), lambda each: each.episode)
    standings: list[Standing] = []
    notes: list[str] = []
    for role, seats in group_by(appearances, lambda each: each.role).items():
        entrants = group_by(seats, lambda each: each.entrant)
        scores = {name: samples for name, own in entrants.items() if (samples := _samples(own))}
        found = [_standing(entrants[name], samples, scope) for name, samples in scores.items()]
        standings += sorted(found, key=lambda standing: (-standing.score, standing.name))
        unlike = {
            "play the same tasks": {frozenset(sample.task for sample in own) for own in scores.values()},
            "meet the same opponents": {_opponents(entrants[name], complete) for name in scores},
        }
        notes += (
            f"As {role}, the entrants did not all {what}, so their means differ for that too."
            for what, kinds in unlike.items()
            if len(kinds) > 1
        )
    if few := dict.fromkeys(standing.name for standing in standings if standing.too_few):
        notes.append(f"One {SCOPES[scope].unit} is too few for an interval: {', '.join(few)}.")
    return Leaderboard(
        model="means", interval=scope, matches=len(complete), entrants=tuple(standings), notes=tuple(notes)
    )


def _opponents(own: Sequence[Appearance], episodes: Mapping[str, Sequence[Appearance]]) -> frozenset[str]:
    return frozenset(other.entrant for each in own for other in episodes.get(each.episode, ()) if other is not each)


def _samples(own: Sequence[Appearance]) -> list[Sample]:
    return [Sample(each.task, each.episode, [each.score]) for each in own if each.score is not None]


def _standing(own: Sequence[Appearance], samples: Sequence[Sample], scope: Scope) -> Standing:
    (score, low, high), tasks = score_bounds(samples, scope), len({sample.task for sample in samples})
    n = len(samples) if scope == "these-tasks" else tasks
    return Standing(
        name=own[0].entrant,
        role=own[0].role,
        score=score,
        low=low,
        high=high,
        n=n,
        too_few=n < 2,
        matches=len(samples),
        provisional=tasks < FEW_TASKS,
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
