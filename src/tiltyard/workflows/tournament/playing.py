"""Plays or estimates a season, here or on a cluster. The command and the Python function both come in here."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from tiltyard.compose import extras, plugins
from tiltyard.core.deployer import Progress
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.earlier_rules import finished_earlier
from tiltyard.workflows.tournament.estimate import Estimate, estimate
from tiltyard.workflows.tournament.executor import Executor, LocalExecutor
from tiltyard.workflows.tournament.resolved import resolve_season
from tiltyard.workflows.tournament.runner import SeasonProgress, SeasonSummary, run_tournament
from tiltyard.workflows.tournament.season import Season


@dataclass(frozen=True)
class Placement:
    """Where a season is played, and where its bundles go."""

    out: Path
    cluster: str | None = None
    jobs: int | None = None
    backend: str = plugins.DEFAULT_BACKEND


@contextlib.asynccontextmanager
async def _executor(
    placement: Placement, warn: Progress, installing: Progress = lambda _: None
) -> AsyncIterator[Executor]:
    if placement.cluster is None:
        plugins.deployer(placement.backend)
        async with contextlib.aclosing(LocalExecutor(installing)) as local:
            yield local
        return
    extras.require("cluster", "--cluster", "distributed")
    from tiltyard.workflows.tournament.cluster import connect

    async with connect(placement.cluster, warn) as cluster:
        yield cluster


async def play_season(season: Season, placement: Placement, progress: SeasonProgress) -> SeasonSummary:
    earlier = await finished_earlier(season, placement.out, placement.backend)
    if earlier and not earlier.rest.parts:
        summary = SeasonSummary("finished", "", "", earlier.restored.ledger, 0, tuple(earlier.restored.damaged), ())
    else:
        async with _executor(placement, progress.warn, progress.installing) as executor:
            resolved = await resolve_season(earlier.rest if earlier else season, executor, placement.backend)
            summary = await run_tournament(resolved, executor, placement.out, placement.jobs, progress)
    if not earlier:
        return summary
    parts = (*earlier.parts, *summary.parts)
    return replace(summary, abandoned=schedules.abandoned(parts, summary.ledger), parts=parts, notes=earlier.notes)


async def estimate_season(season: Season, placement: Placement, warn: Callable[[str], None]) -> Estimate:
    earlier = await finished_earlier(season, placement.out, placement.backend)
    async with _executor(placement, warn) as executor:
        resolved = await resolve_season(earlier.rest if earlier else season, None, placement.backend)
        for warning in resolved.warnings:
            warn(warning)
        found = await estimate(resolved, executor, placement.out, placement.jobs)
    return found.model_copy(update={"notes": earlier.notes if earlier else ()})
