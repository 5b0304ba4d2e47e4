"""Gives a new container the root that every host has: its image, under a layer in memory that has a size limit.

Docker can limit a container's disk on few storage drivers, and its number of files on none. So it starts the container
read-only, and the keeper puts the layer on before any command runs.
"""

import os
import stat
from collections.abc import Callable
from concurrent.futures.thread import ThreadPoolExecutor
from typing import TypeVar

from .. import files, linux
from ..host import DEVICE_LINKS, DEVICES, MASKED, SMALL_MOUNTS, disk_options, serial

T = TypeVar("T")
# Every container has this folder, and no host needs it.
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
    linux.make_read_only("", detached := linux.detached_mount(path))
    return detached


def replace(disk_mb: int, shown: dict[str, int], chroots: list[str], shared: list[list[str]]) -> int:
    """Call `within` the container. `shown` are detached mounts. Returns the new root, without the mounts on it."""
    linux.mount("tmpfs", _SCRATCH, "tmpfs", options=disk_options(disk_mb))
    for name in ("upper", "work", "root"):
        os.mkdir(f"{_SCRATCH}/{name}")
    layers = f"lowerdir=/,upperdir={_SCRATCH}/upper,workdir={_SCRATCH}/work,index=off,metacopy=off"
    linux.mount("overlay", f"{_SCRATCH}/root", "overlay", linux.MS_NODEV, layers)
    for path, options in SMALL_MOUNTS.items():
        linux.mount("", path, flags=linux.MS_REMOUNT | linux.MS_NOSUID, options=options)
    for path in filter(os.path.exists, MASKED):
        linux.mount("/dev/null", path, flags=linux.MS_BIND)
    plain = linux.detached_mount(f"{_SCRATCH}/root")
    with files.opened(linux.AT_FDCWD, f"{_SCRATCH}/root", os.O_PATH) as root:
        files.share(root, shared)
        for folder in ("", *chroots):
            files.show(root, f"{folder}/proc", linux.detached_mount("/proc", whole=True))
            files.show(root, f"{folder}/dev", linux.detached_mount(_devices() if folder else "/dev", whole=True))
        for path, detached in shown.items():
            files.show(root, path, os.dup(detached))
    linux.change_root(f"{_SCRATCH}/root")
    return plain


def _devices() -> str:
    """Makes a /dev for one chroot. Otherwise its root could remove the host's /dev/null or open its terminals."""
    os.mkdir(folder := f"{_SCRATCH}/{next(serial)}")
    linux.mount("tmpfs", folder, "tmpfs", linux.MS_NOSUID, SMALL_MOUNTS["/dev"])
    for name in DEVICES:
        os.mknod(f"{folder}/{name}", stat.S_IFCHR, os.stat(f"/dev/{name}").st_rdev)
        os.chmod(f"{folder}/{name}", 0o666)
    for name, target in DEVICE_LINKS.items():
        os.symlink(target, f"{folder}/{name}")
    for name, kind in {"shm": "tmpfs", "pts": "devpts"}.items():
        os.mkdir(f"{folder}/{name}")
        linux.mount(kind, f"{folder}/{name}", kind, linux.MS_NOSUID, SMALL_MOUNTS[f"/dev/{name}"])
    return folder
