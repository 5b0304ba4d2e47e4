"""A host that is a Docker container."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import children, files, wiring
from ..host import BOOT, ENVIRONMENT, KeeperHost, serial
from . import exec_bridge, root
from .engine import Engine, confined, container

_SHELF_LIMITS = {"memory_mb": 32, "processes": 32, "cpus": 1}


class EpisodeResources:
    """What an episode's hosts share."""

    def __init__(self, engine: Engine, prefix: str) -> None:
        self.engine, self.prefix = engine, prefix
        self._shelves: dict[str, int] = {}
        self._lock = threading.Lock()

    def start(self, part: str, image: dict[str, Any], limits: dict[str, Any], hostname: str = "") -> dict[str, Any]:
        description = container(image["tag"], [image["init"], "-P"], ReadonlyRootfs=True, **confined(limits))
        found = self.engine.start(self.prefix + part, description | {"Hostname": hostname})
        if not found["State"]["Pid"]:
            raise children.ProgramFailed("its container ended at once")
        return found

    def borrow(self, image: dict[str, Any], folder: str) -> int:
        """A detached mount of a folder of `image`. The engine shows an image's files only to a container of it."""
        with self._lock:
            if image["tag"] not in self._shelves:
                self._shelves[image["tag"]] = self.start(f"shelf{next(serial)}", image, _SHELF_LIMITS)["State"]["Pid"]
        return root.within(self._shelves[image["tag"]], partial(root.read_only, folder))


class DockerHost(KeeperHost):
    shift = 0

    def __init__(self, resources: EpisodeResources, request: dict[str, Any]) -> None:
        super().__init__(request["host"])
        self._engine, self._container = resources.engine, resources.prefix + self._id
        self._commands: dict[int, exec_bridge.StartedCommand] = {}
        self._groups: dict[int, int] = {}
        image = request["image"]
        self._environment = ENVIRONMENT | image["env"]
        init = resources.start(self._id, image, request["limits"], self.name)["State"]["Pid"]
        threading.Thread(target=self._outlive, args=(os.pidfd_open(init),), daemon=True).start()
        self._sockets = f"/run/{self._id}"
        os.mkdir(self._sockets, 0o711)
        shown = {
            exec_bridge.HOST_RUNTIME: root.read_only(exec_bridge.RUNTIME),
            exec_bridge.HOST_SOCKETS: root.read_only(self._sockets),
        }
        try:
            for other, source, target in request["mounts"]:
                shown[target] = resources.borrow(other, source)
            replace = partial(root.replace, request["limits"]["disk_mb"], shown, image["chroots"], image["shared"])
            self.root = self._hold(root.within(init, replace))
        finally:
            children.close_all(list(shown.values()))
        self._write_all(request["files"])
        self._join(init, request["place"])
        wiring.reserve_ports(self._network, 0 if image["chroots"] else 1024)
        if "x" in (files.facts(self.root, 0, BOOT, 0) or {}).get("access", ""):
            quietly = ["/bin/sh", "-c", 'exec "$0" </dev/null >/dev/null 2>&1', BOOT]
            children.close_all(self.spawn(quietly, 0, "/", {})[1])

    def _outlive(self, init: int) -> None:
        exec_bridge.wait_for_exit(init)
        self._ended.set()

    def _start(self, argv: list[str], user: int, cwd: str, env: dict[str, str], stdio: list[int]) -> int:
        command = exec_bridge.StartedCommand(self._engine, self._container, self._sockets, user)
        command.hand_over(argv, cwd, self._environment | env, stdio)
        self._commands[number := next(serial)] = command
        self._groups[number] = command.group
        return number

    def _on_exit(self, process: int, callback: Callable[[int], None]) -> None:
        command = self._commands.pop(process)
        threading.Thread(target=lambda: callback(command.wait()), daemon=True).start()

    def kill_group(self, process: int) -> None:
        """Through the host's own /proc: this keeper shares the machine's pids, and a reused one could be anybody's."""
        for _ in range(100 if process in self._groups else 0):
            if not (members := [pid for pid in self.pids() if self._group_of(pid) == self._groups[process]]):
                return
            self.kill(members)

    def _group_of(self, pid: int) -> int | None:
        with contextlib.suppress(OSError):
            state, _, group = files.read(self._proc, f"{pid}/stat", 4096).rpartition(b")")[2].split()[:3]
            return int(group) if state != b"Z" or self.describe(pid) else None
        return None

    def discard(self) -> None:
        super().discard()
        threading.Thread(target=self._engine.remove, args=(self._container,)).start()
