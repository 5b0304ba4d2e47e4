"""Starting programs, and collecting their exit statuses, as pid 1 must."""

import contextlib
import fcntl
import os
import queue
import signal
import threading
from collections.abc import Callable, Sequence

_lock = threading.Lock()
_exited: dict[int, int] = {}
_waiting: dict[int, Callable[[int], None]] = {}


class ProgramFailed(Exception):
    """A program ended badly. The message is what it printed."""


def reap_forever() -> None:
    """SIGCHLD must be blocked in every thread. Processes that runc detaches become our children too."""
    while True:
        signal.sigwait({signal.SIGCHLD})
        with contextlib.suppress(ChildProcessError):
            while (found := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = found[0], os.waitstatus_to_exitcode(found[1])
                with _lock:
                    callback = _waiting.pop(pid, None)
                    if callback is None:
                        _exited[pid] = status
                if callback:
                    callback(status)


def on_exit(pid: int, callback: Callable[[int], None]) -> None:
    with _lock:
        status = _exited.pop(pid, None)
        if status is None:
            _waiting[pid] = callback
            return
    callback(status)


def call(argv: Sequence[str], descriptors: Sequence[int]) -> int:
    """Runs a program to its end, with `descriptors` as its 0, 1, 2 and so on."""
    # Copies above the target range, so that placing one cannot overwrite another.
    copies = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 16) for descriptor in descriptors]
    try:
        pid = os.posix_spawnp(
            argv[0],
            list(argv),
            {"PATH": os.environ["PATH"]},
            file_actions=[(os.POSIX_SPAWN_DUP2, copy, number) for number, copy in enumerate(copies)],
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    finally:
        close_all(copies)
    status = queue.SimpleQueue[int]()
    on_exit(pid, status.put)
    return status.get()


def run(argv: Sequence[str], script: str = "", extra: Sequence[int] = ()) -> None:
    """Runs one of the machine's tools with `script` as its input, and raises ProgramFailed if it fails."""
    with open(os.memfd_create("in"), "w+b") as source, open(os.memfd_create("out"), "w+b") as sink:
        source.write(script.encode())
        source.seek(0)
        if call(argv, [source.fileno(), sink.fileno(), sink.fileno(), *extra]):
            sink.seek(0)
            raise ProgramFailed(f"{argv[0]}: {sink.read(2000).decode(errors='replace').strip()}")


def close_all(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
