"""Finds and loads tasks. None of a task's code runs here."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.task import File, Task, TaskSpec, Tree, tree_digest
from tiltyard.store.documents import Document, parse
from tiltyard.store.trees import read_file, read_tree

TASK_FILE = "task.yaml"
# In a folder that several tasks extend: the keys that they share.
SHARED_FILE = "shared.yaml"
SUFFIXES = (".yaml", ".yml")
# These hold the task's digest, so they cannot count towards it, though they lie in its folder.
DRAFT_FILE, APPROVAL_FILE = "draft.json", "approval.json"
# A listing would parse the same file again for each task that extends it.
_parse_shared = lru_cache(maxsize=16)(parse)


def shipped(marker: str = TASK_FILE) -> dict[str, Path]:
    """A wheel has the tasks inside the package, and a checkout has them at its top. They are filed by game."""
    package = Path(__file__).parents[1]
    library = package / "tasks" if (package / "tasks").is_dir() else package.parents[1] / "tasks"
    return {
        path.parent.name: path.parent
        for path in sorted(library.glob(f"*/*/{marker}"), key=lambda path: path.parent.name)
    }


def locate(reference: str) -> Path:
    """A shipped name wins over a folder of the same name, so that a command means the same anywhere."""
    if found := shipped().get(reference):
        return found
    try:
        path = Path(reference).expanduser()
        if path.name == TASK_FILE and path.is_file():
            return path.parent
        if reference and (path / TASK_FILE).exists():
            return path
        if path.suffix.lower() in SUFFIXES and path.is_file():
            return path
        exists = bool(reference) and path.exists()
    except (OSError, RuntimeError) as error:
        raise BadInput(f"cannot open the task {reference[:200]}: {error}") from None
    if exists:
        raise BadInput(f"{path}: not a task. A task is a folder that holds {TASK_FILE}, or one .yaml file.")
    if "/" in reference or reference.lower().endswith(SUFFIXES):
        raise BadInput(f"{path}: no such folder or file. `tiltyard task list` shows the shipped tasks.")
    raise BadInput(unknown("task", reference, shipped()))


def load(path: Path, schema_of: Callable[[str], type[TaskSpec]]) -> Task[TaskSpec]:
    """`schema_of` gives a game's task schema, or raises BadInput. A lone file loads as a folder that holds only it."""
    if path.is_file():
        return _checked({TASK_FILE: File(read_file(path).content)}, path, path, schema_of, on_disk=True)
    return from_files(read_tree(path), path, schema_of, on_disk=True)


def from_files(
    found: Tree, folder: Path, schema_of: Callable[[str], type[TaskSpec]], *, on_disk: bool = False
) -> Task[TaskSpec]:
    """`folder` only names the task's place. Unless the task is `on_disk` there, it can extend only a shipped folder."""
    files = {path: file for path, file in found.items() if path not in (DRAFT_FILE, APPROVAL_FILE)}
    if TASK_FILE not in files:
        raise BadInput(f"{folder / TASK_FILE}: missing, or not a regular file. A task is a folder that holds one.")
    return _checked(files, folder, folder / TASK_FILE, schema_of, on_disk=on_disk)


def _checked(
    files: Tree, place: Path, shown: Path, schema_of: Callable[[str], type[TaskSpec]], *, on_disk: bool
) -> Task[TaskSpec]:
    document = parse(files[TASK_FILE].content, str(shown))
    if "game" not in document.data:
        raise BadInput(f'{document.where(())}: "game" is missing. Add a line that names the game.')
    try:
        schema = schema_of(str(document.data["game"]))
    except BadInput as error:
        raise BadInput(f"{document.where(('game',))}: {error}") from None
    if "extends" in schema.model_fields and isinstance(document.data.get("extends"), str):
        document, files = _extended(document, files, shown.parent, on_disk=on_disk)
    spec = document.read_as(schema)
    if problems := spec.problems(files):
        raise BadInput("\n".join(f"{document.where(location)}: {problem}" for location, problem in problems))
    return Task(spec, files, tree_digest(files), str(place.absolute()))


def _extended(document: Document, files: Tree, folder: Path, *, on_disk: bool) -> tuple[Document, Tree]:
    """Lays a task over the folder that it extends, so that its digest covers both.

    That folder must hold SHARED_FILE, or else a task could read any of the user's folders into a host.
    """
    reference, known = document.data["extends"], shipped(SHARED_FILE)
    if reference not in known and not on_disk:
        raise BadInput(f"{document.where(('extends',))}: {unknown('shared folder', reference, known)}")
    base = known.get(reference, folder / reference)
    if not os.path.isfile(base / SHARED_FILE):
        cause = f"{str(base)[:300]} has no {SHARED_FILE}. Name {' or '.join(['a folder that has one', *known])}."
        raise BadInput(f"{document.where(('extends',))}: {cause}")
    beneath = read_tree(base)
    shared = _parse_shared(beneath[SHARED_FILE].content, str(base / SHARED_FILE))
    if "extends" in shared.data:
        raise BadInput(f"{shared.where(('extends',))}: a shared folder cannot extend another. Copy in what it needs.")
    if SHARED_FILE in files:
        raise BadInput(f"{folder / SHARED_FILE}: this would hide the one in {base}. Move its keys to {TASK_FILE}.")
    return document.over(shared), {**beneath, **files}
