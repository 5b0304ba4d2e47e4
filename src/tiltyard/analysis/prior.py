"""The latent model's prior, and how its scales are learned from the data."""

from dataclasses import dataclass

import numpy as np

from tiltyard.analysis.design import Floats, Layout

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


@dataclass(frozen=True)
class Prior:
    variances: dict[str, float]
    abilities: Floats

    @classmethod
    def starting(cls) -> "Prior":
        return cls({group: scale**2 for group, scale in (FIXED | LEARNED).items()}, ABILITIES)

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
