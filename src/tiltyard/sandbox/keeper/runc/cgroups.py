"""Control groups, version 1 or 2: one for the episode, and one inside it for each host."""

import contextlib
import fcntl
import os
import time
from typing import Any

ROOT = "/sys/fs/cgroup"
PREFIX = "tiltyard-"
CONTROLLERS = ("memory", "pids", "cpu")
_PERIOD_US = 100_000


def unified() -> bool:
    return os.path.exists(f"{ROOT}/cgroup.controllers")


def find_parents() -> dict[str, str]:
    """For each controller that we may use, the folder in which to make an episode's group."""
    with open("/proc/self/cgroup") as listing:
        rows = [line.rstrip("\n").split(":", 2) for line in listing]
    own = {controller: path for _, names, path in rows for controller in names.split(",")}
    if unified():
        return _unified_parent(os.path.normpath(ROOT + own.get("", "/")))
    folders = {name: os.path.realpath(f"{ROOT}/{name}{own[name]}") for name in CONTROLLERS if name in own}
    return {name: folder for name, folder in folders.items() if os.access(folder, os.W_OK)}


def _unified_parent(own: str) -> dict[str, str]:
    """A version 2 group that holds processes cannot hand out controllers, so this climbs to one that can."""
    for wanted in (CONTROLLERS, CONTROLLERS[:2]):
        folder = own
        while folder.startswith(ROOT) and os.access(f"{folder}/cgroup.procs", os.W_OK):
            with contextlib.suppress(OSError):
                _enable(f"{folder}/cgroup.subtree_control", wanted)
                return dict.fromkeys(wanted, folder)
            folder = os.path.dirname(folder)
    return {}


def _enable(path: str, controllers: tuple[str, ...]) -> None:
    _put(None, path, " ".join("+" + name for name in controllers))


def _put(folder: int | None, name: str, value: object) -> None:
    descriptor = os.open(name, os.O_WRONLY, dir_fd=folder)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)


def _remove(path: str) -> None:
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)


def _sweep(parent: str) -> None:
    """Removes groups whose launcher was itself killed. A live episode holds a lock on its own."""
    for name in os.listdir(parent):
        if name.startswith(PREFIX):
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                descriptor = os.open(f"{parent}/{name}", os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(f"{parent}/{name}")


class Cgroups:
    """Reached through descriptors opened before the keeper makes its own view of the cgroup files read-only."""

    def __init__(self, name: str, owner: int) -> None:
        self.unified = unified()
        self._paths = {controller: f"{parent}/{PREFIX}{name}" for controller, parent in find_parents().items()}
        self._folders = {path: self._create(path, owner) for path in set(self._paths.values())}
        self.controllers = list(self._paths)

    def _create(self, path: str, owner: int) -> int:
        parent = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            fcntl.flock(parent, fcntl.LOCK_EX)
            _sweep(os.path.dirname(path))
            os.mkdir(path)
            folder = os.open(path, os.O_RDONLY)
            fcntl.flock(folder, fcntl.LOCK_EX)
        finally:
            os.close(parent)
        os.chown(path, owner, -1)
        if self.unified:
            os.chown(f"{path}/cgroup.procs", owner, -1)
            _enable(f"{path}/cgroup.subtree_control", tuple(self._paths))
            os.mkdir(f"{path}/keeper")
        return folder

    def admit_keeper(self) -> None:
        """In version 2 a process may move its children only within a subtree that it is in and owns."""
        if self.unified:
            for folder in self._folders.values():
                _put(folder, "keeper/cgroup.procs", 0)

    def add(self, group: str, limits: dict[str, Any]) -> None:
        for folder in self._folders.values():
            os.mkdir(group, dir_fd=folder)
        memory, quota = limits["memory_mb"] << 20, int(limits["cpus"] * _PERIOD_US)
        settings: dict[str, object] = {"pids.max": limits["processes"]}
        if self.unified:
            settings |= {"memory.max": memory, "cpu.max": f"{quota} {_PERIOD_US}"}
            if_present = {"memory.swap.max": 0}
        else:
            settings |= {"memory.limit_in_bytes": memory, "cpu.cfs_quota_us": quota}
            if_present = {"memory.memsw.limit_in_bytes": memory, "memory.kmem.tcp.limit_in_bytes": memory // 4}
        for name, value in (settings | if_present).items():
            if path := self._paths.get(name.partition(".")[0]):
                try:
                    _put(self._folders[path], f"{group}/{name}", value)
                except OSError:
                    if name not in if_present:
                        raise

    def open_join_files(self, group: str) -> list[int]:
        """Descriptors to which a process writes 0 to join. In version 1 `tasks` avoids a machine-wide lock."""
        name = "cgroup.procs" if self.unified else "tasks"
        return [os.open(f"{group}/{name}", os.O_WRONLY, dir_fd=folder) for folder in self._folders.values()]

    def remove(self) -> None:
        for path in self._folders:
            for _ in range(200):
                with contextlib.suppress(OSError):
                    _remove(path)
                    break
                time.sleep(0.01)
