"""Folders of bundles: finding what is in one, and copying a bundle between machines."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.errors import BadInput, DiskFailure, PlatformError
from tiltyard.store import chain

MAX_DEPTH = 3
MAX_FOLDERS = 250_000
_ARRIVING = ".arriving-"
_FOLDER = re.compile(r"[0-9a-z][0-9a-z_-]{0,99}")
_FILE = re.compile(rf"{re.escape(chain.MANIFEST)}|{re.escape(chain.EVENTS)}|{chain.BLOBS}/[0-9a-f]{{64}}")


def find_bundles(root: Path, depth: int = MAX_DEPTH) -> list[Path]:
    """The bundles at most `depth` folders down. Hidden folders are skipped."""
    found, level, seen = [], [root], 0
    for remaining in range(depth, -1, -1):
        below: list[Path] = []
        for folder in level:
            try:
                if is_bundle(folder):
                    found.append(folder)
                elif remaining:
                    below += (path for path in folder.iterdir() if path.name[0] != "." and path.is_dir())
            except OSError as error:
                raise BadInput(f"{folder}: cannot read it: {error.strerror}.") from None
            if seen + len(below) > MAX_FOLDERS:
                raise BadInput(f"{root}: more than {MAX_FOLDERS} folders. Give the one that holds the bundles.")
        level, seen = below, seen + len(below)
    return sorted(found)


def is_bundle(folder: Path) -> bool:
    """A bundle that has lost a file counts, so that it is reported as damaged. One still being created does not."""
    pinned, log = os.path.lexists(folder / chain.MANIFEST), folder / chain.EVENTS
    if pinned and os.path.lexists(log):
        return True
    return (pinned or (os.path.isfile(log) and os.path.getsize(log) > 0)) and os.path.isdir(folder / chain.BLOBS)


@dataclass(frozen=True)
class PackedBundle:
    """A bundle in memory."""

    name: str
    files: Mapping[str, bytes]


def pack(bundle: Path) -> PackedBundle:
    names = (path.relative_to(bundle).as_posix() for path in bundle.rglob("*"))
    return PackedBundle(bundle.name, {name: (bundle / name).read_bytes() for name in names if _FILE.fullmatch(name)})


def unpack(packed: PackedBundle, out: Path) -> Path:
    """The bundle appears whole or not at all."""
    if not _FOLDER.fullmatch(packed.name) or not all(map(_FILE.fullmatch, packed.files)):
        raise PlatformError("a worker sent files that are not a bundle's")
    draft = out / f"{_ARRIVING}{packed.name}"
    try:
        (draft / chain.BLOBS).mkdir(parents=True)
        for name, content in packed.files.items():
            with (draft / name).open("wb") as target:
                target.write(content)
                target.flush()
                os.fsync(target.fileno())
        return draft.rename(out / packed.name).absolute()
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        raise DiskFailure(f"cannot write the bundle {out / packed.name}: {error.strerror}") from error


def remove_partial(out: Path) -> None:
    """Removes what a killed `unpack` left. Only the holder of the folder may call it."""
    for draft in out.glob(f"{_ARRIVING}*"):
        shutil.rmtree(draft, ignore_errors=True)
