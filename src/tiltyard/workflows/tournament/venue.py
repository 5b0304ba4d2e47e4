"""Where episodes are played. This machine is the default venue."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tiltyard.core.episode import Entrant
from tiltyard.core.errors import NotReady
from tiltyard.core.models import ProviderChecked
from tiltyard.core.season import MAX_EPISODES
from tiltyard.workflows.tournament.capacity import Gauge, MachineLoad
from tiltyard.workflows.tournament.job import EpisodeJob, JobOutcome, Tryout, check, check_ceiling, play, rehearse


@dataclass(frozen=True)
class Worker:
    """Several workers may share a machine. Each plays at most `slots` episodes at once."""

    name: str
    slots: int
    reading: MachineLoad


class Venue(Protocol):
    @property
    def remote(self) -> bool:
        """Whether an episode can be played without its bundle reaching the output folder."""

    async def rehearse(self, tryout: Tryout) -> Entrant:
        """The entrant, as the venue pins it. Raises BadInput if it cannot play there."""

    async def check_ceiling(self, tryout: Tryout) -> float:
        """The most that `check` can cost. Both are for an entrant that has a model."""

    async def check(self, tryout: Tryout, worker: Worker) -> ProviderChecked | None:
        """Sends the provider the cheap check, with the worker's key. None means that the worker was lost."""

    async def workers(self) -> Sequence[Worker]: ...

    async def play(self, job: EpisodeJob, worker: Worker, out: Path, lease: int) -> JobOutcome:
        """Whatever else writes to `out` must hold the descriptor `lease` open until it is done."""


class ThisMachine:
    remote = False

    def __init__(self) -> None:
        self._gauge = Gauge()

    async def rehearse(self, tryout: Tryout) -> Entrant:
        return rehearse(tryout)

    async def check_ceiling(self, tryout: Tryout) -> float:
        return check_ceiling(tryout)

    async def check(self, tryout: Tryout, worker: Worker) -> ProviderChecked | None:
        return await check(tryout)

    async def workers(self) -> Sequence[Worker]:
        return [Worker("this machine", MAX_EPISODES, self._gauge.read())]

    async def play(self, job: EpisodeJob, worker: Worker, out: Path, lease: int) -> JobOutcome:
        outcome = await play(job, out, [lease])
        if outcome.not_ready:
            raise NotReady(outcome.failure)
        return outcome
