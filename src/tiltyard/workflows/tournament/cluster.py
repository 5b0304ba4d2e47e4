"""A Dask cluster as an executor.

Each attempt is tied to one worker. Left to itself, Dask would quietly replay a lost worker's task elsewhere, and that
attempt would be neither numbered nor charged to the budget.
"""

import asyncio
import contextlib
import dataclasses
import functools
import ipaddress
import logging
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import anyio
from distributed import Client, KilledWorker, get_worker

from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, DiskFailure, NotReady
from tiltyard.core.models import ProviderChecked
from tiltyard.engine.start_queue import SlotWait
from tiltyard.store.folders import PackedBundle, pack, unpack
from tiltyard.workflows.tournament.capacity import Gauge
from tiltyard.workflows.tournament.executor import Worker
from tiltyard.workflows.tournament.job import (
    Candidate,
    EpisodeJob,
    Identified,
    JobOutcome,
    check,
    check_ceiling,
    validate,
)
from tiltyard.workflows.tournament.processes import Waiting, play

T = TypeVar("T")
CONNECT_SECONDS = 10
# How long a cluster may have no usable worker.
PATIENCE_SECONDS = 120
WATCH_SECONDS = 0.5
_WAITS = "tiltyard-waits"
_gauge = functools.cache(Gauge)
_version = functools.cache(metadata.version)


class _WorkerLost(Exception):
    pass


@contextlib.asynccontextmanager
async def connect(address: str, warn: Callable[[str], None]) -> AsyncIterator["Cluster"]:
    """TLS takes its certificates from Dask's own configuration."""
    scheme, _, place = address.rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not host or not (port.isascii() and port.isdigit() and int(port) < 65536):
        raise BadInput(f'--cluster "{address}": give the scheduler\'s address, such as tls://10.0.0.5:8786.')
    # Its reports of lost connections are tracebacks, and each one that matters reaches the user as a message.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client: Any = Client
        client = await client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise NotReady(
            f"cannot reach a Dask scheduler at {address}: {error.__cause__ or error}. Check that it is running and, "
            "for tls://, that the DASK_DISTRIBUTED__COMM__TLS__ variables name its authority and your certificate."
        ) from None
    try:
        if scheme != "tls" and not _is_loopback(host.strip("[]")):
            warn(f"{address} is not encrypted, and whoever can reach it can run code on the workers. Use tls://.")
        yield Cluster(client, address, warn)
    finally:
        with anyio.move_on_after(CONNECT_SECONDS, shield=True):
            await client.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Cluster:
    """A worker is used only if it resolves every entrant to the same version as the first one did."""

    remote = True

    def __init__(self, client: Any, address: str, warn: Callable[[str], None]) -> None:
        self._client, self._address, self._warn = client, address, warn
        self._accepted: list[tuple[Candidate, Entrant]] = []
        self._addresses: dict[str, str] = {}
        self._validated: dict[str, int] = {}
        self._unfit: set[str] = set()
        self._waiting_since: float | None = None
        self._listeners: dict[str, Waiting] = {}
        client.subscribe_topic(_WAITS, self._hear_wait)

    def _hear_wait(self, event: tuple[float, Sequence[Any]]) -> None:
        """The topic also carries the waits of other tournaments on this cluster."""
        token, *wait = event[1]
        if waiting := self._listeners.get(token):
            waiting(SlotWait(*wait) if wait else None)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        gone = NotReady(f"lost the Dask scheduler at {self._address}. Start it again, and run this again to resume.")
        if self._client.status != "running":
            raise gone
        try:
            yield
        except (OSError, AttributeError) as error:
            # While it tries to reconnect, the client has None for its scheduler.
            if isinstance(error, OSError) or self._client.status != "running":
                raise gone from error
            raise

    async def validate(self, candidate: Candidate) -> Identified:
        found = await self._on_any(validate, candidate)
        self._accepted.append((candidate, found.entrant))
        return found

    async def check_ceiling(self, candidate: Candidate) -> float:
        return await self._on_any(check_ceiling, candidate)

    async def check(self, candidate: Candidate, worker: Worker) -> ProviderChecked | None:
        try:
            return await self._on(worker.name, check_provider, candidate)
        except _WorkerLost:
            return None

    async def _on_any(self, function: Callable[[Candidate], T], candidate: Candidate) -> T:
        while True:
            refusal = None
            for worker in await self.workers():
                try:
                    return await self._on(worker.name, function, candidate)
                except (BadInput, NotReady) as error:
                    refusal = refusal or error
                except _WorkerLost:
                    continue
            if refusal:
                raise refusal
            await anyio.sleep(WATCH_SECONDS)

    async def workers(self) -> Sequence[Worker]:
        answers: dict[str, Any] = {}
        with self._connected(), anyio.move_on_after(CONNECT_SECONDS):
            answers = await self._client.run(survey, on_error="return")
        usable = []
        for address, answer in answers.items():
            if isinstance(answer, Exception):
                self._exclude(address, address, f"it does not answer, or lacks Tiltyard ({answer!r})")
                continue
            version, worker = answer
            self._addresses[worker.name] = address
            if version != (ours := _version("tiltyard")):
                self._exclude(worker.name, address, f"it has Tiltyard {version}, and this is {ours}")
            if await self._is_fit(worker.name):
                usable.append(worker)
        self._limit_waiting(bool(usable))
        return usable

    def _limit_waiting(self, usable: bool) -> None:
        if usable:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = time.monotonic()
            self._warn(f"waiting up to {PATIENCE_SECONDS} s for a usable worker to join {self._address}.")
        elif time.monotonic() - self._waiting_since > PATIENCE_SECONDS:
            raise NotReady(f"the cluster has no usable worker. Start one with: dask worker {self._address}")

    def _exclude(self, name: str, address: str, reason: str) -> None:
        if name not in self._unfit:
            self._unfit.add(name)
            self._warn(f"not using the worker {address}: {reason.rstrip('.')}.")

    async def _is_fit(self, name: str) -> bool:
        while name not in self._unfit and (done := self._validated.get(name, 0)) < len(self._accepted):
            candidate, entrant = self._accepted[done]
            try:
                if (await self._on(name, validate, candidate)).entrant != entrant:
                    raise BadInput(f"it has another version of {entrant.name}")
            except (BadInput, NotReady) as error:
                self._exclude(name, self._addresses[name], str(error))
            except _WorkerLost:
                return False
            self._validated[name] = done + 1
        return name not in self._unfit

    async def play(self, job: EpisodeJob, worker: Worker, out: Path, lease: int, waiting: Waiting) -> JobOutcome:
        address, token = self._addresses[worker.name], secrets.token_hex(8)
        self._listeners[token] = waiting
        try:
            outcome, packed = await self._on(worker.name, play_and_pack, job, worker.name, token)
        except _WorkerLost:
            return JobOutcome(failure=f"the worker {address} was lost", lost=True)
        finally:
            del self._listeners[token]
        if outcome.not_ready:
            self._exclude(worker.name, address, outcome.failure)
        try:
            bundle = await anyio.to_thread.run_sync(unpack, packed, out) if packed else None
        except DiskFailure as error:
            return JobOutcome(failure=str(error), lost=True, fault="disk")
        return dataclasses.replace(outcome, bundle=bundle)

    async def _on(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        """Runs a function on one worker. Dask would wait for ever for a worker that has left, so this watches it."""
        address = self._addresses[name]
        with self._connected():
            future = self._client.submit(function, *arguments, workers=[address], pure=False)
        result = asyncio.ensure_future(future)
        try:
            while not (await asyncio.wait([result], timeout=WATCH_SECONDS))[0]:
                with self._connected():
                    if address not in await self._client.nthreads():
                        raise _WorkerLost
            if result.cancelled() or future.cancelled() or isinstance(result.exception(), KilledWorker | OSError):
                raise _WorkerLost
            value: T = result.result()
            return value
        finally:
            result.cancel()
            future.release()


# What follows runs on a worker.
def survey(dask_worker: Any) -> tuple[str, Worker]:
    """A worker is named by its id, since one that restarts may come back at the same address."""
    return _version("tiltyard"), Worker(dask_worker.id, dask_worker.state.nthreads, _gauge().read())


def check_provider(candidate: Candidate) -> ProviderChecked:
    return anyio.run(check, candidate)


def play_and_pack(job: EpisodeJob, name: str, token: str) -> tuple[JobOutcome, PackedBundle | None]:
    worker: Any = get_worker()
    if worker.id != name:
        return JobOutcome(failure=f"the worker {worker.address} restarted", lost=True), None
    # Dask clears a killed worker's folder when the next worker starts.
    with tempfile.TemporaryDirectory(prefix="tiltyard-", dir=worker.local_directory) as out:
        outcome = anyio.run(_play_until_cancelled, job, Path(out), worker, worker.get_current_task(), token)
        return outcome, pack(outcome.bundle) if outcome.bundle else None


async def _play_until_cancelled(job: EpisodeJob, out: Path, worker: Any, key: str, token: str) -> JobOutcome:
    """Dask cannot stop a running task: it only marks it. An episode that nobody waits for must stop spending."""

    async def watch() -> None:
        while worker.status.name in ("running", "paused") and worker.state.tasks[key].state != "cancelled":
            await anyio.sleep(WATCH_SECONDS)
        group.cancel_scope.cancel()

    outcome = JobOutcome(failure=f"the worker {worker.address} was stopped", lost=True)
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        outcome = await play(job, out, lambda wait: worker.log_event(_WAITS, [token, *(wait or ())]))
        group.cancel_scope.cancel()
    return outcome
