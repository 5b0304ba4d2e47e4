"""The adaptive schedule: calibration matches at random, and then batches by information gain."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, count, islice

from tiltyard.analysis.expectation import expect
from tiltyard.analysis.latent import fit
from tiltyard.analysis.scheduler import Proposal, propose
from tiltyard.core.matches import PROVISIONAL_BELOW, Match
from tiltyard.core.season import ScheduleSpec


def calibration(entrants: Sequence[str], tasks: Sequence[str], seed: int) -> Iterator[Proposal]:
    """Endless random matches that use every pair, and every task, once before they use any again."""
    chance = random.Random(seed)
    pairs = list(combinations(sorted(entrants), 2))
    on = (task for _ in count() for task in chance.sample(sorted(tasks), len(tasks)))
    while True:
        for a, b in chance.sample(pairs, len(pairs)):
            yield Proposal(a, b, next(on))
        pairs = [(b, a) for a, b in pairs]


def next_batch(
    schedule: ScheduleSpec,
    seed: int,
    entrants: Sequence[str],
    tasks: Mapping[str, Sequence[str]],
    matches: Sequence[Match],
    begun: int,
) -> list[Proposal]:
    """Empty once the scores have settled. `begun` counts the valid `matches` and those that were given up."""
    if begun < schedule.calibration or not matches:
        end = schedule.calibration if begun < schedule.calibration else begun + schedule.batch
        return list(islice(calibration(entrants, list(tasks), seed), begun, min(end, schedule.matches)))
    model = fit(matches, entrants, tasks)
    expected = expect(model)
    played = Counter(side.entrant for match in matches for side in match.sides)
    if expected.margins.max() <= schedule.settle and all(played[name] >= PROVISIONAL_BELOW for name in entrants):
        return []
    size = schedule.batch - (begun - schedule.calibration) % schedule.batch
    return propose(model, expected, matches, min(size, schedule.matches - begun))
