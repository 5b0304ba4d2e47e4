"""Chooses the matches that most reduce the summed variance of the scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from tiltyard.analysis.design import Floats, Ints
from tiltyard.analysis.expectation import Expectation, capture_cells
from tiltyard.analysis.latent import Fit
from tiltyard.core.matches import Match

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


def propose(fit: Fit, expected: Expectation, played: Sequence[Match], count: int) -> list[Proposal]:
    """Greedy: each choice allows for those before it. Of two entrants, the one that has sat first less often is `a`."""
    entrants, tasks = fit.layout.entrants, fit.layout.tasks
    a, b, task, rows = _candidates(len(entrants), len(tasks))
    forecast = Forecast(
        fit.covariance,
        expected.gradient,
        csr_array(vstack([expected.captures.jacobian, expected.availability.jacobian], format="csr")),
        np.concatenate([expected.captures.information, expected.availability.information]),
    )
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
