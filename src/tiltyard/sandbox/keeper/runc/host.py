"""A host that crun or runc starts."""

import contextlib
import json
import os
import re
import resource
import signal
from collections.abc import Callable
from typing import Any

from .. import children, files, linux, wiring
from ..host import (
    CANNOT_START,
    DEVICE_LINKS,
    DEVICES,
    ENVIRONMENT,
    OPEN_FILES,
    SMALL_MOUNTS,
    KeeperHost,
    disk_options,
    serial,
)
from . import layers, oci
from .cgroups import ROOT, Cgroups
from .oci import ID_SHIFT
from .starter import Starter

_WITHOUT_CGROUPS = {"crun": "--cgroup-manager=disabled", "runc": "--rootless=true"}
_LARGEST_PASSWD = 1 << 20


class RuncHost(KeeperHost):
    shift = ID_SHIFT

    def __init__(self, request: dict[str, Any], cgroups: Cgroups, runtime: str, starter: Starter) -> None:
        """Call this in a thread that then ends: the thread moves to a mount namespace of its own.

        With all hosts' mounts in one namespace, each start would copy them all, and starting would take quadratic time.
        """
        super().__init__(request["host"])
        self._folder = f"/run/{self._id}"
        self._cgroups, self._starter = cgroups, starter
        limits, place, image = request["limits"], request["place"], request["image"]
        self._environment = ENVIRONMENT | image.get("env", {})
        self._namespaces = sum(oci.namespaces(bool(place)).values())
        fallback = {"pids": ("NPROC", limits["processes"]), "memory": ("DATA", limits["memory_mb"] << 20)}
        self._rlimits = {"CORE": 0, "NOFILE": min(OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1])}
        self._rlimits |= dict(limit for name, limit in fallback.items() if name not in cgroups.controllers)
        # Not the container's id: under cgroup v2 runc would find a group of that name, and fail to write to it.
        self._group = f"host-{self._id}"
        cgroups.add(self._group, limits)
        self._mount(image["layers"], limits["disk_mb"], request.get("scratch"))
        shown = {target: self._expose(other["layers"][-1], source) for other, source, target in request["mounts"]}
        shown |= {target: layers.merged(stack) for target, stack in request.get("whole", {}).items()}
        chroots = {folder: self._devices() for folder in image.get("chroots", [])}
        files.share(self.root, image.get("shared", []), ID_SHIFT)
        self._write_all(request["files"])
        first = oci.first_process(image["init"], bool(place), self._environment, self._rlimits)
        with open(f"{self._folder}/config.json", "w") as target:
            container = oci.container(self.name, f"{self._folder}/root", shown, first, bool(place), chroots)
            target.write(json.dumps(container | oci.compiled_filter(starter.seccomp_filter)))
        # crun refuses to mount a second /proc.
        self._boot("runc" if chroots else runtime, place)
        if chroots:
            wiring.reserve_ports(self._network, 0)

    def _boot(self, runtime: str, place: dict[str, Any] | None) -> None:
        gate = os.pipe()
        try:
            with open(os.devnull, "wb") as null:
                init = self._run_container(runtime, [gate[0], null.fileno(), null.fileno()])
            children.on_exit(init, lambda _: self._ended.set())
            self._init = self._hold(os.pidfd_open(init))
            self._join(init, place)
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

    def _run_container(self, runtime: str, stdio: list[int]) -> int:
        """Returns the id of its first process. The runtime joins no cgroup, so a shell joins ours first."""
        log, pid = f"{self._folder}/log", f"{self._folder}/pid"
        if runtime == "crun" and not self._cgroups.unified and os.path.isdir(ROOT):
            # Even when told to use no cgroup, it refuses a machine that has both versions.
            linux.mount("tmpfs", ROOT, "tmpfs", linux.MS_RDONLY)
        join_files = self._cgroups.open_join_files(self._group)
        join = "".join(f"echo 0 >&{number} && exec {number}>&- && " for number in range(3, 3 + len(join_files)))
        program = [runtime, _WITHOUT_CGROUPS[runtime], "--root", f"/run/{runtime}", "--log", log, "--log-format=json"]
        run = ["run", "--no-new-keyring", "--bundle", self._folder, "-d", "--pid-file", pid, self._id]
        try:
            if children.call(["sh", "-c", join + 'exec "$@"', "sh", *program, *run], stdio + join_files):
                raise children.ProgramFailed(_last_message(log))
        finally:
            children.close_all(join_files)
        with open(pid) as source:
            return int(source.read())

    def _start(self, argv: list[str], user: int, cwd: str, env: dict[str, str], stdio: list[int]) -> int:
        env = self._environment | env
        if not env.get("HOME"):
            env["HOME"] = self._home(user)
        command = {
            "argv": [word.encode(errors="replace") for word in argv],
            "cwd": cwd.encode(errors="replace"),
            "env": {name.encode(errors="replace"): value.encode(errors="replace") for name, value in env.items()},
            "user": user,
            "rlimits": self._rlimits,
            "namespaces": self._namespaces,
        }
        join_files = self._cgroups.open_join_files(self._group)
        try:
            return self._starter.start(command, stdio, self._init, join_files)
        finally:
            children.close_all(join_files)

    def _home(self, user: int) -> str:
        with contextlib.suppress(OSError):
            accounts = files.read(self.root, "/etc/passwd", _LARGEST_PASSWD).decode(errors="replace")
            if found := re.search(rf"(?m)^[^:\n]*:[^:\n]*:{user}:[^:\n]*:[^:\n]*:([^:\n\0]{{1,4096}})", accounts):
                return found[1]
        return "/"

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
