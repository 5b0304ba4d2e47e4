"""Makes a new task's folder, from a game's template or from a recipe."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tiltyard.core.deployer import Deployer
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.game import AnyGame
from tiltyard.core.task import File, Task, TaskSpec, Tree
from tiltyard.core.text import decode
from tiltyard.core.upstream import REPOSITORY
from tiltyard.core.validation import validate
from tiltyard.engine.episode import Spectator
from tiltyard.store import tasks
from tiltyard.store.tasks import TASK_FILE
from tiltyard.store.trees import MAX_BYTES, read_file, read_tree
from tiltyard.workflows.source_size import measure_lines
from tiltyard.workflows.task_check import TaskReport, check_task

_FOLDERS = ("public", "private")


def scaffold(game: AnyGame, name: str) -> dict[str, File]:
    """A small task that passes `task check`, for an author to start from."""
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


def load(game: AnyGame, files: Tree, folder: Path) -> Task[Any]:
    def schema_of(name: str) -> Any:
        if name != game.name:
            raise BadInput(f'this is for the game "{name[:80]}". A recipe has `game: {game.name}`.')
        return game.task_schema

    return tasks.from_files(files, folder, schema_of)


def _with_spec(game: AnyGame, files: Tree, folder: Path, spec: TaskSpec) -> Task[Any]:
    assert game.task_maker.recipes
    rewritten = game.task_maker.recipes.rewrite(decode(files[tasks.TASK_FILE].content), spec)
    return load(game, {**files, tasks.TASK_FILE: File(rewritten)}, folder)


def read_recipe(game: AnyGame, reference: Path) -> Task[Any]:
    """A folder, or a YAML file. Only `public/` and `private/` beside it are read, so a clone can lie there too."""
    description = reference / tasks.TASK_FILE if reference.is_dir() else reference
    if not description.exists():
        raise BadInput(f"{description}: no such file. A recipe is a YAML file with public/ and private/ beside it.")
    folder, files = description.parent, {tasks.TASK_FILE: read_file(description)}
    for name in (name for name in _FOLDERS if (folder / name).exists()):
        files |= {f"{name}/{path}": file for path, file in read_tree(folder / name).items()}
    try:
        recipe = load(game, files, folder)
    except BadInput as error:
        raise BadInput(str(error).replace(str(folder / tasks.TASK_FILE), str(description))) from None
    upstream = recipe.spec.source
    if not upstream or not upstream.git or upstream.git == REPOSITORY or "://" in upstream.git:
        return recipe
    files[REPOSITORY] = bundled(folder / Path(upstream.git).expanduser())
    spec = recipe.spec.model_copy(update={"source": upstream.model_copy(update={"git": REPOSITORY})})
    return _with_spec(game, files, folder, spec)


def bundled(repository: Path) -> File:
    """A repository on this machine goes into the task, since no other machine could fetch it."""
    with tempfile.TemporaryDirectory() as scratch:
        argv = ["git", "-C", str(repository), "bundle", "create", "-q", f"{scratch}/bundle", "--all"]
        try:
            done = subprocess.run(argv, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
        except FileNotFoundError:
            raise NotReady(
                "git is not installed, and this recipe names a repository on this machine. Install it."
            ) from None
        if done.returncode:
            advice = "Give a repository's folder, relative to the recipe, or its https:// address."
            raise BadInput(f"{repository}: git says: {done.stderr.strip()}. {advice}")
        if Path(scratch, "bundle").stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{repository}: its history is larger than {MAX_BYTES >> 20} MiB. Give its https:// address."
            )
        return read_file(Path(scratch, "bundle"))


async def finish(game: AnyGame, recipe: Task[Any], deployer: Deployer, spectator: Spectator) -> Task[Any]:
    """The task that a recipe gives, not yet checked. In a game without recipes, every task is finished."""
    steps = game.task_maker.recipes
    spec = await steps.complete(recipe, deployer, spectator.progress) if steps else recipe.spec
    return recipe if spec == recipe.spec else _with_spec(game, recipe.files, Path(recipe.path), spec)


async def make_task(
    game: AnyGame, recipe: Task[Any], folder: Path, deployer: Deployer, spectator: Spectator
) -> TaskReport:
    """The task is written only if it passes its check."""
    if folder.exists():
        raise BadInput(f"{folder}: it is already there. Remove it, or choose another place with --out.")
    await deployer.isolation()
    task = await finish(game, recipe, deployer, spectator)
    if task.spec.origin == "upstream" and task.spec.lines is None:
        lines = await measure_lines(game, task, deployer, spectator.progress)
        task = _with_spec(game, task.files, Path(task.path), task.spec.model_copy(update={"lines": lines}))
    report = await check_task(game, task, deployer, None, spectator)
    if report.ok:
        write_scaffold(task.files, folder)
    return report
