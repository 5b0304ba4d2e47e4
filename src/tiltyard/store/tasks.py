"""Finds and loads tasks. None of a task's code runs here."""

from collections.abc import Callable
from pathlib import Path

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.task import File, Task, TaskSpec, Tree, tree_digest
from tiltyard.store.documents import parse
from tiltyard.store.trees import read_file, read_tree

TASK_FILE = "task.yaml"
SUFFIXES = (".yaml", ".yml")
# These hold the task's digest, so they cannot count towards it, though they lie in its folder.
DRAFT_FILE, APPROVAL_FILE = "draft.json", "approval.json"


def shipped() -> dict[str, Path]:
    """A wheel has the tasks inside the package, and a checkout has them at its top. They are filed by game."""
    package = Path(__file__).parents[1]
    library = package / "tasks" if (package / "tasks").is_dir() else package.parents[1] / "tasks"
    return {
        path.parent.name: path.parent
        for path in sorted(library.glob(f"*/*/{TASK_FILE}"), key=lambda path: path.parent.name)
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
        return _checked({TASK_FILE: File(read_file(path).content)}, path, path, schema_of)
    return from_files(read_tree(path), path, schema_of)


def from_files(found: Tree, folder: Path, schema_of: Callable[[str], type[TaskSpec]]) -> Task[TaskSpec]:
    """`folder` only names the task's place, and is not read."""
    files = {path: file for path, file in found.items() if path not in (DRAFT_FILE, APPROVAL_FILE)}
    if TASK_FILE not in files:
        raise BadInput(f"{folder / TASK_FILE}: missing, or not a regular file. A task is a folder that holds one.")
    return _checked(files, folder, folder / TASK_FILE, schema_of)


def _checked(files: Tree, place: Path, shown: Path, schema_of: Callable[[str], type[TaskSpec]]) -> Task[TaskSpec]:
    document = parse(files[TASK_FILE].content, str(shown))
    if "game" not in document.data:
        raise BadInput(f'{document.where(())}: "game" is missing. Add a line that names the game.')
    try:
        schema = schema_of(str(document.data["game"]))
    except BadInput as error:
        raise BadInput(f"{document.where(('game',))}: {error}") from None
    spec = document.read_as(schema)
    if problems := spec.problems(files):
        raise BadInput("\n".join(f"{document.where(location)}: {problem}" for location, problem in problems))
    return Task(spec, files, tree_digest(files), str(place.absolute()))
