"""Counts how often a 90% interval holds the truth, in simulated seasons of 2, 10 and 40 tasks.

Each season draws its tasks afresh from a population, and plays each 1, 2 or 5 times. The truth "on these tasks" is the
mean over the tasks drawn, and "on tasks like these" it is the population's. A season with too few for an interval holds
the truth. In duels, every pair of 4 entrants plays each task that often, and the population is the 40 tasks of a world
(see simulation.py). It takes a few minutes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import get_args

import numpy as np

from benchmarks.simulation import Array, World
from tiltyard.analysis import estimates
from tiltyard.analysis.differences import difference
from tiltyard.analysis.findings import Figure, Scope
from tiltyard.analysis.ranking import rank_by_latent
from tiltyard.analysis.repeats import Repeats, pass_all_k, pass_at_k, pass_rate

SEASONS, DUEL_SEASONS, TASKS, REPEATS = 300, 30, (2, 10, 40), (1, 2, 5)
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Population:
    """A task's true rate is Beta(a, b). A `graded` score varies around it, and any other is all or nothing."""

    a: float
    b: float
    graded: bool = False

    def play(self, chance: np.random.Generator, rates: Array, repeats: int) -> Array:
        rates = np.clip(rates, 1e-6, 1 - 1e-6)[:, None].repeat(repeats, 1)
        return chance.beta(8 * rates, 8 * (1 - rates)) if self.graded else 1.0 * (chance.random(rates.shape) < rates)


POPULATIONS = {
    "alike, near 50%": Population(20, 20),
    "varied, near 30%": Population(0.6, 1.4),
    "mostly sure either way": Population(0.2, 0.2),
    "near 0 (3%)": Population(0.6, 19.4),
    "near 1 (95%)": Population(9.5, 0.5),
    "graded, near 70": Population(7, 3, graded=True),
}


def samples(played: Array, side: str = "") -> list[estimates.Sample]:
    rows = enumerate(played.tolist())
    return [estimates.Sample(str(t), f"{side}{t}/{r}", [value]) for t, own in rows for r, value in enumerate(own)]


def coverage(kind: str, population: Population, tasks: int, repeats: int, seasons: int) -> dict[Scope, float]:
    """`kind` is score, mean, difference, pass@2 or pass^2."""
    chance, held = np.random.default_rng([tasks, repeats]), dict.fromkeys(SCOPES, 0)
    overall = float(_truth(kind, chance.beta(population.a, population.b, 200_000)).mean())
    for _ in range(seasons):
        rates = chance.beta(population.a, population.b, tasks)
        truths = float(_truth(kind, rates).mean()), overall
        for scope, truth, found in zip(SCOPES, truths, _figures(kind, population, chance, rates, repeats), strict=True):
            assert found is not None
            held[scope] += found.too_few or (found.low or 0) <= truth <= (found.high or 0)
    return {scope: count / seasons for scope, count in held.items()}


def _improved(rates: Array) -> Array:
    """The second run of a comparison gains most on the tasks that were open."""
    improved: Array = rates + rates * (1 - rates)
    return improved


def _truth(kind: str, rates: Array) -> Array:
    truths: dict[str, Array] = {
        "score": 100 * rates,
        "difference": 100 * (_improved(rates) - rates),
        "mean": rates,
        "pass@2": 1 - (1 - rates) ** 2,
        "pass^2": rates**2,
    }
    return truths[kind]


def _figures(
    kind: str, population: Population, chance: np.random.Generator, rates: Array, repeats: int
) -> Iterator[Figure | None]:
    played, after = (population.play(chance, own, repeats) for own in (rates, _improved(rates)))
    for scope in SCOPES:
        if kind == "score":
            yield estimates.score(samples(100 * played), scope)
        elif kind == "mean":
            yield estimates.mean(samples(played), "number", scope)
        elif kind == "difference":
            yield difference(samples(100 * played, "a"), samples(100 * after, "b"), scope)[0]
        else:
            runs = [
                Repeats(str(t), [f"{t}/{r}" for r in range(repeats)], int(sum(own))) for t, own in enumerate(played)
            ]
            yield pass_rate(runs, pass_at_k if kind == "pass@2" else pass_all_k, 2, scope)


def duel_coverage(tasks: int, repeats: int, seasons: int, *, misspecified: bool) -> dict[Scope, float]:
    held: dict[Scope, list[bool]] = {scope: [] for scope in SCOPES}
    for seed in range(seasons):
        world = World(seed, entrants=4, misspecified=misspecified)
        drawn, names = world.chance.integers(len(world.tasks), size=tasks), list(world.tasks)
        matches = [
            replace(match, task=str(place))
            for place, task in enumerate(drawn)
            for match in world.play([(a, b, names[task]) for a, b in combinations(world.names, 2)] * repeats)
        ]
        for scope, truth in zip(SCOPES, (world.truth_by_task[:, drawn].mean(1), world.truth), strict=True):
            board = rank_by_latent(matches, (), scope=scope)
            held[scope] += (each.low <= truth[world.names.index(each.name)] <= each.high for each in board.entrants)
    return {scope: float(np.mean(own)) for scope, own in held.items()}


def _print_row(label: str, measure: Callable[[int, int], dict[Scope, float]], least_repeats: int = 1) -> None:
    cells = (
        "/".join(f"{100 * share:3.0f}" for share in measure(tasks, repeats).values())
        if repeats >= least_repeats
        else " " * 7
        for tasks in TASKS
        for repeats in REPEATS
    )
    print(f"{label:36}", *cells, flush=True)


def main() -> None:
    print(f"{'these tasks / tasks like these':36}", *(f"{t:>3} x {repeats}" for t in TASKS for repeats in REPEATS))
    for name, misspecified in (("plain", False), ("misspecified", True)):
        _print_row(f"duels, {name}", partial(duel_coverage, seasons=DUEL_SEASONS, misspecified=misspecified))
    for kind in ("score", "difference", "pass@2", "pass^2", "mean"):
        for name, population in POPULATIONS.items():
            if kind in ("score", "difference") or population.graded == (kind == "mean"):
                measure = partial(coverage, kind, population, seasons=SEASONS)
                _print_row(f"{kind}, {name}", measure, 2 if kind.startswith("pass") else 1)
