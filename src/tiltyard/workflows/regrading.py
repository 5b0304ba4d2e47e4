"""Grades a bundle's artefacts again, where its game can."""

import tempfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.core.events import Event
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task, unarchive
from tiltyard.engine.episode import Spectator
from tiltyard.results.scoring import folder_of, game_of, open_bundle
from tiltyard.store import tasks
from tiltyard.store.reader import Bundle, read_blob
from tiltyard.workflows.task_check import Trials


def can_regrade(path: Path) -> bool:
    return game_of(folder_of(path))[0].regrade is not None


async def regrade(path: Path, reference: str | None, deployer: Deployer, spectator: Spectator) -> list[Check]:
    """`reference` names the task, for a bundle that does not hold it."""
    game, bundle = open_bundle(path)
    assert game.regrade
    # Loaded at the first need, since a bundle with nothing graded needs no task.
    task = cache(partial(_task, game, bundle, game.kept_task(bundle.events) if game.kept_task else None, reference))
    with tempfile.TemporaryDirectory(prefix="tiltyard-verify-") as scratch:

        async def play(agents: Any, settings: Any, *, seed: int = 0) -> Sequence[Event]:
            trials = Trials(game, task(), deployer, Path(scratch), spectator)
            return await trials.play(agents, {**bundle.manifest.rules, **settings}, seed=seed)

        try:
            return await game.regrade(bundle.events, partial(read_blob, bundle.path), play)
        except PlatformError as error:
            return [Check(name="regraded", ok=False, detail=f"the new episode is void: {error}")]


def _task(game: AnyGame, bundle: Bundle, kept: str | None, reference: str | None) -> Task[Any]:
    pin, advice = bundle.manifest.task, "Name its folder with --task, or check only the log with --no-regrade."
    if kept and not reference:
        try:
            files = unarchive(read_blob(bundle.path, kept))
        except ValueError as error:
            raise BadInput(f"{bundle.path}: the task that it holds cannot be read: {error}. {advice}") from None
        task: Task[Any] = tasks.from_files(files, bundle.path / pin.name, lambda _: game.task_schema)
    elif not reference and game.shipped_task and (earlier := game.shipped_task(pin.name)):
        task = tasks.from_files(earlier, bundle.path / pin.name, lambda _: game.task_schema)
    elif reference or pin.name in tasks.shipped():
        task = open_task(reference or pin.name)[1]
    else:
        raise BadInput(f"{bundle.path}: it does not hold its task, {pin.name}. {advice}")
    if task.digest != pin.digest:
        raise BadInput(f"{task.path}: this is not the task that was played, whose digest is {pin.digest}. {advice}")
    return task
