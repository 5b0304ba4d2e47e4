"""Leaderboards for two-sided matches, by the latent model or by Bradley-Terry."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import bdtr

from tiltyard.analysis.bradley_terry import PRIOR_SCALE, fit_strengths, propose_pairs
from tiltyard.analysis.design import Floats
from tiltyard.analysis.expectation import covariance_over_tasks, expect
from tiltyard.analysis.findings import Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.intervals import Z90
from tiltyard.analysis.latent import Fit, fit
from tiltyard.analysis.leaderboard import (
    CrossCheck,
    HeadToHead,
    Leaderboard,
    NextMatch,
    Speciality,
    Standing,
    TaskStanding,
)
from tiltyard.analysis.means import voids_and_costs
from tiltyard.analysis.scheduler import propose
from tiltyard.core.matches import PROVISIONAL_BELOW, Appearance, Match, Pair, pairs_of

RANK_DRAWS = 4000
# A variance so large that the interval is the whole scale, and any rank is possible.
_UNKNOWN = 1e6
_ABILITIES = {"attack": "attack", "defense": "defense", "availability": "uptime"}


def rank_by_latent(
    matches: Sequence[Match], appearances: Sequence[Appearance], upcoming: int = 0, scope: Scope = "these-tasks"
) -> Leaderboard:
    """`appearances` add void matches and costs, where they are known."""
    model, pairs = fit(matches), pairs_of(matches)
    expected, names = expect(model), model.layout.entrants
    meetings = [(match.sides[0].entrant, match.sides[1].entrant) for match in matches]
    counted, covariance, tasks = _counted(meetings, pairs, appearances), expected.covariance, model.layout.tasks
    too_few = len(matches if scope == "these-tasks" else tasks) < 2
    if too_few:
        covariance = np.eye(len(names)) * _UNKNOWN
    elif scope == "tasks-like-these":
        covariance = covariance_over_tasks(model, expected, np.array([tasks.index(match.task) for match in matches]))
    if scope == "tasks-like-these":
        for name, played in Counter(
            name for name, _ in {(s.entrant, m.task) for m in matches for s in m.sides}
        ).items():
            counted[name]["n"] = played
    margins, ranks = Z90 * np.sqrt(np.diag(covariance)), rank_ranges(expected.scores, covariance)
    standings = [
        Standing(
            name=name,
            score=expected.scores[i],
            low=max(expected.scores[i] - margins[i], 0),
            high=min(expected.scores[i] + margins[i], 100),
            too_few=too_few,
            parts={part: shares[i] for part, shares in expected.parts.items()},
            abilities={ability: model.theta[model.layout.at[group]][i] for ability, group in _ABILITIES.items()},
            specialities=_specialities(model, i),
            **ranks[i],
            **counted[name],
        )
        for i, name in enumerate(names)
    ]
    standings.sort(key=lambda standing: -round(standing.score, 6))
    proposals = propose(model, expected, matches, upcoming) if upcoming else []
    notes = _unlinked(meetings)
    if too_few:
        notes.append(f"One {'match' if scope == 'these-tasks' else 'task'} is too few for an interval.")
    if not model.converged:
        notes.append("The fit did not converge, so treat these scores as rough.")
    return Leaderboard(
        model="latent",
        interval=scope,
        matches=len(matches),
        entrants=tuple(standings),
        tasks=_tasks(model, matches),
        head_to_head=head_to_head(pairs, [standing.name for standing in standings]),
        cross_check=_cross_check(pairs, dict(zip(names, expected.scores, strict=True))) if pairs else None,
        next=tuple(NextMatch(a=a, b=b, task=task) for a, b, task in proposals),
        notes=tuple(notes),
    )


def rank_by_bradley_terry(pairs: Sequence[Pair], appearances: Sequence[Appearance], upcoming: int = 0) -> Leaderboard:
    strengths, meetings = fit_strengths(pairs), [(pair.a, pair.b) for pair in pairs]
    counted, ranks = _counted(meetings, pairs, appearances), rank_ranges(strengths.values, strengths.covariance)
    margins = Z90 * np.sqrt(np.diag(strengths.covariance))
    standings = [
        Standing(
            name=name, score=value, strength=value, low=value - margin, high=value + margin, **rank, **counted[name]
        )
        for name, value, margin, rank in zip(strengths.entrants, strengths.values, margins, ranks, strict=True)
    ]
    standings.sort(key=lambda standing: -round(standing.score, 6))
    notes = _unlinked(meetings)
    if strengths.regularised:
        notes.append(
            "Some entrants never lost to the rest, or never met them, so maximum likelihood has no answer. The "
            f"strengths are regularised by a normal prior with a standard deviation of {PRIOR_SCALE:g}."
        )
    proposals = propose_pairs(strengths, upcoming) if upcoming else []
    return Leaderboard(
        model="bradley-terry",
        matches=len(pairs),
        entrants=tuple(standings),
        head_to_head=head_to_head(pairs, [standing.name for standing in standings]),
        next=tuple(NextMatch(a=a, b=b, task=None) for a, b in proposals),
        notes=tuple(notes),
    )


def rank_ranges(values: Floats, covariance: Floats) -> list[dict[str, Any]]:
    """For each value, the central 90% of its ranks over draws from a normal posterior. Rank 1 is the highest."""
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
    draws = values + np.random.default_rng(0).standard_normal((RANK_DRAWS, len(values))) @ root
    ranks = np.sort(np.argsort(np.argsort(-draws, axis=1), axis=1) + 1, axis=0)
    tail = RANK_DRAWS // 20
    return [{"rank_low": int(best), "rank_high": int(worst)} for best, worst in ranks[[tail, -tail - 1]].T]


def kendall_tau(one: Floats, other: Floats) -> float | None:
    """Tau-b. It is written out because importing scipy.stats takes longer than a whole ranking."""
    first, second = (np.sign(np.round(values[:, None] - values, 6)) for values in (one, other))
    scale = np.sqrt(np.abs(first).sum() * np.abs(second).sum())
    return float((first * second).sum() / scale) if scale else None


def _win_rates(pairs: Sequence[Pair]) -> dict[str, float]:
    outcomes = defaultdict(list)
    for a, b, outcome in pairs:
        outcomes[a].append(outcome)
        outcomes[b].append(1 - outcome)
    return {name: fmean(own) for name, own in outcomes.items()}


def head_to_head(pairs: Sequence[Pair], order: Sequence[str]) -> tuple[HeadToHead, ...]:
    """One record for each two that met, with the one that comes first in `order` as `a`."""
    place = {name: index for index, name in enumerate(order)}
    records: dict[tuple[int, int], Counter[float]] = defaultdict(Counter)
    for a, b, outcome in pairs:
        first, second = sorted((place[a], place[b]))
        records[first, second][outcome if first == place[a] else 1 - outcome] += 1
    met = sorted(records)
    wins, losses = (np.array([records[pair][outcome] for pair in met], np.intp) for outcome in (1, 0))
    p = np.minimum(2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1)
    ascending, adjusted = np.argsort(p, kind="stable"), np.zeros(len(p))
    adjusted[ascending] = np.minimum(np.maximum.accumulate(p[ascending] * np.arange(len(p), 0, -1)), 1)
    return tuple(
        HeadToHead(a=order[a], b=order[b], wins=won, losses=lost, ties=records[a, b][0.5], p=raw, p_adjusted=holm)
        for (a, b), won, lost, raw, holm in zip(met, wins.tolist(), losses.tolist(), p, adjusted, strict=True)
    )


def _linked_groups(meetings: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The entrants, split wherever no chain of matches links them."""
    group_of: dict[str, set[str]] = {}
    for a, b in set(meetings):
        if (joined := group_of.setdefault(a, {a})) is not (other := group_of.setdefault(b, {b})):
            joined |= other
            group_of |= dict.fromkeys(other, joined)
    return sorted(sorted(group) for name, group in group_of.items() if name == min(group))


def _counted(
    meetings: Sequence[tuple[str, str]], pairs: Sequence[Pair], appearances: Sequence[Appearance]
) -> dict[str, dict[str, Any]]:
    rates, by_entrant = _win_rates(pairs), group_by(appearances, lambda each: each.entrant)
    return {
        name: {
            "matches": matches,
            "n": matches,
            "provisional": matches < PROVISIONAL_BELOW,
            "win_rate": rates.get(name),
            **(voids_and_costs(by_entrant.get(name, ())) if appearances else {}),
        }
        for name, matches in Counter(name for meeting in meetings for name in meeting).items()
    }


def _unlinked(meetings: Sequence[tuple[str, str]]) -> list[str]:
    if len(groups := _linked_groups(meetings)) < 2:
        return []
    shown = "; ".join(", ".join(group[:5]) + ", ..." * (len(group) > 5) for group in groups[:5])
    return [
        f"The entrants fall into {len(groups)} groups that never met ({shown}). The order between groups rests on "
        "the prior. Play matches across them: --next suggests some."
    ]


def _specialities(model: Fit, entrant: int) -> tuple[Speciality, ...]:
    layout = model.layout
    shape = len(layout.entrants), len(layout.mechanisms)
    attack, defense = (model.theta[layout.at[f"{side} speciality"]].reshape(shape) for side in ("attack", "defense"))
    return tuple(
        Speciality(mechanism=name, attack=attack[entrant, m], defense=defense[entrant, m])
        for m, name in enumerate(layout.mechanisms)
    )


def _tasks(model: Fit, matches: Sequence[Match]) -> tuple[TaskStanding, ...]:
    layout, played = model.layout, Counter(match.task for match in matches)
    rows = np.zeros((len(layout.tasks), layout.size))
    rows[:, layout.at["difficulty"]], rows[:, layout.at["mechanism"]] = np.eye(len(layout.tasks)), layout.mix
    rows -= rows.mean(0)
    difficulty, margins = rows @ model.theta, Z90 * np.sqrt(((rows @ model.covariance) * rows).sum(1))
    found = [
        TaskStanding(
            name=name,
            mechanisms=tuple(
                mechanism for mechanism, share in zip(layout.mechanisms, layout.mix[c], strict=True) if share
            ),
            matches=played[name],
            difficulty=difficulty[c],
            margin=margins[c],
            discrimination=1 + model.theta[layout.at["slope"]][c],
        )
        for c, name in enumerate(layout.tasks)
    ]
    return tuple(sorted(found, key=lambda task: -round(task.difficulty, 6)))


def _cross_check(pairs: Sequence[Pair], scores: Mapping[str, float]) -> CrossCheck:
    strengths = fit_strengths(pairs)
    return CrossCheck(
        strengths=dict(zip(strengths.entrants, strengths.values, strict=True)),
        regularised=strengths.regularised,
        kendall_tau=kendall_tau(strengths.values, np.array([scores[name] for name in strengths.entrants])),
    )
