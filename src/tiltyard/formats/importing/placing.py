"""Puts a converted task in its folder: whole or not at all, and never over anything."""

import os
import tempfile
from pathlib import Path

from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.task import Task, TaskSpec, Tree
from tiltyard.formats.importing import Converted
from tiltyard.store import tasks
from tiltyard.store.trees import IGNORED, MAX_BYTES, MAX_FILES, read_tree
from tiltyard.workflows.scaffolds import write_scaffold


def place(converted: Converted, out: Path) -> Task[TaskSpec]:
    """A folder that already holds this very task is left as it is."""
    folder = out / converted.name
    files = {path: file for path, file in converted.files.items() if IGNORED.isdisjoint(path.split("/"))}
    try:
        _check_tree(files)
        task = tasks.from_files(files, Path(converted.name), lambda name: plugins.game(name).task_schema)
    except BadInput as error:
        raise BadInput(f"it does not make a valid task:\n{error}") from None
    assert task.spec.name == converted.name
    if not os.path.lexists(folder):
        _write(task.files, folder)
    elif not _holds(folder, task.files):
        raise BadInput(f"{folder} exists already, and differs. Move it away, or choose another folder with --out.")
    return Task(task.spec, task.files, task.digest, str(folder.absolute()))


def _check_tree(files: Tree) -> None:
    """Refuses what could be written, but not loaded afterwards."""
    for path in files:
        if not path.isprintable() or {"", ".", ".."} & set(path.split("/")):
            raise BadInput(f"{path!r} cannot be the name of a task's file. Rename it.")
    entries = {entry for path in files for entry in (Path(path), *Path(path).parents[:-1])}
    if len(entries) > MAX_FILES or sum(len(file.content) for file in files.values()) > MAX_BYTES:
        raise BadInput(f"a task holds up to {MAX_FILES} files and {MAX_BYTES >> 20} MiB. Remove what is not needed.")


def _holds(folder: Path, files: Tree) -> bool:
    try:
        found = read_tree(folder)
    except BadInput:
        return False
    # Contents alone, since some disks keep no modes. What the user has added is theirs.
    return all(path in found and found[path].content == file.content for path, file in files.items())


def _write(files: Tree, folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder.parent) as staging:
            write_scaffold(files, draft := Path(staging, folder.name))
            draft.rename(folder)
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror}. Choose another folder with --out.") from None
