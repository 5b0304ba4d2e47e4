"""Schedules that need no results."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations, count, islice


def calibration(entrants: Sequence[str], tasks: Sequence[str], seed: int) -> Iterator[tuple[str, str, str]]:
    """Endless random matches that use every pair, and every task, once before they use any again."""
    chance = random.Random(seed)
    pairs = list(combinations(sorted(entrants), 2))
    on = (task for _ in count() for task in chance.sample(sorted(tasks), len(tasks)))
    for lap in count():
        for index, (a, b) in enumerate(chance.sample(pairs, len(pairs))):
            yield (a, b, next(on)) if (lap + index) % 2 else (b, a, next(on))


def calibration_batch(
    entrants: Sequence[str], tasks: Sequence[str], seed: int, wanted: range
) -> list[tuple[str, str, str]]:
    return list(islice(calibration(entrants, tasks, seed), wanted.start, wanted.stop))
