"""One import: finds the source's format, and places each task that comes of it."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Task, TaskSpec, Tree
from tiltyard.formats.destination import refuse_bundle
from tiltyard.formats.importing import IMPORTERS, Converted, Failed, archives, importer_for
from tiltyard.formats.importing.services.container_choice import ContainerChoice, chosen
from tiltyard.formats.importing.writing import abridged
from tiltyard.store import tasks
from tiltyard.store.trees import IGNORED, MAX_BYTES, MAX_FILES, read_tree
from tiltyard.workflows.new_tasks import write_scaffold


@dataclass(frozen=True)
class Imported:
    name: str
    game: str
    path: str
    warnings: tuple[str, ...]
    unpassable: str = ""


def import_tasks(
    path: Path, out: Path, data: Path | None = None, containers: ContainerChoice = "translate"
) -> Iterator[Imported | Failed]:
    """Raises BadInput if the source as a whole is unusable."""
    _check_folders(out, data)
    names: set[str] = set()
    for result in _converted(path, data):
        if isinstance(result, Failed):
            yield result
        elif result.name in names:
            yield Failed(path, f'two of its tasks would be named "{result.name}". Import the second on its own.')
        else:
            names.add(result.name)
            try:
                task = place(made := chosen(result, containers), out)
            except BadInput as error:
                yield Failed(path, f"{path}: {result.name}: {error}")
            else:
                yield Imported(result.name, task.spec.game, task.path, made.warnings, task.spec.unpassable)


def _check_folders(out: Path, data: Path | None) -> None:
    if data and not os.path.isdir(data):
        raise BadInput(f"{data}: no such folder. Correct --data, or leave it out.")
    refuse_bundle(out)
    nearest = next(folder for folder in (out, *out.absolute().parents) if os.path.lexists(folder))
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
        raise BadInput(f"{nearest}: not a folder that can be written to. Choose another with --out.")


def _converted(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    try:
        if not (path.is_file() or path.is_dir()):
            raise BadInput(f"{path}: no such file or folder.")
        # An importer names a task after its folder, which "." does not say.
        path = path.resolve() if path.name in ("", "..") else path
        yield from _from_archive(path, data) if archives.is_archive(path) else _from_folder(path, data)
    except OSError as error:
        raise BadInput(f"{error.filename or path}: cannot read it: {error.strerror}.") from None


def _from_folder(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    if not (importer := importer_for(path)):
        formats = "".join(f"\n  {what}" for what in IMPORTERS.values())
        raise BadInput(f"{path}: not in a format that can be imported. Give one of these, or its archive:{formats}")
    results = importer.convert(path, data)
    if (first := next(results, None)) is None:
        raise BadInput(f"{path}: it holds no tasks.")
    yield first
    yield from results


def _from_archive(archive: Path, data: Path | None) -> Iterator[Converted | Failed]:
    """Messages name a file by its place in the archive."""
    with tempfile.TemporaryDirectory(prefix="tiltyard-import-") as scratch:
        root = Path(scratch).resolve() / (archives.SUFFIX.sub("", archive.name).strip(".") or "archive")
        left_out = archives.unpack(archive, root)
        listed = abridged(left_out)
        notes = (f"Left out of the archive, as devices or links that lead outside it: {listed}.",) if left_out else ()

        def shown(text: object) -> str:
            return str(text).replace(str(root), str(archive))

        try:
            for result in _from_folder(_unwrapped(root), data):
                if isinstance(result, Failed):
                    yield replace(result, source=Path(shown(result.source)), cause=shown(result.cause))
                else:
                    yield replace(result, warnings=(*map(shown, result.warnings), *notes))
        except BadInput as error:
            raise BadInput(shown(error)) from None


def _unwrapped(path: Path) -> Path:
    """Most archives hold one folder, which holds the source."""
    while path.is_dir():
        inside = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
        if len(inside) != 1 or inside[0].is_symlink() or (importer_for(path) and not importer_for(inside[0])):
            break
        path = inside[0]
    return path


def place(converted: Converted, out: Path) -> Task[TaskSpec]:
    """Writes the task whole or not at all, and overwrites no edit. A folder that already holds it is accepted."""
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
    elif not (_holds(folder, task.files) or _brought_up_to_date(folder, task.files, converted.earlier)):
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


def _brought_up_to_date(folder: Path, files: Tree, earlier: tuple[File, ...]) -> bool:
    """Only a folder that is as an earlier import left it. The task file goes last, so a second try can finish."""
    present = {path: file for path, file in files.items() if os.path.lexists(folder / path)}
    if not any(_holds(folder, present | {tasks.TASK_FILE: old}) for old in earlier):
        return False
    try:
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder.parent) as staging:
            write_scaffold(files, draft := Path(staging, folder.name))
            for path in (*sorted(files.keys() - present.keys()), tasks.TASK_FILE):
                (draft / path).replace(folder / path)
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror}. Choose another folder with --out.") from None
    return True


def _write(files: Tree, folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder.parent) as staging:
            write_scaffold(files, draft := Path(staging, folder.name))
            draft.rename(folder)
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror}. Choose another folder with --out.") from None
