"""Proves a task, by whatever episodes its game asks for."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tiltyard.compose.episode import compose
from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.errors import OUTSIDE_FAULTS, BadInput, PlatformError
from tiltyard.core.events import Ended, Event
from tiltyard.core.game import AnyGame
from tiltyard.core.task import UNPROVED, Task
from tiltyard.core.values import Frozen
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.store.reader import read_bundle
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows.source_size import check_lines


class Undecided(PlatformError):
    """A check was void for a cause that says nothing about the task."""


class TaskReport(Frozen):
    """An `unproved` task has no reference solution, so `ok` says only that it plays."""

    task: str
    ok: bool
    unproved: bool
    checks: tuple[Check, ...]
    bundles: tuple[str, ...]


@dataclass
class Trials:
    """Plays the episodes that a game asks for, into one folder. `spoiled` are those voided by the machine."""

    game: AnyGame
    task: Task[Any]
    deployer: Deployer
    folder: Path
    spectator: Spectator
    bundles: list[str] = field(default_factory=list)
    spoiled: list[Ended] = field(default_factory=list)

    async def play(self, agents: Sequence[Agent], settings: Mapping[str, object], *, seed: int = 0) -> Sequence[Event]:
        self.spectator.progress(f"Checking {self.task.spec.name}: episode {len(self.bundles) + 1}")
        episode = compose(self.game, self.task, agents, settings, seed=seed)
        path = await run_episode(episode, self.deployer, self.folder, self.spectator)
        self.bundles.append(str(path))
        bundle = read_bundle(path, self.game.facts)
        if bundle.ending.fault in OUTSIDE_FAULTS:
            self.spoiled.append(bundle.ending)
        if bundle.ending.status != "complete":
            raise PlatformError(bundle.ending.reason)
        return bundle.events

    async def check(self, *, quick: bool = False) -> list[Check]:
        """Raises Undecided if the machine or the disk voids the check twice."""
        prove = (quick and self.game.task_maker.quick_check) or self.game.check
        for _ in range(2):
            self.spoiled.clear()
            try:
                checks = await prove(self.task, self.play)
                checks = [*checks, *await check_lines(self.game, self.task, self.deployer, self.spectator.progress)]
            except (PlatformError, BadInput) as error:
                checks = [Check(name="the task builds and plays", ok=False, detail=str(error))]
            if not self.spoiled:
                return checks
        spoiled = self.spoiled[-1]
        raise Undecided(f"the check is void ({spoiled.fault}), which is no fault of the task: {spoiled.reason}")


async def check_task(
    game: AnyGame, task: Task[Any], deployer: Deployer, out: Path | None, spectator: Spectator, *, quick: bool = False
) -> TaskReport:
    """Without `out`, the bundles are kept only if a check fails. A `quick` check proves only that the task plays."""
    folder = out or Path(tempfile.mkdtemp(prefix="tiltyard-check-"))
    prepare_folder(folder)
    trials = Trials(game, task, deployer, folder, spectator)
    bundles, keep = trials.bundles, out is not None

    try:
        checks = await trials.check(quick=quick)
        ok = all(check.ok for check in checks)
        keep = keep or (bool(bundles) and not ok)
        kept, unproved = tuple(bundles if keep else ()), UNPROVED in task.spec.mechanisms
        return TaskReport(task=task.spec.name, ok=ok, unproved=unproved, checks=tuple(checks), bundles=kept)
    finally:
        if not keep:
            shutil.rmtree(folder)
