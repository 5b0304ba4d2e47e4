"""A host's files, used from outside. The host's root is hostile: any path may be a link, a pipe or gone."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import Any

from . import linux

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@contextlib.contextmanager
def opened(root: int, path: str, flags: int) -> Iterator[int]:
    descriptor = linux.open_within(root, path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read(root: int, path: str, limit: int) -> bytes:
    with opened(root, path, os.O_RDONLY | os.O_NONBLOCK) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(f"{path} is not a regular file")
        with open(descriptor, "rb", closefd=False) as source:
            content = source.read(limit + 1)
    if len(content) > limit:
        raise OSError(f"{path} is larger than {limit} bytes")
    return content


def write(root: int, shift: int, path: str, content: bytes, mode: int, owner: int, group: int) -> None:
    """`shift` is the keeper's id for the host's root."""
    folder, name = os.path.split(os.path.join("/", path))
    make_folders(root, shift, folder)
    draft = f".{os.urandom(8).hex()}"
    with opened(root, folder, os.O_PATH | os.O_DIRECTORY) as parent:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
        try:
            with open(descriptor, "wb") as target:
                target.write(content)
                target.flush()
                os.fchown(descriptor, owner + shift, group + shift)
                os.fchmod(descriptor, mode)
            os.rename(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
        except OSError:
            os.unlink(draft, dir_fd=parent)
            raise


def make_folders(root: int, shift: int, path: str) -> None:
    with contextlib.suppress(FileNotFoundError), opened(root, path, os.O_PATH):
        return
    above, name = os.path.split(path)
    make_folders(root, shift, above)
    with opened(root, above, os.O_PATH | os.O_DIRECTORY) as parent, contextlib.suppress(FileExistsError):
        os.mkdir(name, 0o755, dir_fd=parent)
        os.chown(name, shift, shift, dir_fd=parent, follow_symlinks=False)


def show(root: int, path: str, detached: int, shift: int = 0) -> None:
    """Puts a detached mount on the folder `path`, and closes it."""
    try:
        make_folders(root, shift, path)
        with opened(root, path, os.O_PATH | os.O_DIRECTORY) as target:
            linux.attach(detached, target)
    finally:
        os.close(detached)


def share(root: int, pairs: list[list[str]], shift: int = 0) -> None:
    """Makes the first folder of each pair show the second."""
    for target, source in pairs:
        with opened(root, source, os.O_PATH | os.O_DIRECTORY) as found:
            show(root, target, linux.detached_mount("", found), shift)


def facts(root: int, shift: int, path: str, user: int) -> dict[str, Any] | None:
    try:
        with opened(root, path, os.O_PATH | os.O_NOFOLLOW) as descriptor:
            found = os.fstat(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return {
        "kind": _KINDS.get(stat.S_IFMT(found.st_mode), "other"),
        "owner": found.st_uid - shift,
        "mode": stat.S_IMODE(found.st_mode),
        "size": found.st_size,
        "stamp": f"{found.st_ino}:{found.st_ctime_ns}",
        "access": _access(root, path, user + shift if user else 0),
    }


def _access(root: int, path: str, user: int) -> str:
    linux.act_as(user)
    try:
        with opened(root, path, os.O_PATH) as descriptor:
            modes = {"r": os.R_OK, "w": os.W_OK, "x": os.X_OK}
            return "".join(letter for letter, mode in modes.items() if linux.may(descriptor, mode))
    except OSError:
        return ""
    finally:
        linux.act_as(0)
