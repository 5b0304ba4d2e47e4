"""Starts the containers in order, keeps their output, and starts again those that ask for it."""

import contextlib
import os
import selectors
import signal
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from . import entering, intercepting
from .settings import LOG, Container

MAX_LOG = 4 << 20
STOP_SECONDS = 3
# After a container has failed, how long the service may still take to listen.
GRACE_SECONDS = 5
# Some services fall over once, just after they first listen, and count on being started again.
STEADY_SECONDS = 1


def listening() -> set[int]:
    """From the kernel's tables, since some services take a connection that says nothing badly."""
    ports = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(FileNotFoundError), open(table) as rows:
            ports |= {int(row[1].rpartition(":")[2], 16) for row in map(str.split, rows) if row[3] == "0A"}
    return ports


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def _status(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


@dataclass
class Running:
    """`due` is when to start it, and `asking` is the process of its `ready` command."""

    container: Container
    output: int
    pid: int = 0
    due: float | None = 0
    starts: int = 0
    ready: bool = False
    asking: int = 0
    asked_at: float = 0


class Supervisor:
    def __init__(self, containers: Sequence[Container], ports: Sequence[int], patience: float) -> None:
        """`patience` is for a port that only the image names, which the container may never listen on."""
        self._ports, self._impatient_at = set(ports), time.monotonic() + patience
        self._nothing = os.open(os.devnull, os.O_RDWR)
        self._log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        self._outputs = selectors.DefaultSelector()
        self._all: dict[str, Running] = {}
        self._failure = ""
        self._stopping = False
        intercepting.adopt_orphans()
        for container in containers:
            reading, writing = os.pipe()
            # Or only root could open /dev/stdout.
            os.fchmod(writing, 0o622)
            self._outputs.register(reading, selectors.EVENT_READ, container.name)
            self._all[container.name] = Running(container, writing)

    def _note(self, name: str, output: bytes) -> None:
        with contextlib.suppress(OSError):
            if os.fstat(self._log).st_size > MAX_LOG:
                os.ftruncate(self._log, 0)
            os.write(self._log, b"".join(b"%s | %s\n" % (name.encode(), line) for line in output.splitlines()))

    def _spawn(self, each: Running, argv: Sequence[str], output: int) -> int:
        container, (ours, theirs) = each.container, socket.socketpair()
        streams = [self._nothing, output, output, theirs.fileno()]
        first = partial(intercepting.stop_calls, 3, moved=bool(container.moved))
        with ours:
            with theirs:
                pid = entering.run(container.root, argv, streams, first=first, **container.place)
            for heard in socket.recv_fds(ours, 1, 1)[1]:
                self._outputs.register(heard, selectors.EVENT_READ, container)
        return pid

    def _tend(self, each: Running) -> None:
        name, spec, now = each.container.name, each.container.spec, time.monotonic()
        if each.pid and (status := _status(each.pid)) is not None:
            _signal(-each.pid, signal.SIGKILL)
            self._note(name, f"(ended with status {status})".encode())
            self._failure = f"container {name} ended with status {status}" if status else self._failure
            again = spec["restart"] and (status or not spec["once"])
            each.pid, each.due = 0, now + min(0.1 * 2 ** min(each.starts, 5), 2) if again else None
            each.ready = each.ready or not again
        if each.due is not None and each.due <= now and all(self._all[other].ready for other in spec["after"]):
            with contextlib.suppress(BlockingIOError):
                each.pid = self._spawn(each, each.container.argv, each.output)
                each.due, each.starts = None, each.starts + 1
        if each.asking and not each.pid and _status(each.asking) is not None:
            each.asking = 0
        if each.pid and not each.ready and not spec["once"]:
            each.ready = self._is_ready(each)

    def _is_ready(self, each: Running) -> bool:
        container, test = each.container, each.container.spec["ready"]
        if isinstance(test, int):
            return container.moved.get(test, test) in listening()
        if test:
            return self._passes(each, test)
        awaited = container.spec["image"] or any(
            container.name in o.container.spec["after"] for o in self._all.values()
        )
        ports = {int(port[:-4]) for port in container.image.get("ExposedPorts", ()) if port.endswith("/tcp")}
        ports = {container.moved.get(port, port) for port in ports}
        return not (awaited and ports) or bool(ports & listening()) or time.monotonic() > self._impatient_at

    def _passes(self, each: Running, command: Sequence[str]) -> bool:
        if not each.asking and time.monotonic() > each.asked_at + 0.25:
            each.asking = self._spawn(each, command, self._nothing)
        if each.asking and (status := _status(each.asking)) is not None:
            each.asking, each.asked_at = 0, time.monotonic()
            return status == 0
        return False

    def _turn(self, seconds: float) -> None:
        for key, _ in self._outputs.select(seconds):
            if isinstance(key.data, str):
                self._note(key.data, os.read(key.fd, 1 << 16))
            elif not intercepting.answer(key.fd, key.data.moved):
                os.close(self._outputs.unregister(key.fd).fd)
        for each in self._all.values():
            self._tend(each)
        self._reap_orphans()

    def _reap_orphans(self) -> None:
        own = {pid for each in self._all.values() for pid in (each.pid, each.asking)}
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid not in own:
                os.waitpid(ended.si_pid, 0)

    def bring_up(self) -> str:
        """Returns why the service will not listen, or nothing once it does."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        doomed_at = None
        while not self._stopping:
            self._turn(0.02)
            if not all(each.ready for each in self._all.values()):
                continue
            if self._ports <= listening():
                if self._stays_up():
                    return ""
                doomed_at = None
            if all(not each.pid and each.due is None for each in self._all.values()):
                break
            doomed_at = doomed_at or (time.monotonic() + GRACE_SECONDS if self._failure else None)
            if doomed_at and time.monotonic() > doomed_at:
                break
        self._turn(0)
        return self._failure or "no container listens on its ports"

    def _stays_up(self) -> bool:
        watched = {each.pid: each for each in self._all.values() if each.pid and each.container.spec["restart"]}
        until = time.monotonic() + (STEADY_SECONDS if watched and not self._failure else 0)
        while time.monotonic() < until and all(each.pid == pid for pid, each in watched.items()):
            self._turn(0.05)
        return self._ports <= listening()

    def watch(self) -> None:
        """Until SIGTERM. Each container then has a moment to save its data, before those that it came after."""
        while not self._stopping:
            self._turn(0.2)
        deadline = time.monotonic() + STOP_SECONDS
        for each in sorted(self._all.values(), key=lambda each: self._depth(each.container), reverse=True):
            if each.pid:
                name = each.container.image.get("StopSignal", "TERM").upper().removeprefix("SIG")
                _signal(each.pid, int(name) if name.isdecimal() else getattr(signal, f"SIG{name}", signal.SIGTERM))
                until = min(deadline, time.monotonic() + STOP_SECONDS / 2)
                while _status(each.pid) is None and time.monotonic() < until:
                    time.sleep(0.01)
                _signal(-each.pid, signal.SIGKILL)

    def _depth(self, container: Container) -> int:
        return max((1 + self._depth(self._all[name].container) for name in container.spec["after"]), default=0)
