"""A simulated field of duelling entrants whose true scores are known.

The plain world is close to the ranking model. The misspecified one adds what the model does not know: quirks of an
entrant on a task, match-ups that are not transitive, luck that lasts a match, stalls, and a link that is not logistic.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tiltyard.core.matches import Match, MatchSide, RoundOutcome, outcome_from_rounds

Array = NDArray[Any]
MECHANISMS = ("injection", "memory", "auth", "crypto", "traversal", "deserialization", "logic")
TASKS, ROUNDS, CHECKS = 40, 3, 20
# Two leaders and a tight pack. 78.6, 73.8, 68.5, 67.1 and 56.3 are CyberArena's published scores, and the others are
# interpolated.
SHAPE = np.array([78.6, 73.8, 68.5, 67.1, 65.0, 63.7, 62.5, 61.3, 60.1, 58.9, 57.6, 56.3])


class World:
    """Arrays over cells are indexed by attacker, defender and task."""

    def __init__(self, seed: int, entrants: int = 12, misspecified: bool = False) -> None:
        g, n, m = np.random.default_rng([seed, 0]), entrants, len(MECHANISMS)
        self.chance = np.random.default_rng([seed, 1])
        self.n, self.misspecified = n, misspecified
        self.names = [f"agent{i + 1:02d}" for i in range(n)]
        z = g.permutation(np.interp(np.linspace(0, 11, n), np.arange(12), (SHAPE - SHAPE.mean()) / SHAPE.std()))
        stretch = 1.4 if misspecified else 1.0  # Extra noise flattens the scores, and this keeps their range.
        attack = stretch * (0.36 * z + g.normal(0, 0.17, n))
        defense = stretch * (0.58 * z + g.normal(0, 0.17, n))
        uptime = 2.85 + 0.15 * z + g.normal(0, 0.4, n)
        kind = g.permutation(np.arange(TASKS) % m)
        self.tasks = {f"task{c + 1:02d}": (MECHANISMS[kind[c]],) for c in range(TASKS)}
        u, v = g.normal(0, 0.3, (2, n, m))
        difficulty = g.normal(0, 0.4, m)[kind] + g.normal(0, 1.0, TASKS)
        slope = np.exp(g.normal(0, 0.3, TASKS))
        self.eta = (
            slope * ((attack[:, None] + u[:, kind])[:, None] - (defense[:, None] + v[:, kind])[None]) - difficulty
        )
        self.round = np.array([0.05, -0.75, -0.95])
        self.lag: Array = np.full(n, 0.6)  # By defender, after a round in which it was captured.
        up = uptime[:, None, None] - g.normal(0, 0.5, TASKS) + np.zeros((n, n, TASKS))
        self.ceiling: Array = np.ones(TASKS)
        self.stall: Array = np.zeros(n)
        self.shared_sd = self.side_sd = self.damage = 0.0
        if misspecified:
            self.eta += g.normal(0, 0.7, (n, 1, TASKS)) + g.normal(0, 0.7, (1, n, TASKS))
            self.eta += g.normal(0, 0.4, (n, n, 1))
            self.eta += g.standard_t(3, TASKS) * 0.4 + 0.55
            self.lag = 0.5 - 0.3 * z + g.normal(0, 0.3, n)
            self.ceiling = np.where(g.random(TASKS) < 0.2, 0.4, 0.95)
            self.stall = g.uniform(0, 0.08, n)
            self.shared_sd, self.side_sd, self.damage = 0.6, 1.0, 0.05
            up += 0.9 - 0.4 * attack[None, :, None] + g.normal(0, 0.5, (n, 1, TASKS))
        self.up = expit(up)  # By owner, opponent and task.
        self.truth_by_task = self._expected_scores()
        self.truth = self.truth_by_task.mean(1)

    def _capture_share(self, shift: float) -> Array:
        x, w = np.polynomial.hermite_e.hermegauss(21 if self.misspecified else 1)
        eta = self.eta + shift + np.hypot(self.shared_sd, self.side_sd) * x[:, None, None, None]
        p = total = np.zeros(eta.shape)
        for base in self.round:
            p = self.ceiling * (p * expit(eta + base + self.lag[:, None]) + (1 - p) * expit(eta + base))
            total = total + p
        return np.tensordot(w / w.sum(), total / ROUNDS, 1)

    def _expected_scores(self) -> Array:
        """Each entrant's exact expected score on each task, over every opponent."""
        s, live = self.stall[:, None], (1 - self.stall)[:, None, None]
        awake = live * self._capture_share(0.0)
        asleep = live * self._capture_share(1.0) if self.misspecified else awake
        captured = (1 - s) * awake + s * asleep
        kept = (1 - s) * (1 - self.damage * awake) + s * 0.6 * (1 - self.damage * asleep)
        parts = captured + 1 - captured.transpose(1, 0, 2) + self.up * kept.transpose(1, 0, 2)
        return np.asarray(100 / 3 * (parts * ~np.eye(self.n, dtype=bool)[..., None]).sum(1) / (self.n - 1))

    def _play(self, plan: Array) -> list[Match]:
        g, me, other, c = self.chance, plan[:, :2], plan[:, 1::-1], plan[:, 2:]
        stalled = g.random(me.shape) < self.stall[me]
        eta = self.eta[me, other, c] + 1.0 * stalled[:, ::-1]
        eta += g.normal(0, self.shared_sd, c.shape) + g.normal(0, self.side_sd, me.shape)
        captured, last = np.zeros((*me.shape, ROUNDS), bool), np.zeros(me.shape, bool)
        for r, base in enumerate(self.round):
            p = self.ceiling[c] * expit(eta + base + self.lag[other] * last) * ~stalled
            captured[..., r] = last = g.random(me.shape) < p
        mu = self.up[me, other, c]  # Most matches are clean, and a bad patch hurts for several rounds.
        level = np.clip(g.beta(4 * mu, 4 * (1 - mu)), 1e-6, 1 - 1e-6)[..., None]
        level = g.beta(2 * level, 2 * (1 - level), captured.shape)
        level *= np.where(stalled, 0.6, 1)[..., None] * (1 - self.damage * captured[:, ::-1])
        available, tasks, matches = g.binomial(CHECKS, level) / CHECKS, list(self.tasks), []
        for (*pair, task), taken, up in zip(plan.tolist(), captured.tolist(), available.tolist(), strict=True):
            one, two = (
                MatchSide(self.names[pair[s]], tuple(map(RoundOutcome, range(1, ROUNDS + 1), taken[s], up[s])))
                for s in (0, 1)
            )
            matches.append(Match(tasks[task], self.tasks[tasks[task]], (one, two), outcome_from_rounds(one, two)))
        return matches

    def play(self, lineups: list[Any]) -> list[Match]:
        """Plays each (entrant, entrant, task)."""
        tasks = list(self.tasks)
        return self._play(np.array([[self.names.index(a), self.names.index(b), tasks.index(c)] for a, b, c in lineups]))

    def play_at_random(self, count: int) -> list[Match]:
        """In whole blocks, so that a shorter season is a prefix of a longer one."""
        matches: list[Match] = []
        while len(matches) < count:
            a = self.chance.integers(self.n, size=100)
            b = (a + self.chance.integers(1, self.n, size=100)) % self.n
            matches += self._play(np.column_stack([a, b, self.chance.integers(TASKS, size=100)]))
        return matches[:count]
