"""Tiltyard's tasks under `inspect eval`. Inspect drives one seat, whose host is the sandbox, and the referee scores."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import inspect_ai


def inspect_task(task: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any) -> "inspect_ai.Task":
    """An Inspect task with one sample for each of these tasks. `inspect eval tiltyard/play` runs the same.

    The options are `seat`, `opponent`, `settings`, `seed`, `name`, `rules`, `budget`, `backend` and `out`.
    """
    from tiltyard.compose.extras import require

    require("inspect", "tiltyard.inspect_task", "inspect_ai")
    from tiltyard.formats.inspect_eval.task import play

    return play(os.fspath(task) if isinstance(task, str | os.PathLike) else [os.fspath(t) for t in task], **options)
