"""What runs on a Dask worker."""

import functools
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import anyio
from distributed import get_worker

from tiltyard.core.models import ProviderChecked
from tiltyard.store.folders import Parcel, pack
from tiltyard.workflows.tournament.capacity import Gauge
from tiltyard.workflows.tournament.job import EpisodeJob, JobOutcome, Tryout, check, play
from tiltyard.workflows.tournament.venue import Worker

WATCH_SECONDS = 0.5
_gauge = functools.cache(Gauge)
_version = functools.cache(metadata.version)


def survey(dask_worker: Any) -> tuple[str, Worker]:
    """A worker is named by its id, since one that restarts may come back at the same address."""
    return _version("tiltyard"), Worker(dask_worker.id, dask_worker.state.nthreads, _gauge().read())


def check_provider(tryout: Tryout) -> ProviderChecked:
    return anyio.run(check, tryout)


def play_and_pack(job: EpisodeJob, name: str) -> tuple[JobOutcome, Parcel | None]:
    worker: Any = get_worker()
    if worker.id != name:
        return JobOutcome(failure=f"the worker {worker.address} restarted", lost=True), None
    # Dask clears a killed worker's folder when the next worker starts.
    with tempfile.TemporaryDirectory(prefix="tiltyard-", dir=worker.local_directory) as out:
        outcome = anyio.run(_play_while_wanted, job, Path(out), worker, worker.get_current_task())
        return outcome, pack(outcome.bundle) if outcome.bundle else None


async def _play_while_wanted(job: EpisodeJob, out: Path, worker: Any, key: str) -> JobOutcome:
    """Dask cannot stop a running task: it only marks it. An episode that nobody waits for must stop spending."""

    async def watch() -> None:
        while worker.status.name in ("running", "paused") and worker.state.tasks[key].state != "cancelled":
            await anyio.sleep(WATCH_SECONDS)
        group.cancel_scope.cancel()

    outcome = JobOutcome(failure=f"the worker {worker.address} was stopped", lost=True)
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        outcome = await play(job, out)
        group.cancel_scope.cancel()
    return outcome
