"""Reads an entrant with all its files, so that it can play on a machine that has none of them."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Tree
from tiltyard.store.documents import parse
from tiltyard.store.trees import read_file, read_tree

# The keys of an entrant file that name other files.
PATH_KEYS = ("command", "brief")


@dataclass(frozen=True)
class EntrantSource:
    """`text` is as the season file has it. If it names a file, `path` is that file, and `files` are keyed by path."""

    text: str
    path: str = ""
    files: Tree = field(default_factory=dict)

    @property
    def free(self) -> bool:
        return self.text.startswith("bot:")

    def write_to(self, root: Path) -> str:
        """Writes the files under `root`, and returns the entrant as `tiltyard run` would take it."""
        if not self.path:
            return self.text
        for name, file in self.files.items():
            target = Path(f"{root}{name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            target.chmod(0o700 if file.executable else 0o600)
        return f"{'cmd:' * self.text.startswith('cmd:')}{root}{self.path}"


def read_source(text: str, folder: Path) -> EntrantSource:
    """Paths are relative to `folder`. The entrant is validated later, on the machine where it will play."""
    if text.startswith("cmd:"):
        path = _existing(folder, text.removeprefix("cmd:"))
        return EntrantSource(text, str(path), _snapshot(path))
    if not text.lower().endswith((".yaml", ".yml")) and (":" in text or not os.path.isfile(folder / text)):
        return EntrantSource(text)
    path = _existing(folder, text)
    files = {str(path): read_file(path)}
    if files[str(path)].content.startswith((b"#!", b"\x7fELF")):
        raise BadInput(f"{text} is a program, not an entrant file. Write cmd:{text}")
    document = parse(files[str(path)].content, str(path))
    for key in PATH_KEYS:
        if isinstance(given := document.data.get(key), str) and not given.startswith(("/", "~")):
            with errors_at(document.where((key,))):
                files |= _snapshot(_existing(path.parent, given.strip()))
    return EntrantSource(text, str(path), files)


@contextlib.contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def _existing(folder: Path, given: str) -> Path:
    path = Path(os.path.abspath(folder / os.path.expanduser(given)))
    if not given or not os.path.exists(path):
        raise BadInput(f"{path}: no such file or folder. A path is relative to the file that gives it.")
    return path


def _snapshot(path: Path) -> dict[str, File]:
    if not path.is_dir():
        return {str(path): read_file(path)}
    return {str(path / name): file for name, file in read_tree(path).items()}
