"""A host that runc starts."""

import contextlib
import json
import os
import signal
from collections.abc import Callable
from typing import Any

from .. import children, files, linux, wiring
from ..host import CANNOT_START, DEVICE_LINKS, DEVICES, SMALL_MOUNTS, KeeperHost, disk_options, serial
from . import layers, oci
from .cgroups import Cgroups
from .oci import ID_SHIFT


class RuncHost(KeeperHost):
    shift = ID_SHIFT

    def __init__(self, request: dict[str, Any], cgroups: Cgroups) -> None:
        """Call this in a thread that then ends: the thread moves to a mount namespace of its own.

        With all hosts' mounts in one namespace, each start would copy them all, and starting would take quadratic time.
        """
        super().__init__(request["host"])
        self._folder = f"/run/{self._id}"
        self._cgroups = cgroups
        limits, place, image = request["limits"], request["place"], request["image"]
        self._environment = image.get("env", {})
        fallback = {"pids": ("NPROC", limits["processes"]), "memory": ("DATA", limits["memory_mb"] << 20)}
        self._rlimits = dict(limit for name, limit in fallback.items() if name not in cgroups.controllers)
        # Not the container's id: under cgroup v2 runc would find a group of that name, and fail to write to it.
        self._group = f"host-{self._id}"
        cgroups.add(self._group, limits)
        self._mount(image["layers"], limits["disk_mb"], request.get("scratch"))
        shown = {target: self._expose(other["layers"][-1], source) for other, source, target in request["mounts"]}
        shown |= {target: layers.merged(stack) for target, stack in request.get("whole", {}).items()}
        chroots = {folder: self._devices() for folder in image.get("chroots", [])}
        files.share(self.root, image.get("shared", []), ID_SHIFT)
        self._write_all(request["files"])
        first = oci.process(oci.first_command(image["init"], bool(place)), 0, "/", self._environment, self._rlimits)
        with open(f"{self._folder}/config.json", "w") as target:
            root = f"{self._folder}/root"
            target.write(json.dumps(oci.container(self.name, root, shown, first, bool(place), chroots)))
        self._boot(place)
        if chroots:
            wiring.reserve_ports(self._network, 0)

    def _boot(self, place: dict[str, Any] | None) -> None:
        gate = os.pipe()
        try:
            with open(os.devnull, "wb") as null:
                stdio = [gate[0], null.fileno(), null.fileno()]
                self._init = self._runc(["run", "--no-new-keyring", "--bundle", self._folder], stdio)
            children.on_exit(self._init, lambda _: self._ended.set())
            self._join(self._init, place)
        finally:
            children.close_all(gate)

    def _mount(self, stack: list[str], disk_mb: int, on_disk: str | None) -> None:
        root, scratch = f"{self._folder}/root", f"{layers.STORE}/{on_disk}" if on_disk else f"{self._folder}/scratch"
        os.makedirs(root)
        os.makedirs(scratch)
        linux.unshare(linux.NEWNS)
        if not on_disk:
            linux.mount("tmpfs", scratch, "tmpfs", options=disk_options(disk_mb))
        os.mkdir(f"{scratch}/upper")
        os.mkdir(f"{scratch}/work")
        os.chown(f"{scratch}/upper", ID_SHIFT, ID_SHIFT)
        options = f"{layers.overlay_options(stack)},upperdir={scratch}/upper,workdir={scratch}/work"
        linux.mount("overlay", root, "overlay", options=options)
        self.root = self._hold(os.open(root, os.O_PATH))
        self.upper = self._hold(os.open(f"{scratch}/upper", os.O_PATH))
        self.upper_on_disk = f"{scratch}/upper" if on_disk else None

    def _devices(self) -> str:
        """Makes a /dev for one chroot. Otherwise its root could open the host's terminals."""
        os.mkdir(folder := f"{self._folder}/{next(serial)}")
        linux.mount("tmpfs", folder, "tmpfs", linux.MS_NOSUID, f"{SMALL_MOUNTS['/dev']},uid={ID_SHIFT},gid={ID_SHIFT}")
        for name in DEVICES:
            os.mknod(f"{folder}/{name}")
        for name, target in DEVICE_LINKS.items():
            os.symlink(target, f"{folder}/{name}")
        return folder

    def _expose(self, layer: str, source: str) -> str:
        """Mounted read-only here, in the keeper, which locks the flag against the host."""
        os.mkdir(spot := f"{self._folder}/{next(serial)}")
        with (
            files.opened(linux.AT_FDCWD, layers.root_of(layer), os.O_PATH) as root,
            files.opened(root, source, os.O_PATH | os.O_DIRECTORY) as found,
        ):
            linux.mount(f"/proc/self/fd/{found}", spot, flags=linux.MS_BIND)
        linux.make_read_only(spot)
        return spot

    def _runc(self, arguments: list[str], stdio: list[int]) -> int:
        """Starts a detached process and returns its id. Rootless runc joins no cgroup, so a shell joins ours first."""
        note = f"{self._folder}/{next(serial)}"
        join_files = self._cgroups.open_join_files(self._group)
        join = "".join(f"echo 0 >&{number} && exec {number}>&- && " for number in range(3, 3 + len(join_files)))
        runc = ["runc", "--rootless=true", "--root", "/run/runc", "--log", f"{note}.log", "--log-format", "json"]
        argv = ["sh", "-c", join + 'exec "$@"', "sh", *runc, *arguments, "-d", "--pid-file", f"{note}.pid", self._id]
        try:
            if children.call(argv, stdio + join_files):
                raise children.ProgramFailed(_last_message(f"{note}.log"))
            with open(f"{note}.pid") as source:
                return int(source.read())
        finally:
            children.close_all(join_files)
            for suffix in ("log", "pid"):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{note}.{suffix}")

    def _start(self, argv: list[str], user: int, cwd: str, env: dict[str, str], stdio: list[int]) -> int:
        description = f"{self._folder}/{next(serial)}.json"
        with open(description, "w") as target:
            target.write(json.dumps(oci.process(argv, user, cwd, self._environment | env, self._rlimits)))
        try:
            return self._runc(["exec", "--process", description], stdio)
        finally:
            os.unlink(description)

    def _on_exit(self, process: int, callback: Callable[[int], None]) -> None:
        children.on_exit(process, callback)

    def kill_group(self, process: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process, signal.SIGKILL)


def _last_message(log: str) -> str:
    try:
        with open(log) as source:
            return str(json.loads(source.readlines()[-1])["msg"])
    except (OSError, IndexError, ValueError):
        return CANNOT_START
