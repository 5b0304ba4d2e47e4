"""Fits the latent model by Fisher scoring, and approximates its posterior by a normal at the mode (Laplace)."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array, vstack
from scipy.special import expit

from tiltyard.analysis.design import Floats, Layout, Observations, observe, scaled, selector
from tiltyard.core.matches import Match

# Learning the slope's scale lets it run away on data that the model does not describe well.
FIXED = {"slope": 0.25, "step": 2.0, "level": 3.0}
LEARNED = {
    "attack speciality": 0.4,
    "defense speciality": 0.4,
    "difficulty": 0.8,
    "mechanism": 0.5,
    "uptime": 0.5,
    "fragility": 0.5,
}
# The covariance of one entrant's attack and defense.
ABILITIES: Floats = 0.6**2 * np.array([[1, 0.5], [0.5, 1]])
# The variance of a side's availability, as a share of a coin's with the same mean.
DISPERSION = 0.2
# Each starting value weighs as much as this many observations.
WEIGHT = 4
# The precision that holds the sums of attack, of defense and of the slopes at zero.
ANCHOR = 1e5
MAX_STEPS = 100
MAX_HALVINGS = 30
# In logits. A score moves by less than a hundredth of a point for this much.
TOLERANCE = 2e-3
# Services that never fail would otherwise count as infinitely precise.
LEAST_DISPERSION = 0.02


@dataclass(frozen=True)
class Prior:
    variances: dict[str, float]
    abilities: Floats

    def precision(self, layout: Layout) -> Floats:
        diagonal = np.zeros(layout.size)
        for group, variance in self.variances.items():
            diagonal[layout.at[group]] = 1 / variance
        precision: Floats = np.diag(diagonal)
        both = slice(layout.at["attack"].start, layout.at["defense"].stop)
        precision[both, both] = np.kron(np.linalg.inv(self.abilities), np.eye(len(layout.entrants)))
        for group in ("attack", "defense", "slope"):
            precision[layout.at[group], layout.at[group]] += ANCHOR
        return precision

    def learned(self, layout: Layout, theta: Floats, covariance: Floats) -> "Prior":
        """One step up the marginal likelihood. Maximising jointly with `theta` would collapse the scales to zero."""
        variances, uncertainty = dict(self.variances), np.diag(covariance)
        for group, start in LEARNED.items():
            values = theta[layout.at[group]]
            determined = len(values) - uncertainty[layout.at[group]].sum() / self.variances[group]
            variances[group] = float(values @ values + WEIGHT * start**2) / (determined + WEIGHT)
        pair = layout.at["attack"], layout.at["defense"]
        scatter = np.array([[theta[a] @ theta[b] + np.trace(covariance[a, b]) for b in pair] for a in pair])
        return Prior(variances, (scatter + WEIGHT * ABILITIES) / (len(layout.entrants) - 1 + WEIGHT))


@dataclass(frozen=True)
class Fit:
    """`pulls` has a row for each match: the gradient of its log-likelihood at the mode.

    `played` counts each entrant's matches.
    """

    layout: Layout
    theta: Floats
    covariance: Floats
    prior_precision: Floats
    dispersion: float
    round_weights: Floats
    pulls: csr_array
    played: list[int]
    converged: bool


def invert(positive_definite: Floats) -> Floats:
    factor, _ = lapack.dpotrf(positive_definite, lower=1)
    lower, _ = lapack.dpotri(factor, lower=1)
    inverse: Floats = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


class _Likelihood:
    """Captures are Bernoulli. Availability is quasi-binomial: each of its rows weighs 1 / dispersion."""

    def __init__(self, data: Observations) -> None:
        self._data = data
        self.observed = np.concatenate([data.captured, data.available])
        self.weights = np.ones(len(self.observed))
        self._shares = slice(len(data.captured), None)
        self.weights[self._shares] = 1 / DISPERSION
        self.dispersion = DISPERSION

    def logits(self, theta: Floats) -> Floats:
        return np.concatenate([self._data.captures.logits(theta), self._data.availability @ theta])

    def jacobian(self, theta: Floats) -> csr_array:
        return csr_array(vstack([self._data.captures.jacobian(theta), self._data.availability], format="csr"))

    def log_posterior(self, theta: Floats, precision: Floats) -> float:
        logits = self.logits(theta)
        return float(self.weights @ (self.observed * logits - np.logaddexp(0, logits)) - theta @ precision @ theta / 2)

    def learn_dispersion(self, theta: Floats, fitted_parameters: float) -> None:
        mean = np.clip(expit(self._data.availability @ theta), 1e-6, 1 - 1e-6)
        pearson = float(((self._data.available - mean) ** 2 / (mean * (1 - mean))).sum())
        found = (pearson + WEIGHT * DISPERSION) / (max(len(mean) - fitted_parameters, 0) + WEIGHT)
        self.dispersion = min(max(found, LEAST_DISPERSION), 1.0)
        self.weights[self._shares] = 1 / self.dispersion


def fit(
    matches: Sequence[Match], entrants: Collection[str] = (), tasks: Mapping[str, Sequence[str]] | None = None
) -> Fit:
    """`entrants` and `tasks` (with their mechanisms) add those that have no match yet."""
    mechanisms = {name: set(listed) for name, listed in (tasks or {}).items()}
    for match in matches:
        mechanisms.setdefault(match.task, set()).update(match.mechanisms)
    layout = Layout({*entrants, *(side.entrant for match in matches for side in match.sides)}, mechanisms)
    data = observe(matches, layout)
    prior = Prior({group: scale**2 for group, scale in (FIXED | LEARNED).items()}, ABILITIES)
    likelihood, theta = _Likelihood(data), np.zeros(layout.size)
    # A large season repeats its settings, and the product for the information is most of a step's work.
    _, firsts, setting = np.unique(data.setting_of_row, return_index=True, return_inverse=True)
    for number in range(MAX_STEPS):
        precision, jacobian, mean = prior.precision(layout), likelihood.jacobian(theta), expit(likelihood.logits(theta))
        residuals = likelihood.weights * (likelihood.observed - mean)
        distinct = jacobian[firsts]
        variances = np.bincount(setting, likelihood.weights * mean * (1 - mean)).astype(np.float64)
        information = (distinct.T @ scaled(distinct, variances)).toarray()
        covariance = invert(information + precision)
        step = _halved(covariance @ (jacobian.T @ residuals - precision @ theta), theta, likelihood, precision)
        theta = theta + step
        if converged := number > 1 and bool(np.abs(step).max() < TOLERANCE):
            break
        prior = prior.learned(layout, theta, covariance)
        spans = [layout.at[group] for group in ("level", "uptime", "fragility")]
        likelihood.learn_dispersion(theta, sum(float(np.sum(covariance[at] * information[at])) for at in spans))
    pulls = csr_array(selector(data.match_of_row, len(matches)).T @ scaled(jacobian, residuals))
    counts = Counter(side.entrant for match in matches for side in match.sides)
    played, dispersion = [counts[name] for name in layout.entrants], likelihood.dispersion
    return Fit(layout, theta, covariance, precision, dispersion, data.round_weights, pulls, played, converged)


def _halved(step: Floats, theta: Floats, likelihood: _Likelihood, precision: Floats) -> Floats:
    """The step, shortened until it goes uphill."""
    before = likelihood.log_posterior(theta, precision)
    for _ in range(MAX_HALVINGS):
        if likelihood.log_posterior(theta + step, precision) >= before:
            break
        step = step / 2
    return step
