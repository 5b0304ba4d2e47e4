"""What a fitted model expects of each entrant: its mean over every opponent and task, and how sure that is."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit

from tiltyard.analysis.design import DISTINCT_ROUNDS, HELD, TAKEN, Floats, Ints, scaled, selector, step_of
from tiltyard.analysis.intervals import Z90, student
from tiltyard.analysis.latent import Fit


@dataclass(frozen=True)
class Expectation:
    """Arrays by entrant. `gradient` is that of the scores, and `covariance` is theirs too.
    `by_task` has a column of scores for each task.

    A cell is something that one more match would observe: each choice of attacker, defender and task, and then each of
    entrant and task. `cell_rows` are the gradients of their logits, and a match measures them with `cell_precision`.
    """

    scores: Floats
    parts: dict[str, Floats]
    by_task: Floats
    gradient: Floats
    covariance: Floats
    cell_rows: csr_array
    cell_precision: Floats

    @property
    def margins(self) -> Floats:
        """Half the width of each 90% interval."""
        return Z90 * np.sqrt(np.diag(self.covariance))


def capture_cells(entrants: int, tasks: int) -> tuple[Ints, Ints, Ints]:
    """Attacker, defender and task of each capture cell, in order."""
    attacker, defender, task = np.nonzero(~np.eye(entrants, dtype=bool)[:, :, None] & np.ones(tasks, bool))
    return attacker, defender, task


def expect(fit: Fit) -> Expectation:
    layout, theta = fit.layout, fit.theta
    n, c = len(layout.entrants), len(layout.tasks)
    attacker, defender, task = capture_cells(n, c)
    rows, steps = layout.captures(attacker, defender, task), layout.at["step"]
    share, by_step, information = _run_rounds(rows.logits(theta), theta[steps], fit.round_weights)
    jacobian = rows.jacobian(theta)
    attacking, defending = (csr_array(selector(who, n).T / ((n - 1) * c)) for who in (attacker, defender))
    net = attacking - defending
    gradient = (net @ scaled(jacobian, by_step.sum(0))).toarray()
    gradient[:, steps] += net @ by_step.T

    owner, on = np.divmod(np.arange(n * c), c)
    uptime = layout.availability(owner, on)
    up = expit(uptime @ theta)
    gradient += (selector(owner, n).T @ scaled(uptime, up * (1 - up) / c)).toarray()
    gradient *= 100 / 3

    won, lost = np.asarray(attacking @ share), np.asarray(defending @ share)
    parts = {"attack": won, "defense": 1 - lost, "availability": up.reshape(n, c).mean(1)}
    # The round effects hold the intercept, so without them a cell would seem less known than it is.
    typical = np.zeros((1, layout.size))
    typical[0, steps] = information.sum(1) / max(information.sum(), 1e-300)
    taken = np.zeros((n, n, c))
    taken[attacker, defender, task] = share / (n - 1)
    return Expectation(
        scores=100 / 3 * np.sum(list(parts.values()), axis=0),
        parts=parts,
        by_task=100 / 3 * (taken.sum(1) + 1 - taken.sum(0) + up.reshape(n, c)),
        gradient=gradient,
        covariance=_covariance(fit, gradient),
        cell_rows=csr_array(vstack([jacobian + csr_array(typical)[np.zeros_like(task)], uptime], format="csr")),
        cell_precision=np.concatenate([information.sum(0), up * (1 - up) / fit.dispersion]),
    )


def covariance_over_tasks(fit: Fit, expected: Expectation, task_of_match: Ints) -> Floats:
    """That of the scores on tasks like these, of which there are several. It is scaled so that Z90 gives Student's.

    A task moves a score by being in the mean, and by the pull of its matches on the fit. The prior's share is added,
    as it is on these tasks, and no entrant's variance is less than it is there.
    """
    tasks = len(fit.layout.tasks)
    influence = fit.covariance @ expected.gradient.T
    pulled = selector(task_of_match, tasks).T @ _match_pulls(fit, influence)
    moves = (expected.by_task.T - expected.scores) / tasks + pulled - pulled.mean(0)
    between = moves.T @ moves * tasks / (tasks - 1) * (student(tasks - 1) / Z90) ** 2
    between += influence.T @ fit.prior_precision @ influence
    widened: Floats = between + np.diag(np.maximum(np.diag(expected.covariance) - np.diag(between), 0))
    return widened


def _run_rounds(logits: Floats, steps: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Runs the rounds as a Markov chain.

    Returns each cell's share of rounds captured, that share's gradient by round effect, and the information that a
    match gives through each round effect.
    """
    share, taken = np.zeros((2, len(logits)))
    by_step, taken_by_step, information = np.zeros((3, 3 * DISTINCT_ROUNDS, len(logits)))
    # The chance that a match lasts as far as each round.
    drops = (weights - np.append(weights[1:], 0)) * np.arange(1, len(weights) + 1)
    reached = np.cumsum(drops[::-1])[::-1]
    for position, weight in enumerate(weights):
        fresh, again = step_of(position, HELD), step_of(position, TAKEN)
        first, repeat = expit(logits + steps[fresh]), expit(logits + steps[again])
        used = slice(again + 1)
        taken_by_step[used] *= repeat - first
        for step, slope in ((fresh, (1 - taken) * first * (1 - first)), (again, taken * repeat * (1 - repeat))):
            taken_by_step[step] += slope
            information[step] += reached[position] * slope
        taken = taken * repeat + (1 - taken) * first
        share += weight * taken
        by_step[used] += weight * taken_by_step[used]
    return share, by_step, information


def _match_pulls(fit: Fit, influence: Floats) -> Floats:
    """How far each match moves each score.

    A fit leans toward its own data, so its residuals understate the noise by the share of the observations that its
    parameters use up. A match is four: each side's captures, and each side's availability.
    """
    matches = fit.pulls.shape[0]
    parameters = fit.layout.size - float(np.sum(fit.covariance * fit.prior_precision))
    pulls: Floats = fit.pulls @ influence * np.sqrt(4 * matches / max(4 * matches - parameters, matches, 1))
    return pulls


def _covariance(fit: Fit, gradient: Floats) -> Floats:
    """The delta method's, widened for each entrant to the match-clustered sandwich's where that is larger.

    Luck lasts a whole match, which the model's own variance does not know. The sandwich holds only the noise of
    the data, so the prior's share is added to it: the error from shrinking what the matches have hardly measured.
    The variance is itself an estimate from the entrant's matches, so it is scaled for Z90 to give Student's interval.
    """
    influence = fit.covariance @ gradient.T
    delta = gradient @ influence
    sandwich = (_match_pulls(fit, influence) ** 2).sum(0) + (influence * (fit.prior_precision @ influence)).sum(0)
    widening = np.sqrt(np.maximum(sandwich / np.maximum(np.diag(delta), 1e-300), 1))
    widening *= [student(max(matches - 1, 2)) / Z90 for matches in fit.played]
    widened: Floats = delta * np.outer(widening, widening)
    return widened
