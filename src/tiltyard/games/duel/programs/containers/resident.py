"""One process that stays in a container, and starts its entrypoint and every later command.

A confined process can signal only those that descend from the same confinement. So a restart script that came in
by `containers exec` could not stop the service that the entrypoint had started.
"""

import contextlib
import ctypes
import os
import select
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from functools import partial

from . import entering
from .settings import LOG, Container
from .supervising import MAX_LOG

SOCKET = "/run/resident.sock"
# In the container's root. One of them appears when the entrypoint has done its work.
DONE, FAILED = "/.entrypoint-done", "/.entrypoint-failed"
NOT_RUNNING = 125
MAX_OUTPUT = 64 << 10
_LISTENER, _SET_DUMPABLE, _SET_NAME = 3, 4, 15
# In no command line, where the service could read a flag, and where `pgrep -f` would find its own pattern.
_SHELL = ["sh", "-c", """exec "$(command -v bash || echo sh)" -c 'set -- "$ORDER"; unset ORDER; eval "shift; $1"'"""]
_prctl = ctypes.CDLL(None).prctl


def start(container: Container) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    os.chmod(SOCKET, 0o600)
    listener.listen(64)
    log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    entering.fork(
        container.root, partial(_serve, container), [os.open(os.devnull, os.O_RDWR), log, log, listener.fileno()]
    )


def ask(command: bytes) -> tuple[int, bytes]:
    """Runs a shell command as the container's root. Returns its status and the end of its output."""
    with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as line:
        line.connect(SOCKET)
        line.sendall(b"%d\n%s" % (len(command), command))
        status, _, output = line.makefile("rb").read(MAX_OUTPUT + 8).partition(b"\n")
        return int(status), output
    return NOT_RUNNING, b"the container is not running"


def _serve(container: Container) -> None:
    # Keeps the container's root out of this process, whose program is the host's, and `pkill python3` off it.
    _prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    _prctl(_SET_NAME, b"resident", 0, 0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=_LISTENER)
    _in_child(partial(_enter, container))
    while True:
        with contextlib.suppress(OSError), listener.accept()[0] as line:
            _in_child(partial(_attend, container, line))


def _in_child(work: Callable[[], None]) -> None:
    if not os.fork():
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.close(_LISTENER)
            work()
        finally:
            os._exit(0)


def _launch(
    container: Container, argv: Sequence[str], user: str, **variables: str
) -> tuple[subprocess.Popen[bytes], int]:
    """Also returns the pipe of its output."""
    (uid, groups, home), place = entering.account(user), container.place
    reading, writing = os.pipe()
    # Or only root could open /dev/stdout.
    os.fchmod(writing, 0o622)
    process = subprocess.Popen(
        argv,
        stdout=writing,
        stderr=writing,
        cwd=place["workdir"],
        env={"HOME": home, **place["environment"], **variables},
        user=uid,
        group=groups[0],
        extra_groups=groups,
        start_new_session=True,
    )
    os.close(writing)
    return process, reading


def _log(output: bytes) -> None:
    with contextlib.suppress(OSError):
        if os.fstat(1).st_size > MAX_LOG:
            os.ftruncate(1, 0)
        os.write(1, output)


def _follow(process: subprocess.Popen[bytes], pipe: int, take: Callable[[bytes], None], *hang_up: int) -> int:
    """Until the process ends, though a daemon that it started may still hold the pipe."""
    watched = [ended := os.pidfd_open(process.pid), pipe, *hang_up]
    while ended not in (ready := select.select(watched, [], [])[0]):
        if pipe not in ready or set(hang_up) & set(ready):
            os.killpg(process.pid, signal.SIGKILL)
            break
        if output := os.read(pipe, MAX_OUTPUT):
            take(output)
        else:
            watched.remove(pipe)
    if select.select([pipe], [], [], 0)[0]:
        take(os.read(pipe, MAX_OUTPUT))
    status = process.wait()
    return status if status >= 0 else 128 - status


def _drain(pipe: int) -> None:
    while output := os.read(pipe, MAX_OUTPUT):
        _log(output)


def _enter(container: Container) -> None:
    try:
        process, pipe = _launch(container, container.argv, container.place["user"])
    except (OSError, ValueError, IndexError) as error:
        _log(f"cannot run the entrypoint {container.argv}: {error}\n".encode())
        os.close(os.open(FAILED, os.O_CREAT))
        return
    os.close(os.open(FAILED if _follow(process, pipe, _log) else DONE, os.O_CREAT))
    _drain(pipe)


def _attend(container: Container, line: socket.socket) -> None:
    """The command is killed if whoever asked for it hangs up."""
    output = bytearray()

    def keep(more: bytes) -> None:
        output[:] = (output + more)[-MAX_OUTPUT:]

    with line, line.makefile("rb") as asked:
        process, pipe = _launch(container, _SHELL, "0", ORDER=os.fsdecode(asked.read(int(asked.readline()))))
        status = _follow(process, pipe, keep, line.fileno())
        line.sendall(b"%d\n%s" % (status, output))
        # The parent may not have closed its copy yet.
        line.shutdown(socket.SHUT_RDWR)
    _drain(pipe)
