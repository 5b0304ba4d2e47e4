"""One import: finds the source's format, and places each task that comes of it."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.formats.destination import refuse_bundle
from tiltyard.formats.importing import Converted, Failed, archives
from tiltyard.formats.importing.peers import PEERS, importer_for
from tiltyard.formats.importing.placing import place


@dataclass(frozen=True)
class Imported:
    name: str
    game: str
    path: str
    warnings: tuple[str, ...]


def import_tasks(path: Path, out: Path, data: Path | None = None) -> Iterator[Imported | Failed]:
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
                task = place(result, out)
            except BadInput as error:
                yield Failed(path, f"{path}: {result.name}: {error}")
            else:
                yield Imported(result.name, task.spec.game, task.path, result.warnings)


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
        formats = "".join(f"\n  {what}" for what in PEERS.values())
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
        listed = ", ".join(left_out[:5]) + (f" and {len(left_out) - 5} more" if len(left_out) > 5 else "")
        notes = (f"Left out of the archive, as devices or links that lead outside it: {listed}.",) if left_out else ()

        def shown(text: object) -> str:
            return str(text).replace(str(root), str(archive))

        try:
            for result in _from_folder(_unwrapped(root), data):
                if isinstance(result, Failed):
                    yield Failed(Path(shown(result.source)), shown(result.cause))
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
