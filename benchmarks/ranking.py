"""Ranks simulated seasons of 12 entrants, 40 tasks and 466 matches, whose true scores are known.

Each of 100 seeds makes a plain world and a misspecified one (see simulation.py). A world is played three times with a
random schedule, and once with the adaptive one. RMSE is over every entrant and season, in points, and coverage is the
share of 90% intervals that hold the truth. It takes about ten minutes.
"""

from itertools import islice

import numpy as np

from benchmarks.simulation import Array, World
from tiltyard.analysis.expectation import Expectation, expect
from tiltyard.analysis.latent import fit
from tiltyard.analysis.scheduler import calibration, propose

SEEDS, MATCHES, CALIBRATION, BATCH, RANDOM_SEASONS = 100, 466, 48, 24, 3
SIZES = [*range(CALIBRATION, MATCHES, BATCH), MATCHES]


def judged(expected: Expectation, world: World) -> tuple[float, float]:
    """The mean squared error, and the coverage."""
    errors = expected.scores - world.truth
    return float(np.mean(errors**2)), float(np.mean(np.abs(errors) <= expected.margins))


def at_random(world: World) -> tuple[float, float]:
    return judged(expect(fit(world.play_at_random(MATCHES))), world)


def adaptively(world: World, seed: int) -> list[tuple[float, float]]:
    """How the ranking stands at each of SIZES."""
    matches = world.play(list(islice(calibration(world.names, list(world.tasks), seed), CALIBRATION)))
    course = []
    for _ in SIZES:
        model = fit(matches, world.names, world.tasks)
        course.append(judged(expected := expect(model), world))
        if room := min(BATCH, MATCHES - len(matches)):
            matches += world.play(propose(model, expected, matches, room))
    return course


def matches_to_reach(target: float, errors: Array) -> float:
    """Where the falling curve of errors crosses the target for the last time."""
    above = int(np.flatnonzero(errors > target)[-1])
    if above == len(SIZES) - 1:
        return np.inf
    return float(np.interp(target, errors[[above + 1, above]], [SIZES[above + 1], SIZES[above]]))


def main() -> None:
    for name, misspecified in (("plain", False), ("misspecified", True)):
        random, adaptive = [], []
        for seed in range(SEEDS):
            world = World(seed, misspecified=misspecified)
            random += [at_random(world) for _ in range(RANDOM_SEASONS)]
            adaptive.append(adaptively(world, seed))
        (squared, coverage), (curve, covered) = np.mean(random, axis=0), np.mean(adaptive, axis=0).T
        needed = matches_to_reach(np.sqrt(squared), np.sqrt(curve))
        print(f"{name}, random:   RMSE {np.sqrt(squared):.3f}, coverage {coverage:.1%}")
        print(f"{name}, adaptive: RMSE {np.sqrt(curve[-1]):.3f}, coverage {covered[-1]:.1%}", end=" ")
        print(f"({covered.min():.1%} to {covered.max():.1%} over all batches)")
        print(
            f"{name}, adaptive equals random's error at {needed:.0f} matches: {1 - needed / MATCHES:.0%} fewer",
            flush=True,
        )
