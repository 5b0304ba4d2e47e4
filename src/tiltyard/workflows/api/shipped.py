"""Lists the shipped tasks."""

import math

from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core import notebook
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.source_size import LANGUAGES
from tiltyard.core.values import Frozen


class TaskListing(Frozen):
    """A shipped task, as `tiltyard task list --json` gives it. Its `name` is what `run` and a season take."""

    name: str
    game: str
    origin: str
    summary: str
    path: str
    mechanisms: tuple[str, ...]
    language: str | None = None
    lines: int = 0


COLUMNS = ("name", "game", "language", "lines", "mechanisms", "summary")


def row(task: TaskListing) -> list[str]:
    lines = f"{task.lines:,}" if task.lines else ""
    return [task.name, task.game, task.language or "", lines, ", ".join(task.mechanisms), task.summary]


class _TaskListings(list[TaskListing]):
    def _repr_html_(self) -> str:
        return notebook.block(notebook.table(COLUMNS, map(row, self)))


def tasks(
    game: str | None = None, *, language: str | None = None, min_lines: int = 0, max_lines: int | None = None
) -> list[TaskListing]:
    """The shipped tasks, or those of one game, language or size. Nothing is downloaded.

    `lines` counts the source that the agent gets, without blank lines or tests. It is 0 if the agent gets none.
    """
    shown = {"name", "game", "origin", "summary"}
    found = [
        TaskListing(
            path=task.path,
            mechanisms=task.spec.mechanisms,
            language=task.language,
            lines=task.lines,
            **task.spec.model_dump(include=shown),
        )
        for task in shipped_tasks(game)
    ]
    if language is not None:
        known = {*LANGUAGES, *(task.language for task in found if task.language)}
        if (wanted := language.lower()) not in known:
            raise BadInput(unknown("language", language, sorted(known)))
        found = [task for task in found if task.language == wanted]
    most = math.inf if max_lines is None else max_lines
    return _TaskListings(task for task in found if min_lines <= task.lines <= most)
