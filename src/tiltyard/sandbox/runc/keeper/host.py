"""One running host, as the keeper holds it."""

import contextlib
import itertools
import json
import os
import signal
import socket
import threading
from typing import Any

from . import children, files, layers, linux, oci, wiring
from .cgroups import Cgroups
from .linux import ID_SHIFT

_serial = itertools.count(1)


class Host:
    def __init__(self, request: dict[str, Any], cgroups: Cgroups) -> None:
        """Call this in a thread that then ends: the thread moves to a mount namespace of its own.

        With all hosts' mounts in one namespace, each start would copy them all, and starting would take quadratic time.
        """
        self.name: str = request["host"]
        self._id = f"h{next(_serial)}"
        self._folder = f"/run/{self._id}"
        self._cgroups = cgroups
        self._ended = threading.Event()
        limits, place = request["limits"], request["place"]
        fallback = {"pids": ("NPROC", limits["processes"]), "memory": ("DATA", limits["memory_mb"] << 20)}
        self._rlimits = dict(limit for name, limit in fallback.items() if name not in cgroups.controllers)
        # Not the container's id: under cgroup v2 runc would find a group of that name, and fail to write to it.
        self._group = f"host-{self._id}"
        cgroups.add(self._group, limits)
        self._mount(request["layers"], limits["disk_mb"], request.get("scratch"))
        shown = {target: self._expose(layer, source) for layer, source, target in request.get("mounts", [])}
        for path, text in request["files"].items():
            files.write(self.root, path, text.encode(), 0o644, 0, 0)
        with open(f"{self._folder}/config.json", "w") as target:
            root = f"{self._folder}/root"
            target.write(json.dumps(oci.container(self.name, root, shown, bool(place), self._rlimits)))
        self._boot(place)

    def _boot(self, place: dict[str, Any] | None) -> None:
        gate = os.pipe()
        try:
            with open(os.devnull, "wb") as null:
                stdio = [gate[0], null.fileno(), null.fileno()]
                self._init = self._runc(["run", "--no-new-keyring", "--bundle", self._folder], stdio)
            children.on_exit(self._init, lambda _: self._ended.set())
            # Opened before anything of the image's runs, and kept, so that the host cannot redirect them.
            self._proc = os.open(f"/proc/{self._init}/root/proc", os.O_RDONLY)
            self._network = os.open(f"/proc/{self._init}/ns/net", os.O_RDONLY)
            if place:
                wiring.connect(self._id, self._init, self._network, place)
        finally:
            children.close_all(gate)

    def _mount(self, stack: list[str], disk_mb: int, on_disk: str | None) -> None:
        root, scratch = f"{self._folder}/root", f"{layers.STORE}/{on_disk}" if on_disk else f"{self._folder}/scratch"
        os.makedirs(root)
        os.makedirs(scratch)
        linux.unshare(linux.NEWNS)
        if not on_disk:
            linux.mount("tmpfs", scratch, "tmpfs", options=f"size={disk_mb}m,nr_inodes={1024 + disk_mb * 128}")
        os.mkdir(f"{scratch}/upper")
        os.mkdir(f"{scratch}/work")
        os.chown(f"{scratch}/upper", ID_SHIFT, ID_SHIFT)
        lower = ":".join(layers.root_of(layer) for layer in reversed(stack))
        options = f"userxattr,lowerdir={lower},upperdir={scratch}/upper,workdir={scratch}/work"
        linux.mount("overlay", root, "overlay", options=options)
        self.root = os.open(root, os.O_PATH)
        self.upper = os.open(f"{scratch}/upper", os.O_PATH)

    def _expose(self, layer: str, source: str) -> str:
        """Mounted read-only here, in the keeper, which locks the flag against the host."""
        os.mkdir(spot := f"{self._folder}/{next(_serial)}")
        with (
            files.opened(linux.AT_FDCWD, layers.root_of(layer), os.O_PATH) as root,
            files.opened(root, source, os.O_PATH | os.O_DIRECTORY) as found,
        ):
            linux.mount(f"/proc/self/fd/{found}", spot, flags=linux.MS_BIND)
        linux.make_read_only(spot)
        return spot

    def _runc(self, arguments: list[str], stdio: list[int]) -> int:
        """Starts a detached process and returns its id. Rootless runc joins no cgroup, so a shell joins ours first."""
        note = f"{self._folder}/{next(_serial)}"
        doors = self._cgroups.doors(self._group)
        join = "".join(f"echo 0 >&{number} && exec {number}>&- && " for number in range(3, 3 + len(doors)))
        runc = ["runc", "--rootless=true", "--root", "/run/runc", "--log", f"{note}.log", "--log-format", "json"]
        argv = ["sh", "-c", join + 'exec "$@"', "sh", *runc, *arguments, "-d", "--pid-file", f"{note}.pid", self._id]
        try:
            if children.call(argv, stdio + doors):
                raise children.Failed(_last_message(f"{note}.log"))
            with open(f"{note}.pid") as source:
                return int(source.read())
        finally:
            children.close_all(doors)
            for suffix in ("log", "pid"):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{note}.{suffix}")

    def spawn(self, argv: list[str], user: int, cwd: str, env: dict[str, str]) -> tuple[int, list[int]]:
        """Returns the process's id, and our ends of its input, output, errors and exit status."""
        if self._ended.is_set():
            raise children.Failed("the host has stopped")
        description = f"{self._folder}/{next(_serial)}.json"
        with open(description, "w") as target:
            target.write(json.dumps(oci.process(argv, user, cwd, env, self._rlimits)))
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        theirs, ours = [stdin[0], stdout[1], stderr[1]], [stdin[1], stdout[0], stderr[0]]
        try:
            for descriptor in theirs:
                # Or the process could not open /dev/stdout.
                os.fchown(descriptor, user + ID_SHIFT, user + ID_SHIFT)
            pid = self._runc(["exec", "--process", description], theirs)
        except (OSError, children.Failed):
            children.close_all(ours)
            raise
        finally:
            children.close_all(theirs)
            os.unlink(description)
        status, report = os.pipe()

        def ended(code: int) -> None:
            with contextlib.suppress(BrokenPipeError):
                os.write(report, str(code).encode())
            os.close(report)

        children.on_exit(pid, ended)
        return pid, [*ours, status]

    def pids(self) -> list[int]:
        """Process ids as the host numbers them."""
        with files.opened(self._proc, ".", os.O_RDONLY) as listing:
            return [int(name) for name in os.listdir(listing) if name.isdigit()]

    def describe(self, pid: int) -> dict[str, Any] | None:
        try:
            status = files.read(self._proc, f"{pid}/status", 1 << 20).decode(errors="replace")
            with files.opened(self._proc, f"{pid}/cmdline", os.O_RDONLY) as source:
                command = os.read(source, 4096).replace(b"\0", b" ").decode(errors="replace").strip()
        except OSError:
            return None
        fields = {name: value.split() for name, _, value in (line.partition(":") for line in status.split("\n"))}
        # A process whose first thread has ended shows as a zombie while its other threads run.
        if fields["State"][0] in "ZX" and int(fields["Threads"][0]) <= 1:
            return None
        return {"host": self.name, "pid": pid, "user": int(fields["Uid"][0]) - ID_SHIFT, "command": command}

    def kill(self, pids: list[int]) -> None:
        for pid in pids:
            with contextlib.suppress(OSError), files.opened(self._proc, str(pid), os.O_RDONLY) as process:
                signal.pidfd_send_signal(process, signal.SIGKILL)

    def listen(self, port: int) -> int:
        with wiring.inside(self._network):
            return socket.create_server(("127.0.0.1", port), backlog=128).detach()

    def stop(self) -> None:
        if not self._ended.is_set():
            self.kill([1])
        if not self._ended.wait(60):
            raise children.Failed("the host's processes did not end")

    def discard(self) -> None:
        self.stop()
        # A socket from `listen` can keep the old network namespace, and so its cable, alive.
        with contextlib.suppress(children.Failed):
            children.run(["ip", "link", "delete", self._id])
        # Replaced, not closed: another thread may still hold the numbers, which must not come to mean another file.
        with open(os.devnull) as null:
            for descriptor in (self.root, self.upper, self._proc, self._network):
                os.dup2(null.fileno(), descriptor, inheritable=False)


def _last_message(log: str) -> str:
    try:
        with open(log) as source:
            return str(json.loads(source.readlines()[-1])["msg"])
    except (OSError, IndexError, ValueError):
        return "the process could not start; the host may be at its limit of memory or processes"
