"""Tasks together with their games."""

from typing import Any

from tiltyard.compose import plugins
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task
from tiltyard.store import tasks


def open_task(reference: str) -> tuple[AnyGame, Task[Any]]:
    task = tasks.load(tasks.locate(reference), lambda name: plugins.game(name).task_schema)
    game = plugins.game(task.spec.game)
    return game, game.task_maker.on_opening(task) if game.task_maker.on_opening else task


def shipped_tasks(game: str | None = None) -> list[Task[Any]]:
    wanted = plugins.game(game).name if game else None
    return [task for name in tasks.shipped() if wanted in (None, (task := open_task(name)[1]).spec.game)]
