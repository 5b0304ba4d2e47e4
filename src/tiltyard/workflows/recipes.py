"""Makes a patch task from a recipe. The task is written only if it passes its check."""

import io
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from tiltyard.core.deployer import Deployer
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.task import File, Task, Tree
from tiltyard.core.text import decode
from tiltyard.engine.episode import Spectator
from tiltyard.games.patch import recipes
from tiltyard.games.patch.game import GAME
from tiltyard.games.patch.task import REPOSITORY, PatchSpec
from tiltyard.store import tasks
from tiltyard.store.trees import MAX_BYTES, read_file, read_tree
from tiltyard.workflows.scaffolds import write_scaffold
from tiltyard.workflows.task_check import TaskReport, check_task

_FOLDERS = ("public", "private")


def _patch_schema(game: str) -> type[PatchSpec]:
    if game != GAME.name:
        raise BadInput(f'this is for the game "{game[:80]}". A recipe has `game: patch`.')
    return PatchSpec


def _load(files: Tree, folder: Path) -> Task[Any]:
    return tasks.from_files(files, folder, _patch_schema)


def read_recipe(reference: Path) -> Task[PatchSpec]:
    """A folder, or a YAML file. Only `public/` and `private/` beside it are read, so a clone can lie there too."""
    description = reference / tasks.TASK_FILE if reference.is_dir() else reference
    if not description.exists():
        raise BadInput(f"{description}: no such file. A recipe is a YAML file with public/ and private/ beside it.")
    folder, files = description.parent, {tasks.TASK_FILE: read_file(description)}
    for name in (name for name in _FOLDERS if (folder / name).exists()):
        files |= {f"{name}/{path}": file for path, file in read_tree(folder / name).items()}
    try:
        recipe = _load(files, folder)
    except BadInput as error:
        raise BadInput(str(error).replace(str(folder / tasks.TASK_FILE), str(description))) from None
    upstream = recipe.spec.source
    if not upstream or not upstream.git or upstream.git == REPOSITORY or "://" in upstream.git:
        return recipe
    files[REPOSITORY] = _bundled(folder / Path(upstream.git).expanduser())
    spec = recipe.spec.model_copy(update={"source": upstream.model_copy(update={"git": REPOSITORY})})
    return _load(files | {tasks.TASK_FILE: _rewritten(files, spec)}, folder)


def _bundled(repository: Path) -> File:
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
            cure = "Give a repository's folder, relative to the recipe, or its https:// address."
            raise BadInput(f"{repository}: git says: {done.stderr.strip()}. {cure}")
        if Path(scratch, "bundle").stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{repository}: its history is larger than {MAX_BYTES >> 20} MiB. Give its https:// address."
            )
        return read_file(Path(scratch, "bundle"))


def _rewritten(files: Tree, spec: PatchSpec) -> File:
    """The recipe's own text, comments and all, with the source and the fix filled in."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    document = yaml.load(decode(files[tasks.TASK_FILE].content))
    if spec.source:
        for key, value in spec.source.model_dump(mode="json", exclude_defaults=True).items():
            document["source"][key] = value["version"] if isinstance(value, dict) and len(value) == 1 else value
    if spec.fix and spec.finished:
        fix = CommentedMap({path: h if isinstance(h, str) else CommentedSeq(h or ()) for path, h in spec.fix.items()})
        for hunks in (each for each in fix.values() if isinstance(each, CommentedSeq)):
            hunks.fa.set_flow_style()
        document.insert(list(document).index("fix" if "fix" in document else "editable") + 1, "fix", fix)
    yaml.dump(document, written := io.BytesIO())
    return File(written.getvalue())


async def finish(recipe: Task[PatchSpec], deployer: Deployer, spectator: Spectator) -> Task[PatchSpec]:
    """The task that a recipe gives, not yet checked."""
    spec = await recipes.complete(recipe, deployer, spectator.progress)
    if spec == recipe.spec:
        return recipe
    return _load({**recipe.files, tasks.TASK_FILE: _rewritten(recipe.files, spec)}, Path(recipe.path))


async def make_task(recipe: Task[PatchSpec], folder: Path, deployer: Deployer, spectator: Spectator) -> TaskReport:
    if folder.exists():
        raise BadInput(f"{folder}: it is already there. Remove it, or choose another place with --out.")
    await deployer.isolation()
    task = await finish(recipe, deployer, spectator)
    report = await check_task(GAME, task, deployer, None, spectator)
    if report.ok:
        write_scaffold(task.files, folder)
    return report
