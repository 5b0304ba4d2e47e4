"""How a command gets into a container: `docker exec` runs the starter, which the keeper then hands the command.

The starter and its interpreter are the keeper's, mounted read-only, so no image or deleted file can break it.
"""

import contextlib
import encodings
import marshal
import os
import select
import shutil
import socket
import struct
import sys
import time
from pathlib import Path

from ..children import ProgramFailed
from ..host import CANNOT_START
from .engine import Engine

RUNTIME = "/run/kit"
# Where a host sees the starter's runtime, and the sockets that its starters connect to.
HOST_RUNTIME, HOST_SOCKETS = "/dev/.starter", "/dev/.doors"
_START_SECONDS = 60
_KILLED = -9


def assemble_runtime() -> None:
    """Copies Python, with only the files that it needs to start."""
    library = Path(RUNTIME, "lib", Path(os.__file__).parent.name)
    for folder in ("encodings", "lib-dynload"):
        (library / folder).mkdir(parents=True)
    (library / "os.py").touch()
    for name in ("__init__", "aliases", "utf_8"):
        shutil.copy(Path(encodings.__file__).with_name(f"{name}.py"), library / "encodings")
    shutil.copy(sys.executable, f"{RUNTIME}/python3")
    shutil.copy("/usr/bin/ld.so", RUNTIME)
    shutil.copy(Path(__file__).with_name("starter.py"), RUNTIME)
    for name in ("libc.so.6", "libm.so.6", "libz.so.1", "libexpat.so.1"):
        shutil.copy(f"/usr/lib/{os.uname().machine}-linux-gnu/{name}", f"{RUNTIME}/lib")


class StartedCommand:
    """`group` is its process group as the host numbers it."""

    def __init__(self, engine: Engine, container: str, sockets: str, user: int) -> None:
        self._engine, socket_name = engine, os.urandom(8).hex()
        loader = [f"{HOST_RUNTIME}/ld.so", "--library-path", f"{HOST_RUNTIME}/lib"]
        python = [*loader, f"{HOST_RUNTIME}/python3", "-ISB", "-Xutf8"]
        argv = [*python, f"{HOST_RUNTIME}/starter.py", f"{HOST_SOCKETS}/{socket_name}"]
        description = {"Cmd": argv, "User": f"{user}:{user}", "Env": ["LD_PRELOAD="], "WorkingDir": "/"}
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path := f"{sockets}/{socket_name}")
            try:
                os.chown(path, user, user)
                listener.listen()
                self._id = engine.call("POST", f"/containers/{container}/exec", description)["Id"]
                engine.call("POST", f"/exec/{self._id}/start", {"Detach": True})
                self._connection = self._accept(listener)
            finally:
                os.unlink(path)

    def _accept(self, listener: socket.socket) -> socket.socket:
        listener.settimeout(0.2)
        for _ in range(_START_SECONDS * 5):
            with contextlib.suppress(TimeoutError):
                return listener.accept()[0]
            if self._status() is not None:
                break
        raise ProgramFailed(CANNOT_START)

    def hand_over(self, argv: list[str], cwd: str, env: dict[str, str], stdio: list[int]) -> None:
        settings = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        request = marshal.dumps((list(map(os.fsencode, argv)), os.fsencode(cwd), settings))
        with self._connection as connection, contextlib.ExitStack() as on_failure:
            connection.settimeout(_START_SECONDS)
            pid = struct.unpack_from("i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
            self._process = os.pidfd_open(pid)
            on_failure.callback(os.close, self._process)
            status = Path(f"/proc/{pid}/status").read_bytes()
            self.group = int(status.partition(b"\nNSpid:")[2].partition(b"\n")[0].split()[-1])
            socket.send_fds(connection, [request[:1]], stdio)
            connection.sendall(request[1:])
            connection.shutdown(socket.SHUT_WR)
            if cause := connection.recv(2000):
                raise ProgramFailed(cause.decode(errors="replace"))
            on_failure.pop_all()

    def _status(self) -> int | None:
        found = self._engine.call("GET", f"/exec/{self._id}/json")
        return None if found["Running"] else found["ExitCode"]

    def wait(self) -> int:
        """The engine reports signal N as status 128 + N, so such a status is taken for a signal."""
        wait_for_exit(self._process)
        # The engine forgets the commands of a container that has been removed.
        with contextlib.suppress(OSError):
            for tries in range(300):
                if (status := self._status()) is not None:
                    return 128 - status if 128 < status <= 192 else status
                time.sleep(0.002 * (tries + 1))
        return _KILLED


def wait_for_exit(process: int) -> None:
    """Takes a pidfd, and closes it."""
    poller = select.poll()
    poller.register(process, select.POLLIN)
    poller.poll()
    os.close(process)
