"""Reads a source's files. A link is followed only if it stays inside the source."""

import errno
import os
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.store.trees import MAX_BYTES, read_file


def is_inside(path: Path, root: Path) -> bool:
    try:
        os.path.realpath(path, strict=True)
    except OSError as error:
        # Past the longest path, Python stops following links, and the kernel does not.
        if error.errno == errno.ENAMETOOLONG:
            return False
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def read_inside(path: Path, root: Path, room: int = MAX_BYTES) -> File:
    if not is_inside(path, root):
        raise BadInput(f"{path}: a link that leads out of {root}. Put a copy in its place.")
    return read_file(path, room)
