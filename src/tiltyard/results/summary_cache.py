"""Remembers what was kept of each bundle in a large folder, so that a second reading opens only those that changed.

It lives in the user's own cache folder, never beside the bundles. It may be deleted at any time, and if it cannot be
read or written, the bundles are simply read again.
"""

import contextlib
import gc
import io
import operator
import os
import pickle
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import pydantic

from tiltyard.compose.plugins import SHIPPED_GAMES
from tiltyard.core.deployer import Isolation
from tiltyard.core.episode import SeatPin, TaskPin
from tiltyard.core.errors import NotReady
from tiltyard.core.values import sha256
from tiltyard.sandbox import system
from tiltyard.store import chain

T = TypeVar("T")
# A smaller folder is read quickly enough.
FEWEST_BUNDLES = 50
# A file system's clock may be this coarse, and then a second change would leave a file's times as they were.
SETTLE_SECONDS = 2
UNUSED_DAYS = 30


@cache
def _code() -> str:
    """Changes with any edit of Tiltyard, whatever its version number says."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{sys.version} {pydantic.VERSION} {[(str(file), file.stat().st_ctime_ns) for file in files]}"


def _stamp(bundle: Path) -> str | None:
    """Changes whenever any of a bundle's files does. Unlike the time of modification, `ctime` cannot be set back."""
    try:
        found = [os.lstat(os.path.join(bundle, name)) for name in (chain.MANIFEST, chain.EVENTS, chain.BLOBS)]
        found += [blob.stat(follow_symlinks=False) for blob in os.scandir(os.path.join(bundle, chain.BLOBS))]
    except OSError:
        return None
    if max(file.st_ctime for file in found) > time.time() - SETTLE_SECONDS:
        return None
    return sha256(repr([(file.st_ino, file.st_size, file.st_ctime_ns) for file in found]).encode())


class _SharingPickler(pickle.Pickler):
    """A season repeats a few entrants and tasks, whose pins are most of a summary. Each is written only once."""

    def __init__(self, target: io.BytesIO) -> None:
        super().__init__(target)
        self._firsts: dict[bytes, object] = {}

    def reducer_override(self, value: object) -> Any:
        if type(value) in (SeatPin, TaskPin, Isolation):
            first = self._firsts.setdefault(pickle.dumps(value), value)
            if first is not value:
                return operator.getitem, ((first,), 0)
        return NotImplemented


def _loaded(entries: bytes) -> Any:
    """Searching the new objects for garbage, over and over, would take twice as long as making them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return pickle.loads(entries)
    finally:
        if collecting:
            gc.enable()


class SummaryCache(Generic[T]):
    """`purpose` names what is kept, and everything that decides it but the bundle. Without one, nothing is kept.

    Ask for a bundle before reading it, so that a change during the reading is seen next time.
    """

    def __init__(self, root: Path, bundles: int, purpose: str | None) -> None:
        self._file: Path | None = None
        self._stored: dict[str, tuple[str, str, T]] = {}
        self._current: dict[str, tuple[str, str, T]] = {}
        self._stamps: dict[str, str | None] = {}
        self._added = False
        if purpose and bundles >= FEWEST_BUNDLES:
            with contextlib.suppress(NotReady, OSError, EOFError, ValueError, pickle.UnpicklingError):
                self._file = system.cache("summaries") / sha256(os.fsencode(f"{root.absolute()} {purpose}"))[-32:]
                content = self._file.read_bytes()
                seal, _, entries = content.partition(b"\n")
                if seal == self._seal(entries):
                    self._stored = _loaded(entries)
                    self._file.touch()

    @staticmethod
    def _seal(entries: bytes) -> bytes:
        """A file that was damaged, or was written by other code, is not opened."""
        return sha256(f"{_code()} {sha256(entries)}".encode(errors="backslashreplace")).encode()

    def get(self, bundle: Path) -> tuple[str, T] | None:
        """Its game, and what was kept."""
        if not self._file:
            return None
        name = str(bundle)
        stamp = self._stamps[name] = _stamp(bundle)
        if (entry := self._stored.get(name)) and entry[0] == stamp:
            self._current[name] = entry
            return entry[1:]
        return None

    def put(self, bundle: Path, game: str, kept: T) -> None:
        """Not for a bundle that is being played. A plug-in's game is left out, since its code may change unseen."""
        if game in SHIPPED_GAMES and (stamp := self._stamps.get(str(bundle))):
            self._current[str(bundle)], self._added = (stamp, game, kept), True

    def save(self) -> None:
        if not (self._file and self._added):
            return
        _SharingPickler(written := io.BytesIO()).dump(self._current)
        entries, self._added = written.getvalue(), False
        with contextlib.suppress(OSError):
            with tempfile.NamedTemporaryFile(dir=self._file.parent, delete=False) as draft:
                draft.write(self._seal(entries) + b"\n" + entries)
            os.replace(draft.name, self._file)
            for other in self._file.parent.iterdir():
                if other.stat().st_mtime < time.time() - UNUSED_DAYS * 86_400:
                    other.unlink()
