"""The latent model's parameters, and the sparse rows that map them to logits.

For attacker i, defender j, task c with mechanisms m, round r and the previous round's outcome y:

    logit P(capture)      = (1 + slope_c) (attack_i + u_im - defense_j - v_jm) - difficulty_c - B_m + step[r, y]
    logit E[availability] = level + uptime_i - fragility_c

A task with several mechanisms takes the mean of their terms.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tiltyard.core.errors import BadInput
from tiltyard.core.matches import Match

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

# Rounds past this share one effect.
DISTINCT_ROUNDS = 5
HELD, TAKEN, UNKNOWN = range(3)
MAX_PARAMETERS = 3000
MAX_CELLS = 500_000


def step_of(position: int, previous: int) -> int:
    """Which round effect applies, for a round counted from 0."""
    return 3 * min(position, DISTINCT_ROUNDS - 1) + previous


def scaled(rows: csr_array, factors: Floats) -> csr_array:
    values = rows.data * np.repeat(factors, np.diff(rows.indptr))
    return csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def selector(columns: Ints, width: int) -> csr_array:
    """A row for each of `columns`, with a 1 in that column."""
    return csr_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)), shape=(len(columns), width))


@dataclass(frozen=True)
class Rows:
    """Each row's logit is (1 + slope . theta) (margin . theta) + offset . theta."""

    margin: csr_array
    slope: csr_array
    offset: csr_array

    def logits(self, theta: Floats) -> Floats:
        found: Floats = (1 + self.slope @ theta) * (self.margin @ theta) + self.offset @ theta
        return found

    def jacobian(self, theta: Floats) -> csr_array:
        product = scaled(self.margin, 1 + self.slope @ theta) + scaled(self.slope, self.margin @ theta)
        return csr_array(product + self.offset)


class Layout:
    """Where each group of parameters lies in the one vector that holds them all."""

    def __init__(self, entrants: Collection[str], tasks: Mapping[str, Collection[str]]) -> None:
        self.entrants, self.tasks = sorted(entrants), sorted(tasks)
        self.mechanisms = sorted({mechanism for listed in tasks.values() for mechanism in listed})
        n, c, m = len(self.entrants), len(self.tasks), len(self.mechanisms)
        sizes = {
            **dict.fromkeys(("attack", "defense", "uptime"), n),
            **dict.fromkeys(("attack speciality", "defense speciality"), n * m),
            **dict.fromkeys(("slope", "difficulty", "fragility"), c),
            **{"mechanism": m, "step": 3 * DISTINCT_ROUNDS, "level": 1},
        }
        ends = accumulate(sizes.values())
        self.at = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.size = sum(sizes.values())
        if self.size > MAX_PARAMETERS or n * (n - 1) * c > MAX_CELLS:
            raise BadInput(
                f"{n} entrants, {c} tasks and {m} mechanisms are too many for the latent model, which takes "
                f"{MAX_PARAMETERS} parameters and {MAX_CELLS} choices of attacker, defender and task. "
                "Use fewer, or play a round robin and rank it with --model bradley-terry."
            )
        weights = np.array([[name in tasks[task] for name in self.mechanisms] for task in self.tasks], float)
        self.mix: Floats = weights / np.maximum(weights.sum(1, keepdims=True), 1)

    def pick(self, group: str, index: Ints) -> csr_array:
        return selector(self.at[group].start + index, self.size)

    def _mixed(self, group: str, block: Ints, task: Ints) -> csr_array:
        """The mean over a task's mechanisms, in the `block`th run of a group that has one value for each."""
        mix = csr_array(self.mix)[task]
        first = self.at[group].start + block * len(self.mechanisms)
        columns = mix.indices + np.repeat(first, np.diff(mix.indptr))
        return csr_array((mix.data, columns, mix.indptr), shape=(len(task), self.size))

    def captures(self, attacker: Ints, defender: Ints, task: Ints, step: Ints | None = None) -> Rows:
        attack = self.pick("attack", attacker) + self._mixed("attack speciality", attacker, task)
        defense = self.pick("defense", defender) + self._mixed("defense speciality", defender, task)
        ease = -self.pick("difficulty", task) - self._mixed("mechanism", np.zeros_like(task), task)
        return Rows(
            attack - defense, self.pick("slope", task), ease if step is None else ease + self.pick("step", step)
        )

    def availability(self, entrant: Ints, task: Ints) -> csr_array:
        level = self.pick("level", np.zeros_like(task))
        return csr_array(level + self.pick("uptime", entrant) - self.pick("fragility", task))


@dataclass(frozen=True)
class Observations:
    """`round_weights` is how much each round counts in the score of a match of typical length.

    Rows with the same `setting_of_row` differ only in what was observed.
    """

    captures: Rows
    captured: Floats
    availability: csr_array
    available: Floats
    match_of_row: Ints
    setting_of_row: Ints
    round_weights: Floats


def observe(matches: Sequence[Match], layout: Layout) -> Observations:
    entrant_at, task_at = ({name: n for n, name in enumerate(names)} for names in (layout.entrants, layout.tasks))
    numbers = sorted({r.round for match in matches for side in match.sides for r in side.rounds})
    position_of = {number: position for position, number in enumerate(numbers)}
    captures: list[tuple[int, ...]] = []
    uptimes: list[tuple[float, ...]] = []
    weights = np.zeros(len(numbers))
    for index, match in enumerate(matches):
        task, length = task_at[match.task], 1
        for side, other in (match.sides, match.sides[::-1]):
            me, them = entrant_at[side.entrant], entrant_at[other.entrant]
            seen = {position_of[r.round]: int(r.captured) for r in side.rounds if r.captured is not None}
            for position, captured in seen.items():
                previous = seen.get(position - 1, UNKNOWN) if position else HELD
                captures.append((index, me, them, task, step_of(position, previous), captured))
                length = max(length, position + 1)
            # A bad patch lasts, so a side's rounds are one observation and not several.
            if shares := [r.available for r in side.rounds if r.available is not None]:
                uptimes.append((index, me, task, fmean(shares)))
        weights[:length] += 1 / length / len(matches)
    taken, up = np.array(captures, np.intp).reshape(-1, 6).T, np.array(uptimes, float).reshape(-1, 4).T
    up_match, up_entrant, up_task = up[:3].astype(np.intp)
    n, c = len(layout.entrants), len(layout.tasks)
    attacks = np.ravel_multi_index(tuple(taken[1:5]), (n, n, c, 3 * DISTINCT_ROUNDS))
    return Observations(
        captures=layout.captures(*taken[1:5]),
        captured=taken[5].astype(float),
        availability=layout.availability(up_entrant, up_task),
        available=up[3],
        match_of_row=np.concatenate([taken[0], up_match]),
        setting_of_row=np.concatenate([attacks, -1 - (up_entrant * c + up_task)]),
        round_weights=weights,
    )
