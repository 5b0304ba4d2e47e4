"""The keeper's handle on one running host, whether runc or Docker started it."""

import abc
import contextlib
import itertools
import os
import signal
import socket
import threading
from collections.abc import Callable
from typing import Any

from . import children, files, wiring

# Enough for sshd, several users and setuid programs. Without NET_RAW and NET_ADMIN a host cannot forge a packet.
_KEPT = {"AUDIT_WRITE": 29, "CHOWN": 0, "DAC_OVERRIDE": 1, "FOWNER": 3, "FSETID": 4, "KILL": 5}
_KEPT |= {"NET_BIND_SERVICE": 10, "SETGID": 6, "SETPCAP": 8, "SETUID": 7, "SYS_CHROOT": 18}
CAPABILITIES = [f"CAP_{name}" for name in _KEPT]
CAPABILITY_BITS = sum(1 << number for number in _KEPT.values())
_MAY_CHROOT = 1 << _KEPT["SYS_CHROOT"]
BOOT = "/etc/rc.local"
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
OPEN_FILES = 8192
MASKED = ["/proc/cmdline", "/proc/kallsyms", "/proc/keys", "/proc/timer_list"]
SMALL_MOUNTS = {
    "/dev": "mode=755,size=64k,nr_inodes=128",
    "/dev/pts": "newinstance,ptmxmode=0666,mode=0620,gid=5,max=32",
    "/dev/shm": "mode=1777,size=16m,nr_inodes=1024",
}
# What the /dev of a chroot holds.
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
DEVICE_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"}
DEVICE_LINKS |= {name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))}
CANNOT_START = "the process could not start; the host may be at its limit of memory or processes"
serial = itertools.count(1)


def disk_options(disk_mb: int) -> str:
    return f"size={disk_mb}m,nr_inodes={1024 + disk_mb * 128}"


class KeeperHost(abc.ABC):
    # The keeper's id for the host's root.
    shift: int
    # The host's own files, without what is mounted on them.
    root: int

    def __init__(self, name: str) -> None:
        self.name = name
        self._id = f"h{next(serial)}"
        self._ended = threading.Event()
        self._held: list[int] = []

    @abc.abstractmethod
    def _start(self, argv: list[str], user: int, cwd: str, env: dict[str, str], stdio: list[int]) -> int:
        """Returns the number by which `_on_exit` and `kill_group` know the process."""

    @abc.abstractmethod
    def _on_exit(self, process: int, callback: Callable[[int], None]) -> None: ...

    @abc.abstractmethod
    def kill_group(self, process: int) -> None: ...

    def _hold(self, descriptor: int) -> int:
        self._held.append(descriptor)
        return descriptor

    def _join(self, init: int, place: dict[str, Any] | None) -> None:
        # Opened before anything of the image's runs, and kept, so that the host cannot redirect them.
        self._proc = self._hold(os.open(f"/proc/{init}/root/proc", os.O_RDONLY))
        self._network = self._hold(os.open(f"/proc/{init}/ns/net", os.O_RDONLY))
        if place:
            wiring.connect(self._id, init, self._network, place)

    def _write_all(self, texts: dict[str, str]) -> None:
        for path, text in texts.items():
            files.write(self.root, self.shift, path, text.encode(), 0o644, 0, 0)

    def spawn(self, argv: list[str], user: int, cwd: str, env: dict[str, str]) -> tuple[int, list[int]]:
        """Returns the process's number, and our ends of its input, output, errors and exit status."""
        if self._ended.is_set():
            raise children.ProgramFailed("the host has stopped")
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        theirs, ours = [stdin[0], stdout[1], stderr[1]], [stdin[1], stdout[0], stderr[0]]
        try:
            for descriptor in theirs:
                # Otherwise the process could not open /dev/stdout.
                os.fchown(descriptor, user + self.shift, user + self.shift)
            process = self._start(argv, user, cwd, env, theirs)
        except (OSError, children.ProgramFailed):
            children.close_all(ours)
            raise
        finally:
            children.close_all(theirs)
        status, report = os.pipe()

        def ended(code: int) -> None:
            with contextlib.suppress(BrokenPipeError):
                os.write(report, str(code).encode())
            os.close(report)

        self._on_exit(process, ended)
        return process, [*ours, status]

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
        user, confined = int(fields["Uid"][0]) - self.shift, not int(fields["CapBnd"][0], 16) & _MAY_CHROOT
        return {"host": self.name, "pid": pid, "user": user, "command": command, "confined": confined}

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
            raise children.ProgramFailed("the host's processes did not end")

    def discard(self) -> None:
        self.stop()
        # A socket from `listen` can keep the old network namespace, and so its cable, alive.
        with contextlib.suppress(children.ProgramFailed):
            children.run(["ip", "link", "delete", self._id])
        # Replaced, not closed: another thread may still hold the numbers, which must not come to mean another file.
        with open(os.devnull) as null:
            for descriptor in self._held:
                os.dup2(null.fileno(), descriptor, inheritable=False)
