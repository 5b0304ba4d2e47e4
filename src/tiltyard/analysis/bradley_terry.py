"""The Bradley-Terry model: P(a beats b) = expit(strength_a - strength_b). A tie is half a win."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from tiltyard.analysis.design import Floats, selector
from tiltyard.analysis.latent import invert
from tiltyard.analysis.scheduler import Forecast
from tiltyard.core.errors import BadInput
from tiltyard.core.matches import Pair

MAX_ENTRANTS = 1000
# The standard deviation of the normal prior that is used only where the likelihood has no maximum.
PRIOR_SCALE = 2.0
MAX_STEPS = 200
# A Newton step from far away can overshoot, so none is longer than this.
LONGEST_STEP = 1.0


@dataclass(frozen=True)
class Strengths:
    """Natural logs that sum to zero. `regularised` means that some entrants never lost to the rest, or never met it."""

    entrants: list[str]
    values: Floats
    covariance: Floats
    regularised: bool


def fit_strengths(pairs: Sequence[Pair]) -> Strengths:
    entrants = sorted({name for pair in pairs for name in pair[:2]})
    if (n := len(entrants)) > MAX_ENTRANTS:
        raise BadInput(f"there are {n} entrants, and the limit is {MAX_ENTRANTS}. Rank fewer of them.")
    at, wins = {name: index for index, name in enumerate(entrants)}, np.zeros((n, n))
    for (a, b, outcome), times in Counter(pairs).items():
        wins[at[a], at[b]] += outcome * times
        wins[at[b], at[a]] += (1 - outcome) * times
    # The maximum exists exactly when a chain of wins leads from every entrant to every other (Ford, 1957).
    regularised = connected_components(csr_array(wins), connection="strong")[0] > 1
    ridge, games, values = regularised / PRIOR_SCALE**2, wins + wins.T, np.zeros(n)
    for _ in range(MAX_STEPS):
        chance = expit(values[:, None] - values)
        weights = games * chance * (1 - chance)
        # The last term fixes the level, which the games leave free.
        covariance = invert(np.diag(weights.sum(1) + ridge) - weights + 1 / n)
        step = covariance @ ((wins - games * chance).sum(1) - ridge * values)
        values = values + step / max(1, np.abs(step).max() / LONGEST_STEP)
        if np.abs(step).max() < 1e-9:
            break
    centred = covariance - covariance.mean(0) - covariance.mean(1, keepdims=True) + covariance.mean()
    return Strengths(entrants, values - values.mean(), centred, bool(regularised))


def propose_pairs(strengths: Strengths, count: int) -> list[tuple[str, str]]:
    """The games that most reduce the summed variance of the strengths."""
    n = len(strengths.entrants)
    a, b = np.triu_indices(n, 1)
    chance = expit(strengths.values[a] - strengths.values[b])
    forecast = Forecast(strengths.covariance, np.eye(n), selector(a, n) - selector(b, n), chance * (1 - chance))
    chosen = []
    for _ in range(count):
        forecast.observe(best := int(np.argmax(forecast.gains())))
        chosen.append((strengths.entrants[a[best]], strengths.entrants[b[best]]))
    return chosen
