"""A small task that passes `task check`, for an author to start from."""

import shutil
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.core.task import File, TaskSpec, Tree
from tiltyard.core.validation import validate
from tiltyard.store.tasks import TASK_FILE
from tiltyard.store.trees import read_tree


def scaffold(game: AnyGame, name: str) -> dict[str, File]:
    assert game.task_maker.template
    validate(TaskSpec, {"game": game.name, "name": name}, lambda _: "the new task")
    files = read_tree(game.task_maker.template)
    # In quotes, since YAML would read a name such as 2048 or null as something else.
    named = files[TASK_FILE].content.replace(b"name: my-task", f'name: "{name}"'.encode())
    return files | {TASK_FILE: File(named)}


def write_scaffold(files: Tree, folder: Path) -> None:
    """The folder must be new, so that nobody's work is overwritten."""
    try:
        if folder.exists() or folder.is_symlink():
            raise BadInput(f"{folder}: it exists already. Choose another name, or another folder with --out.")
        folder.mkdir(parents=True)
        try:
            for path, file in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(file.content)
                if file.executable:
                    (folder / path).chmod(0o755)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise BadInput(f"{folder}: cannot make it: {error.strerror}. Choose another folder with --out.") from None
