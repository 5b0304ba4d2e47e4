"""Lists the shipped tasks."""

from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core import notebook
from tiltyard.core.values import Frozen


class TaskListing(Frozen):
    """A shipped task, as `tiltyard task list --json` gives it. Its `name` is what `run` and a season take."""

    name: str
    game: str
    origin: str
    summary: str
    path: str
    mechanisms: tuple[str, ...]


class _TaskListings(list[TaskListing]):
    def _repr_html_(self) -> str:
        rows = ((task.name, task.game, ", ".join(task.mechanisms), task.summary) for task in self)
        return notebook.block(notebook.table(("name", "game", "mechanisms", "summary"), rows))


def tasks(game: str | None = None) -> list[TaskListing]:
    """The shipped tasks, or those of one game."""
    shown = {"name", "game", "origin", "summary"}
    return _TaskListings(
        TaskListing(path=task.path, mechanisms=task.spec.mechanisms, **task.spec.model_dump(include=shown))
        for task in shipped_tasks(game)
    )
