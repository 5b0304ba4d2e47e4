"""Reads a user's folder into memory, within stated limits."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.game import YamlFiles
from tiltyard.core.task import File

MAX_FILES = 5000
# In a folder of which only the YAML files are read.
MAX_SEARCHED = 50_000
MAX_BYTES = 64 << 20
IGNORED = frozenset({".git", "__pycache__", ".DS_Store", ".ruff_cache", ".mypy_cache"})


def read_tree(root: Path, left_out: Callable[[Path], bool] = lambda _: False) -> dict[str, File]:
    files: dict[str, File] = {}
    pending, entries, room = [root], 0, MAX_BYTES
    try:
        while pending:
            for path in sorted(path for path in pending.pop().iterdir() if path.name not in IGNORED):
                if left_out(path):
                    continue
                if (entries := entries + 1) > MAX_FILES:
                    raise BadInput(f"{root}: more than {MAX_FILES} files and folders. Remove what is not needed.")
                if not path.name.isprintable():
                    raise BadInput(f"{str(path)!r}: the name has characters that cannot be printed. Rename it.")
                if path.is_symlink():
                    raise BadInput(f"{path}: symbolic links are not allowed. Put a copy in its place.")
                if path.is_dir():
                    pending.append(path)
                else:
                    file = files[path.relative_to(root).as_posix()] = read_file(path, room)
                    room -= len(file.content)
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot read it: {error.strerror}.") from None
    return files


def read_yaml_files(path: Path) -> YamlFiles:
    """A file, or the YAML files anywhere in a folder. Hidden files and folders are passed over, and links followed."""
    if not os.path.isdir(path):
        if not os.path.exists(path):
            raise BadInput(f"{str(path)[:300]}: no such file or folder. Check the path.")
        return YamlFiles(str(path), (("", read_file(path).content),))
    files, pending, seen, entries, room = {}, [path], {path.resolve()}, 0, MAX_BYTES
    try:
        while pending:
            for found in sorted(each for each in pending.pop().iterdir() if not each.name.startswith(".")):
                if (entries := entries + 1) > MAX_SEARCHED:
                    raise BadInput(f"{path}: more than {MAX_SEARCHED:,} files and folders. Give a smaller folder.")
                if found.is_dir():
                    pending += [] if found.resolve() in seen else [found]
                    seen.add(found.resolve())
                elif found.suffix.lower() in (".yml", ".yaml"):
                    content = files[found.relative_to(path).as_posix()] = read_file(found, room).content
                    room -= len(content)
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot read it: {error.strerror}.") from None
    if not files:
        raise BadInput(f"{path}: the folder has no .yml or .yaml file.")
    return YamlFiles(str(path), tuple(sorted(files.items())))


def read_file(path: Path, room: int = MAX_BYTES) -> File:
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            raise BadInput(f"{path}: not a regular file. Remove it.")
        if found.st_size > room:
            raise BadInput(f"{path}: this passes the limit of {MAX_BYTES >> 20} MiB. Remove what is not needed.")
        return File(path.read_bytes(), bool(found.st_mode & stat.S_IXUSR))
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None
