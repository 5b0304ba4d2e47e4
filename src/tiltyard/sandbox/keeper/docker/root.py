"""Gives a new container the root that every host has: its image, under a layer in memory that has a size limit.

Docker can limit a container's disk on few storage drivers, and its number of files on none. So it starts the container
read-only, and the keeper puts the layer on before any command runs.
"""

import os
from collections.abc import Callable
from concurrent.futures.thread import ThreadPoolExecutor
from typing import TypeVar

from .. import files, linux
from ..host import MASKED, SMALL_MOUNTS, disk_options

T = TypeVar("T")
# Every container has this folder, and a host does without it.
_SCRATCH = "/sys"


def within(init: int, work: Callable[[], T]) -> T:
    """Runs `work` in a thread that sees the files of the container whose first process is `init`."""

    def entered() -> T:
        with open(f"/proc/{init}/ns/mnt", "rb") as namespace:
            linux.unshare(linux.OWN_ROOT)
            linux.enter(namespace.fileno())
        return work()

    with ThreadPoolExecutor(1) as once:
        return once.submit(entered).result()


def read_only(path: str) -> int:
    linux.make_read_only("", loose := linux.loose_mount(path))
    return loose


def replace(disk_mb: int, shown: dict[str, int], chroots: list[str]) -> int:
    """Call `within` the container. `shown` are loose mounts. Returns the new root, without the mounts on it."""
    linux.mount("tmpfs", _SCRATCH, "tmpfs", options=disk_options(disk_mb))
    for name in ("upper", "work", "root"):
        os.mkdir(f"{_SCRATCH}/{name}")
    layers = f"lowerdir=/,upperdir={_SCRATCH}/upper,workdir={_SCRATCH}/work,index=off,metacopy=off"
    linux.mount("overlay", f"{_SCRATCH}/root", "overlay", linux.MS_NODEV, layers)
    for path, options in SMALL_MOUNTS.items():
        linux.mount("", path, flags=linux.MS_REMOUNT | linux.MS_NOSUID, options=options)
    for path in filter(os.path.exists, MASKED):
        linux.mount("/dev/null", path, flags=linux.MS_BIND)
    plain = linux.loose_mount(f"{_SCRATCH}/root")
    with files.opened(linux.AT_FDCWD, ".", os.O_PATH) as top, files.opened(top, f"{_SCRATCH}/root", os.O_PATH) as root:
        for folder in ("", *chroots):
            for path in ("/proc", "/dev"):
                _show(root, folder + path, loose := linux.loose_mount(path, whole=True))
                os.close(loose)
        for path, loose in shown.items():
            _show(root, path, loose)
    linux.change_root(f"{_SCRATCH}/root")
    return plain


def _show(root: int, path: str, loose: int) -> None:
    files.make_folders(root, 0, path)
    with files.opened(root, path, os.O_PATH | os.O_DIRECTORY) as target:
        linux.attach(loose, target)
