"""The bundles in a folder, each read once and again only when it changes."""

import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.errors import DamagedBundle, TiltyardError
from tiltyard.core.game import AnyGame
from tiltyard.core.values import sha256
from tiltyard.results.scoring import open_and_score
from tiltyard.results.summary_cache import SummaryCache
from tiltyard.store import chain
from tiltyard.store.folders import find_bundles
from tiltyard.store.reader import Bundle, is_playing
from tiltyard.viewer.documents import error_text
from tiltyard.viewer.workers import parallel_map

T = TypeVar("T")
Stamp = tuple[int, ...]
Keep = Callable[[AnyGame, Bundle, Result], T]
_PLAYING: Stamp = (0,)


@dataclass(frozen=True)
class CachedBundle(Generic[T]):
    """What was kept of a bundle, or else the problem with it."""

    path: Path
    stamp: Stamp
    kept: T | None
    problem: str = ""
    game: str = ""


def episode_id(root: Path, bundle: Path) -> str:
    """Safe in an address and as a file's name. It is the folder's own name where it can be, so that links last."""
    name = bundle.name if bundle == root else str(bundle).removeprefix(os.path.join(root, ""))
    return name if re.fullmatch(r"[0-9a-z][0-9a-z_-]{0,99}", name) else "_" + sha256(os.fsencode(name))[-16:]


def stamp(bundle: Path) -> Stamp:
    """Changes whenever the manifest or the log does. Unlike the time of modification, `ctime` cannot be set back."""
    try:
        found = [os.lstat(os.path.join(bundle, name)) for name in (chain.MANIFEST, chain.EVENTS)]
    except OSError:
        return ()
    return tuple(number for file in found for number in (file.st_ino, file.st_size, file.st_ctime_ns))


class BundleCache(Generic[T]):
    """`keep` takes what is wanted of each bundle. One thread refreshes the cache, and any may look at it meanwhile.

    The first refresh uses what an earlier viewer kept for the same `purpose`.
    """

    def __init__(self, root: Path, rules: RuleSet, keep: Keep[T], purpose: str) -> None:
        self._root, self._read, self._purpose = root, partial(_read, rules, keep), f"{purpose} {rules}"
        self._entries: dict[Path, CachedBundle[T]] = {}
        self.paths: dict[str, Path] = {}
        self.version = 0

    def scan(self) -> None:
        self.paths = {episode_id(self._root, path): path for path in find_bundles(self._root)}
        for gone in self._entries.keys() - self.paths.values():
            del self._entries[gone]
            self.version += 1

    def begin(self) -> Callable[[], None]:
        """Starts to read what has changed, and returns the rest of that work, which may be done in another thread."""
        earlier = SummaryCache[T](self._root, len(self.paths), None if self._entries else self._purpose)
        stale = []
        for path in filter(self._has_changed, self.paths.values()):
            before = stamp(path)
            if known := earlier.get(path):
                self._entries[path] = CachedBundle(path, before, known[1])
                self.version += 1
            else:
                stale.append(path)
        stack = contextlib.ExitStack()
        entries = stack.enter_context(parallel_map(self._read, stale))

        def finish() -> None:
            with stack:
                for entry in entries:
                    self._entries[entry.path] = entry
                    self.version += 1
                    if entry.kept is not None and entry.stamp != _PLAYING:
                        earlier.put(entry.path, entry.game, entry.kept)
            earlier.save()

        return finish

    def _has_changed(self, path: Path) -> bool:
        """An episode that is being played is not read again until it ends."""
        if (known := self._entries.get(path)) is None:
            return True
        with contextlib.suppress(TiltyardError):
            if known.stamp == _PLAYING and is_playing(path):
                return False
        return known.stamp != stamp(path)

    @property
    def unread(self) -> int:
        return max(0, len(self.paths) - len(self._entries))

    def kept(self) -> list[T]:
        return [entry.kept for entry in list(self._entries.values()) if entry.kept is not None]

    def problems(self) -> list[str]:
        return sorted(entry.problem for entry in list(self._entries.values()) if entry.problem)


def _read(rules: RuleSet, keep: Keep[T], path: Path) -> CachedBundle[T]:
    before = stamp(path)
    try:
        game, bundle, result = open_and_score(path, rules)
        if tuple(seat.role for seat in result.seats) != tuple(game.roles):
            raise DamagedBundle(f"{path / chain.MANIFEST}: its seats are not those of the game {game.name}")
        return CachedBundle(path, _PLAYING if bundle.playing else before, keep(game, bundle, result), game=game.name)
    except Exception as error:  # noqa: BLE001 - a plug-in's scorer can raise anything, and the rest must still open
        return CachedBundle(path, before, None, error_text(path, error))
