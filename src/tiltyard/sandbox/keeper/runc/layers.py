"""Image layers on disk. Their files belong to subordinate ids, so only the keeper can make or remove them."""

import hashlib
import os
import stat

from .. import children
from .oci import ID_SHIFT

STORE = "/run/store"


def root_of(layer: str) -> str:
    return f"{STORE}/{layer}/root"


def unpack(archive: int, draft: str) -> str:
    """Makes a layer from a tar file of a whole system, and returns the digest of its content."""
    root = root_of(draft)
    os.makedirs(root)
    children.run(["tar", "-xpf", "/proc/self/fd/3", "--numeric-owner", "--exclude=./dev/*", "-C", root], "", [archive])
    # Listed first, so that a file with two names is shifted once.
    for path, found in [(path, os.lstat(path)) for path in _walk(root)]:
        os.lchown(path, found.st_uid + ID_SHIFT, found.st_gid + ID_SHIFT)
        if not stat.S_ISLNK(found.st_mode):
            os.chmod(path, stat.S_IMODE(found.st_mode))
    return _digest(root)


def capture(upper: int, draft: str) -> str:
    """Makes a layer from what a stopped host wrote, and returns the digest of its content."""
    os.makedirs(f"{STORE}/{draft}", exist_ok=True)
    children.run(["cp", "-aT", "/proc/self/fd/3/.", root_of(draft)], "", [upper])
    return _digest(root_of(draft))


def remove(names: list[str]) -> None:
    children.run(["rm", "-rf", "--one-file-system", "--", *(f"{STORE}/{name}" for name in names)])


def _walk(root: str) -> list[str]:
    return [root, *sorted(f"{top}/{name}" for top, folders, files in os.walk(root) for name in folders + files)]


def _digest(root: str) -> str:
    total = hashlib.sha256()
    for path in _walk(root):
        found = os.lstat(path)
        content = os.readlink(path) if stat.S_ISLNK(found.st_mode) else ""
        if stat.S_ISREG(found.st_mode):
            with open(path, "rb") as source:
                content = hashlib.file_digest(source, "sha256").hexdigest()
        total.update(ascii((path.removeprefix(root), found.st_mode, found.st_uid, found.st_gid, content)).encode())
    return "sha256:" + total.hexdigest()
