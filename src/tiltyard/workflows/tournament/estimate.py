"""What a season would take, without playing it or writing anything."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tiltyard.core.values import Frozen
from tiltyard.store.journal import read_journal
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.executor import Executor
from tiltyard.workflows.tournament.resuming import new_pins, restore
from tiltyard.workflows.tournament.season import ResolvedSeason

# An allowance for deploying an episode and tearing it down, once its images are built.
OVERHEAD_SECONDS = 5


class Estimate(Frozen):
    """Of what remains. `episodes` and `seconds` leave out retries, and `ceiling_usd` allows for them.

    `seconds` is None for a game with no time limit, and `ceiling_usd` for a season with no budget.
    """

    episodes: int
    finished: int
    at_once: int
    seconds: float | None
    spent_usd: float
    spent_estimated: bool
    ceiling_usd: float | None
    within_budget: bool


async def estimate(resolved: ResolvedSeason, executor: Executor, out: Path, jobs: int | None) -> Estimate:
    season, lines = resolved.season, read_journal(out)
    new_pins(resolved, lines, out)
    ledger = restore(resolved, lines, out).ledger
    episodes = schedules.remaining(resolved, ledger)
    if season.schedule.kind == "adaptive":
        costliest = sorted(resolved.sources, key=lambda name: resolved.sources[name].free)[:2]
        one_pass = episodes * resolved.ceiling_usd(costliest)
    else:
        one_pass = sum(resolved.ceiling_usd(lineup.entrants) for lineup in schedules.due(resolved, ledger).lineups)
    ceiling = None
    if season.spec.budget is not None or all(source.free for source in resolved.sources.values()):
        ceiling = round(min(one_pass * season.spec.attempts, max(0, (season.spec.budget or 0) - ledger.spent_usd)), 6)

    admission, workers = resolved.admission(jobs), await executor.workers()
    at_once = sum(
        min(admission.most(reading), sum(worker.slots for worker in workers if worker.reading.machine == machine))
        for machine, reading in {worker.reading.machine: worker.reading for worker in workers}.items()
    )
    if season.schedule.kind == "adaptive":
        at_once = min(at_once, season.schedule.batch)
    length = _longest_episode(season.rules.model_dump())
    return Estimate(
        episodes=episodes,
        finished=ledger.statuses["complete"],
        at_once=at_once,
        seconds=None if length is None else math.ceil(episodes / max(at_once, 1)) * length,
        spent_usd=ledger.spent_usd,
        spent_estimated=ledger.estimated,
        ceiling_usd=ceiling,
        within_budget=ledger.affords(one_pass),
    )


def _longest_episode(rules: Mapping[str, Any]) -> float | None:
    """Every game that has these rules names them so. `time` is for one round, or one attempt."""
    if (limit := rules.get("time")) is None:
        return None
    return float(
        limit * rules.get("rounds", 1) * rules.get("attempts", 1) + rules.get("head_start", 0) + OVERHEAD_SECONDS
    )
