"""Where episodes are played. This machine is the default executor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import NotReady
from tiltyard.core.models import ProviderChecked
from tiltyard.core.season import MAX_EPISODES
from tiltyard.workflows.tournament.capacity import Gauge, MachineLoad
from tiltyard.workflows.tournament.job import (
    Candidate,
    EpisodeJob,
    Identified,
    JobOutcome,
    check,
    check_ceiling,
    install,
    validate,
)
from tiltyard.workflows.tournament.processes import EpisodeProcesses, Waiting


@dataclass(frozen=True)
class Worker:
    """Several workers may share a machine. Each plays at most `slots` episodes at once."""

    name: str
    slots: int
    reading: MachineLoad


class Executor(Protocol):
    @property
    def remote(self) -> bool:
        """Whether an episode can be played without its bundle reaching the output folder."""

    async def validate(self, candidate: Candidate) -> Identified:
        """The entrant, as it resolves where it will play. Raises BadInput if it cannot play there."""

    async def check_ceiling(self, candidate: Candidate) -> float:
        """The most that `check` can cost. Both are for an entrant that has a model."""

    async def check(self, candidate: Candidate, worker: Worker) -> ProviderChecked | None:
        """Sends the provider one small test request, with the worker's key. None means that the worker was lost."""

    async def workers(self) -> Sequence[Worker]: ...

    async def play(self, job: EpisodeJob, worker: Worker, out: Path, lease: int, waiting: Waiting) -> JobOutcome:
        """Whatever else writes to `out` must hold the descriptor `lease` open until it is done."""


class LocalExecutor:
    remote = False

    def __init__(self, progress: Progress = lambda _: None) -> None:
        self._gauge, self._progress = Gauge(), progress
        self._processes = EpisodeProcesses()

    async def aclose(self) -> None:
        await self._processes.aclose()

    async def validate(self, candidate: Candidate) -> Identified:
        if (found := validate(candidate)).entrant.packages:
            await install(candidate, self._progress)
        return found

    async def check_ceiling(self, candidate: Candidate) -> float:
        return check_ceiling(candidate)

    async def check(self, candidate: Candidate, worker: Worker) -> ProviderChecked | None:
        return await check(candidate)

    async def workers(self) -> Sequence[Worker]:
        return [Worker("this machine", MAX_EPISODES, self._gauge.read())]

    async def play(self, job: EpisodeJob, worker: Worker, out: Path, lease: int, waiting: Waiting) -> JobOutcome:
        outcome = await self._processes.play(job, out, waiting, [lease])
        if outcome.not_ready:
            raise NotReady(outcome.failure)
        return outcome
