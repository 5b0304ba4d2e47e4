"""Folders as values, and writing changes to them into a container's root."""

import contextlib
import os
import pickle
import stat
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import entering


class Entry(NamedTuple):
    """A file, a folder, or a link with its target for content. With no `owner`, it has that of what it replaces."""

    mode: int
    content: bytes = b""
    owner: str = ""


Tree = dict[str, Entry]
# None is a removal.
Changes = dict[str, Entry | None]


def walk(top: str, skipped: tuple[str, ...] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Relative paths, each folder before what it holds."""
    pending = [""]
    while pending:
        for found in os.scandir(f"{top}/{(folder := pending.pop())}"):
            facts, path = found.stat(follow_symlinks=False), folder + found.name
            if path not in skipped and stat.S_IFMT(facts.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                yield path, facts
                pending += [f"{path}/"] if stat.S_ISDIR(facts.st_mode) else []


def entry_at(path: str, *, owned: bool = False) -> Entry:
    facts = os.lstat(path)
    content = os.fsencode(os.readlink(path)) if stat.S_ISLNK(facts.st_mode) else b""
    if stat.S_ISREG(facts.st_mode):
        with open(path, "rb") as file:
            content = file.read()
    return Entry(facts.st_mode, content, f"{facts.st_uid}:{facts.st_gid}" if owned else "")


def read(top: str) -> Tree:
    return {path: entry_at(f"{top}/{path}") for path, _ in walk(top, (".git",))}


def changes(old: Tree, new: Tree) -> Changes:
    """Removals come first, from the deepest up."""
    removed: Changes = dict.fromkeys(sorted(old.keys() - new.keys(), reverse=True))
    return removed | {path: entry for path, entry in sorted(new.items()) if old.get(path) != entry}


def changed(tree: Tree, by: Changes) -> Tree:
    return {path: entry for path, entry in {**tree, **by}.items() if entry}


def within(tree: Tree, folder: str) -> Tree:
    prefix = "" if folder == "." else f"{folder}/"
    return {path.removeprefix(prefix): entry for path, entry in tree.items() if path.startswith(prefix)}


def write(root: str, wanted: Iterable[tuple[str, Entry | None]]) -> None:
    """A confined process does it, so that no link that an intruder has left there can lead out of the root."""

    def obey() -> None:
        with open(0, "rb") as orders:
            while orders.peek(1):
                path, entry = pickle.load(orders)
                _put(path, Entry(*entry)) if entry else _remove(path)

    theirs, ours = os.pipe()
    pid = entering.fork(root, obey, [theirs, 2, 2])
    os.close(theirs)
    with contextlib.suppress(BrokenPipeError), open(ours, "wb") as orders:
        for path, entry in wanted:
            pickle.dump((os.path.normpath(f"/{path}"), entry and tuple(entry)), orders)
    if entering.wait(pid):
        raise OSError(f"cannot write in {root}")


def _remove(path: str) -> None:
    """A folder stays if the container has put files of its own in it."""
    with contextlib.suppress(OSError):
        os.rmdir(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)


def _put(path: str, entry: Entry) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    old = entry_at(path, owned=True) if os.path.lexists(path) else None
    if stat.S_ISDIR(entry.mode) and os.path.isdir(path) and not (entry.owner and old and stat.S_ISDIR(old.mode)):
        return
    owner, mode = entry.owner or (old.owner if old else "0:0"), entry.mode
    if old and not entry.owner and stat.S_ISREG(old.mode):
        mode |= old.mode & 0o111
    uid, groups, _ = entering.account(owner)
    if old == Entry(mode, entry.content, f"{uid}:{groups[0]}"):
        return
    if stat.S_ISLNK(mode):
        _remove(path)
        os.symlink(entry.content, path)
        return
    made = _folder(path) if stat.S_ISDIR(mode) else _file(path, entry.content)
    os.fchown(made, uid, groups[0])
    os.fchmod(made, stat.S_IMODE(mode))
    os.close(made)


def _folder(path: str) -> int:
    if not os.path.isdir(path):
        _remove(path)
        os.mkdir(path)
    return os.open(path, os.O_DIRECTORY | os.O_NOFOLLOW)


def _file(path: str, content: bytes) -> int:
    # Always in a later second, since some compilers compare no more than that.
    changed_at = max(time.time(), os.lstat(path).st_mtime + 1 if os.path.lexists(path) else 0)
    _remove(path)
    made = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(made, "wb", closefd=False) as file:
        file.write(content)
    os.utime(made, (changed_at, changed_at))
    return made
