"""A service's repository, read a file at a time. Paths are relative to its top, which is "."."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.core.text import decode
from tiltyard.formats.importing.reading import is_inside, read_inside
from tiltyard.formats.importing.writing import Notes
from tiltyard.store.documents import Document, parse
from tiltyard.store.trees import IGNORED, MAX_BYTES

MAX_ENTRIES = 50_000
MAX_DEPTH = 48
MAX_TEXT = 2 << 20
_LOCAL = IGNORED | {".venv", "venv", ".idea", ".vscode", ".pytest_cache"}
_LFS_POINTER = b"version https://git-lfs"


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_under(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def common_folder(folders: Iterable[str]) -> str:
    return posixpath.commonpath(list(folders)) or "."


class Repository:
    def __init__(self, root: Path) -> None:
        self.root, self.notes = root, Notes()
        self.room = MAX_BYTES

    def bad(self, path: str, problem: str) -> BadInput:
        return BadInput(f"{self.root / path}: {problem}")

    def has(self, path: str) -> bool:
        return "\0" not in path and os.path.exists(self.root / path) and is_inside(self.root / path, self.root)

    def real(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self.root / path), os.path.realpath(self.root))

    def has_folder(self, path: str) -> bool:
        return self.has(path) and os.path.isdir(self.root / path)

    def first(self, paths: Iterable[str]) -> str | None:
        """The first that is a file."""
        return next((path for path in paths if self.has(path) and not self.has_folder(path)), None)

    def in_any_case(self, path: str) -> str:
        """The file's name as it is spelled here. Docker takes `dockerfile`, and many disks ignore case."""
        folder, name = posixpath.split(path)
        there = sorted(os.listdir(self.root / folder)) if self.has_folder(folder or ".") else []
        return self.first([path, *(join(folder, each) for each in there if each.lower() == name.lower())]) or path

    def content(self, path: str) -> bytes:
        if os.path.getsize(self.root / path) > MAX_TEXT:
            raise self.bad(path, f"it is larger than {MAX_TEXT >> 20} MiB. Check that it is the right file.")
        return read_inside(self.root / path, self.root).content

    def text(self, path: str) -> str:
        return decode(self.content(path))

    def document(self, path: str) -> Document:
        return parse(self.content(path), str(self.root / path))

    def take(self, path: str) -> File:
        """Reads a file to put in the task, and counts it against the task's size limit."""
        file = read_inside(self.root / path, self.root, self.room)
        self.room -= len(file.content)
        if file.content.startswith(_LFS_POINTER):
            self.notes.add("These are Git LFS pointers. Run `git lfs pull`, and import again", path)
        if file.content.startswith(b"#!") and file.content.partition(b"\n")[0].endswith(b"\r"):
            self.notes.add("These scripts had Windows line ends, with which they cannot run, and now have not", path)
            return File(file.content.replace(b"\r\n", b"\n"), executable=True)
        # A zip file or a Windows checkout has lost the modes.
        return File(file.content, file.executable or file.content.startswith((b"#!", b"\x7fELF")))

    def files(self, top: str) -> list[str]:
        """`top` itself if it is a file. A link that stays inside the repository counts as a copy."""
        found = []
        for number, (path, is_file) in enumerate(self._walk(top, ()) if self.has(top) else ()):
            if number > MAX_ENTRIES:
                raise self.bad(top, f"it holds more than {MAX_ENTRIES:,} files. Import a clean checkout.")
            found += [path] if is_file else []
        return found

    def _walk(self, path: str, above: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
        place = self.root / path
        real = os.path.realpath(place)
        usable = self.has(path) and path.isprintable() and real not in above and (place.is_file() or place.is_dir())
        yield path, usable and place.is_file()
        if not usable:
            self.notes.add("Left out, as special files, odd names or links that lead outside", ascii(path)[1:-1])
        elif len(above) > MAX_DEPTH:
            raise self.bad(path, f"folders are nested more than {MAX_DEPTH} deep. Flatten them.")
        elif place.is_dir():
            for name in sorted(set(os.listdir(place)) - _LOCAL):
                yield from self._walk(join(path, name), (*above, real))
