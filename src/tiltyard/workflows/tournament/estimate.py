"""What a season would take, without playing it or writing anything."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from tiltyard.core.values import Frozen
from tiltyard.store.journal import read_journal
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.executor import Executor
from tiltyard.workflows.tournament.resolved import ResolvedSeason
from tiltyard.workflows.tournament.resuming import new_pins, restore

# An allowance for deploying an episode and tearing it down, once its images are built.
OVERHEAD_SECONDS = 5


class PartEstimate(Frozen):
    game: str
    sweep: dict[str, JsonValue]
    schedule: str
    episodes: int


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
    parts: tuple[PartEstimate, ...]
    notes: tuple[str, ...] = ()


async def estimate(resolved: ResolvedSeason, executor: Executor, out: Path, jobs: int | None) -> Estimate:
    spec, lines = resolved.season.spec, read_journal(out)
    new_pins(resolved, lines, out)
    ledger = restore(spec, lines, out).ledger
    counts = [(part, schedules.remaining_in(part, ledger)) for part in resolved.parts]
    one_pass = 0.0
    by_length = Counter[float | None]()
    for part, episodes in counts:
        by_length[_longest_episode(part.given.rules.model_dump())] += episodes
        if part.adaptive:
            one_pass += episodes * resolved.ceiling_usd(
                sorted(part.sources, key=lambda name: name in resolved.bots)[:2]
            )
        else:
            one_pass += sum(resolved.ceiling_usd(each.entrants) for each in schedules.due_in(part, ledger).lineups)
    ceiling = None
    if spec.budget is not None or resolved.only_bots:
        ceiling = round(min(one_pass * spec.attempts, max(0, (spec.budget or 0) - ledger.spent_usd)), 6)

    admission, workers = resolved.admission(jobs), await executor.workers()
    at_once = sum(
        min(admission.most(reading), sum(worker.slots for worker in workers if worker.reading.machine == machine))
        for machine, reading in {worker.reading.machine: worker.reading for worker in workers}.items()
    )
    if all(part.adaptive for part in resolved.parts):
        at_once = min(at_once, sum(part.given.schedule.batch for part in resolved.parts))
    seconds = sum(math.ceil(episodes / max(at_once, 1)) * (length or 0) for length, episodes in by_length.items())
    return Estimate(
        episodes=by_length.total(),
        finished=ledger.statuses["complete"],
        at_once=at_once,
        seconds=None if None in by_length else seconds,
        spent_usd=ledger.spent_usd,
        spent_estimated=ledger.estimated,
        ceiling_usd=ceiling,
        within_budget=ledger.affords(one_pass),
        parts=tuple(
            PartEstimate(game=p.given.game.name, sweep=p.given.sweep, schedule=p.given.schedule.kind, episodes=episodes)
            for p, episodes in counts
        ),
    )


def _longest_episode(rules: Mapping[str, Any]) -> float | None:
    """Every game that has these rules names them so. `time` is for one round, or one attempt."""
    if (limit := rules.get("time")) is None:
        return None
    return float(
        limit * rules.get("rounds", 1) * rules.get("attempts", 1) + rules.get("head_start", 0) + OVERHEAD_SECONDS
    )
