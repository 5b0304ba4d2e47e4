"""The adaptive schedule: random matches at first, and then those that most reduce the scores' summed variance."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count, islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tiltyard.analysis.design import Floats, Ints
from tiltyard.analysis.expectation import Expectation, capture_cells, expect
from tiltyard.analysis.latent import Fit, fit
from tiltyard.core.matches import PROVISIONAL_BELOW, Match
from tiltyard.core.season import ScheduleSpec

# An entrant has quirks on a task that the model does not know, so each replay of it teaches less than the model
# thinks. Without this discount one task is replayed dozens of times, and the intervals come out far too narrow.
SPREAD = 1.0
# Rows handled at once, to bound memory.
CHUNK = 4096


class Proposal(NamedTuple):
    a: str
    b: str
    task: str


@dataclass
class Forecast:
    """A normal posterior that is told of observations before they are made, which needs only their precision.

    For each row j of `rows` it keeps the variance j'Vj, and `reach`: the squared length of its covariance with the
    scores. A rank-one update then costs two sparse products.
    """

    covariance: Floats
    gradient: Floats
    rows: csr_array
    information: Floats

    def __post_init__(self) -> None:
        self.covariance = self.covariance.copy()
        influence = self.covariance @ self.gradient.T
        chunks = [self.rows[start : start + CHUNK] for start in range(0, self.rows.shape[0], CHUNK)]
        self._variance = np.concatenate([chunk.multiply(chunk @ self.covariance).sum(1) for chunk in chunks])
        self._reach = np.concatenate([((chunk @ influence) ** 2).sum(1) for chunk in chunks])

    def gains(self) -> Floats:
        """The fall in the summed variance of the scores, for one observation of each row."""
        found: Floats = self.information * self._reach / (1 + self.information * self._variance)
        return found

    def observe(self, row: int) -> None:
        span = slice(self.rows.indptr[row], self.rows.indptr[row + 1])
        moved = self.rows.data[span] @ self.covariance[self.rows.indices[span]]
        shrink = self.information[row] / (1 + self.information[row] * self._variance[row])
        on_scores, on_rows = self.gradient @ moved, self.rows @ moved
        crossed = self.rows @ (self.covariance @ (self.gradient.T @ on_scores))
        self._reach += shrink * on_rows * (shrink * on_rows * (on_scores @ on_scores) - 2 * crossed)
        self._variance -= shrink * on_rows**2
        self.covariance -= np.outer(shrink * moved, moved)


def propose(model: Fit, expected: Expectation, played: Sequence[Match], count: int) -> list[Proposal]:
    """Greedy: each choice allows for those before it. Of two entrants, the one that has sat first less often is `a`."""
    entrants, tasks = model.layout.entrants, model.layout.tasks
    a, b, task, rows = _candidates(len(entrants), len(tasks))
    forecast = Forecast(model.covariance, expected.gradient, expected.cell_rows, expected.cell_precision)
    visits = Counter((side.entrant, match.task) for match in played for side in match.sides)
    replays = np.array([[visits[entrant, name] for name in tasks] for entrant in entrants])
    seatings = Counter((match.sides[0].entrant, match.sides[1].entrant) for match in played)
    chosen = []
    for _ in range(count):
        discount = 1 + SPREAD * (replays[a, task] + replays[b, task])
        best = int(np.argmax(forecast.gains()[rows].sum(0) / discount))
        for row in rows[:, best]:
            forecast.observe(row)
        replays[[a[best], b[best]], task[best]] += 1
        one, other = entrants[a[best]], entrants[b[best]]
        seating = min((one, other), (other, one), key=seatings.__getitem__)
        seatings[seating] += 1
        chosen.append(Proposal(*seating, tasks[task[best]]))
    return chosen


def _candidates(entrants: int, tasks: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Every possible match, and its four rows: each side's captures, then each side's availability."""
    attacker, defender, on = capture_cells(entrants, tasks)
    cell = np.zeros((entrants, entrants, tasks), np.intp)
    cell[attacker, defender, on] = np.arange(len(on))
    a, b, task = (column[attacker < defender] for column in (attacker, defender, on))
    rows = np.stack([cell[a, b, task], cell[b, a, task], len(on) + a * tasks + task, len(on) + b * tasks + task])
    return a, b, task, rows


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
