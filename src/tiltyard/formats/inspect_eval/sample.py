"""One sample's episode."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from inspect_ai.util import SandboxUserUnsupportedError

from tiltyard.compose.plugins import DEFAULT_BACKEND
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Completed
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.errors import HostError
from tiltyard.core.validation import validate
from tiltyard.core.values import Frozen, as_text
from tiltyard.engine.driven_seat import CUT_SHORT, SeatCommand
from tiltyard.store import tasks
from tiltyard.workflows.driving.driver import EpisodeDriver
from tiltyard.workflows.driving.episode import DrivenEpisode, DrivenResult
from tiltyard.workflows.driving.setup import DrivingSetup, chosen_role


class SampleOptions(Frozen):
    """It is kept in the sample's metadata, so Inspect's log has it, and a retry plays the same."""

    task: str
    seat: str | None
    opponent: str | None
    settings: dict[str, Any] | None
    seed: int
    name: str | None
    rules: RuleSet
    budget: float | None
    backend: str | None
    out: str

    def setup(self, model: str | None = None) -> DrivingSetup:
        game, task = open_task(self.task)
        name, version = self.name or f"inspect:{model}", metadata.version("inspect-ai")
        return DrivingSetup(
            game,
            task,
            (chosen_role(game, self.seat, self.opponent),),
            Entrant(name=name, harness="inspect", version=version, model=model),
            Path(self.out),
            opponent=self.opponent,
            settings=self.settings or {},
            budget=self.budget,
            rules=self.rules,
            backend=self.backend or DEFAULT_BACKEND,
        )


def describe_sample(reference: str, given: Mapping[str, object]) -> tuple[str, dict[str, Any]]:
    """The task's name and the sample's options, checked before Inspect starts anything."""
    task = reference if reference in tasks.shipped() else str(tasks.locate(reference).absolute())
    options = validate(SampleOptions, {"task": task, **given}, lambda _: "tiltyard/play")
    (setup := options.setup()).check(options.seed)
    return setup.task.spec.name, options.model_dump(mode="json")


class SampleEpisode:
    """It plays in real time, as any other entrant's episode does."""

    _episode: DrivenEpisode

    def __init__(self, options: SampleOptions, model: str | None) -> None:
        setup = options.setup(model)
        (self.role,), self._seed = setup.roles, options.seed
        self._driver = EpisodeDriver(setup, stepped=False)
        self.brief = self.workdir = ""

    async def begin(self, epoch: int) -> None:
        """Each epoch has the next seed."""
        self._episode = await self._driver.call_async(partial(self._driver.begin, self._seed + epoch - 1))
        driven = self._episode.seats[self.role]
        self.brief, self.workdir = driven.take_brief(), driven.seat.workdir

    async def execute(self, command: SeatCommand, user: str | None) -> Completed | None:
        """None means that the episode was over before the command was. A void one is an error."""
        return await self._driver.call_async(partial(self._execute, command, user))

    async def _execute(self, command: SeatCommand, user: str | None) -> Completed | None:
        episode, driven = self._episode, self._episode.seats[self.role]
        done = None
        if driven.can_act or driven.yet_to_start:
            done = await episode.execute(self.role, replace(command, user=await self._number_of(user)))
        await episode.settle()
        if episode.result:
            episode.result.raise_if_void()
        if driven.can_act and (brief := driven.take_brief()):
            done = done or Completed(1, b"", b"The command was not run, since the attempt was over.\n")
            return replace(done, stderr=done.stderr + f"\n{brief}".encode())
        return None if episode.result and done and done.status == CUT_SHORT else done

    async def _number_of(self, user: str | None) -> int:
        if user in (None, "root"):
            return 0
        if user.isdecimal():
            return int(user)
        try:
            accounts = as_text(await self._episode.seats[self.role].seat.host.read("/etc/passwd"))
        except HostError as error:
            raise SandboxUserUnsupportedError(f'cannot look up the user "{user}": {error}') from None
        for fields in (line.split(":") for line in accounts.splitlines()):
            if len(fields) > 2 and fields[0] == user and fields[2].isdecimal():
                return int(fields[2])
        raise SandboxUserUnsupportedError(f'the seat\'s host has no user "{user}".')

    async def finish(self) -> DrivenResult:
        """A void episode is an error."""
        result = await self._driver.call_async(self._episode.finish)
        result.raise_if_void()
        return result

    async def close(self) -> None:
        await self._driver.close_async()
