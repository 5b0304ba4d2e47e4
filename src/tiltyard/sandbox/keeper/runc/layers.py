"""Image layers on disk. Their files belong to subordinate ids, so only the keeper can make or remove them."""

import hashlib
import os
import stat

from .. import children, files, linux
from ..host import serial
from .oci import ID_SHIFT

STORE = "/run/store"
_LINKED_ABOVE = 16 << 10


def root_of(layer: str) -> str:
    return f"{STORE}/{layer}/root"


def overlay_options(stack: list[str]) -> str:
    """An overlay with no upper layer needs two lower ones, so a short stack gets empty ones beneath it."""
    lower = [root_of(layer) for layer in dict.fromkeys(reversed(stack))]
    while len(lower) < 2:
        os.mkdir(empty := f"/run/{next(serial)}")
        os.chown(empty, ID_SHIFT, ID_SHIFT)
        lower.append(empty)
    return f"userxattr,lowerdir={':'.join(lower)}"


def merged(stack: list[str]) -> str:
    """Mounts the layers as one read-only folder. Call it in a mount namespace that ends with its use."""
    os.mkdir(spot := f"/run/{next(serial)}")
    linux.mount("overlay", spot, "overlay", options=overlay_options(stack))
    return spot


def copy(parts: list[tuple[list[str], str, str]], texts: dict[str, str], draft: str) -> None:
    """Makes a layer from a folder of each stack, put at a new place. Call it in a thread that then ends."""
    linux.unshare(linux.NEWNS)
    os.makedirs(root_of(draft))
    os.chown(root_of(draft), ID_SHIFT, ID_SHIFT)
    with files.opened(linux.AT_FDCWD, root_of(draft), os.O_PATH) as root:
        for stack, source, target in parts:
            files.make_folders(root, ID_SHIFT, target)
            with files.opened(root, target, os.O_PATH | os.O_DIRECTORY) as folder:
                _copy_tree(stack, source, f"/proc/self/fd/{folder}/.")
        for path, text in texts.items():
            files.write(root, ID_SHIFT, path, text.encode(), 0o644, 0, 0)


def _copy_tree(stack: list[str], source: str, target: str) -> None:
    """Large files become hard links. Small ones may be settings, which cron and others distrust if they have two names.

    Every entry is made anew, so no link in the image or in `target` is ever followed.
    """
    whole, folders, copies = merged(stack), [""], dict[int, str]()
    for folder in folders:
        for name in os.listdir(f"{whole}{source}{folder}"):
            path = f"{folder}/{name}"
            found, new = os.lstat(old := f"{whole}{source}{path}"), target + path
            if stat.S_ISDIR(found.st_mode):
                os.mkdir(new)
                folders.append(path)
            elif stat.S_ISREG(found.st_mode) and found.st_size > _LINKED_ABOVE:
                places = (f"{root_of(layer)}{source}{path}" for layer in reversed(stack))
                os.link(next(filter(os.path.lexists, places)), new)
            elif found.st_nlink > 1 and copies.setdefault(found.st_ino, new) != new:
                os.link(copies[found.st_ino], new, follow_symlinks=False)
            else:
                _copy_entry(old, new, found)
    for folder in folders:
        _copy_status(os.lstat(f"{whole}{source}{folder}"), target + folder)


def _copy_entry(old: str, new: str, found: os.stat_result) -> None:
    if stat.S_ISLNK(found.st_mode):
        os.symlink(os.readlink(old), new)
    elif stat.S_ISREG(found.st_mode):
        with open(old, "rb", buffering=0) as source, open(new, "xb") as target:
            target.write(source.read())
    else:
        os.mknod(new, found.st_mode)
    _copy_status(found, new)


def _copy_status(found: os.stat_result, path: str) -> None:
    os.lchown(path, found.st_uid, found.st_gid)
    if not stat.S_ISLNK(found.st_mode):
        os.chmod(path, stat.S_IMODE(found.st_mode))
    os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns), follow_symlinks=False)


def move(folder: str, draft: str) -> None:
    """Makes a layer of a folder that a stopped host wrote on this disk."""
    if not stat.S_ISDIR(os.lstat(folder).st_mode):
        raise OSError(f"{os.path.basename(folder)} is not a folder")
    os.makedirs(f"{STORE}/{draft}", exist_ok=True)
    os.rename(folder, root_of(draft))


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


def capture(upper: int, on_disk: str | None, draft: str) -> str:
    """Makes a layer from what a stopped host wrote, and returns the digest of its content."""
    if on_disk:
        move(on_disk, draft)
    else:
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
