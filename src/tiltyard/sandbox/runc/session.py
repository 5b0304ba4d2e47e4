"""The referee's line to one keeper."""

import contextlib
import dataclasses
import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Any

import anyio

from tiltyard.core.errors import HostError, NotReady, PlatformError
from tiltyard.core.values import as_text
from tiltyard.sandbox.runc import machine
from tiltyard.sandbox.runc.keeper import cgroups

# Imported as a package of its own, so that the keeper does not load the rest of Tiltyard.
_BOOT = "import sys; sys.path.append(sys.argv.pop(1)); from keeper.launch import main; main()"
_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes")


@dataclasses.dataclass(frozen=True)
class Answer:
    value: Any
    content: bytes
    descriptors: list[int]


class Keeper:
    def __init__(self, control: socket.socket, log: IO[bytes]) -> None:
        self._control, self._log = control, log

    def last_words(self) -> str:
        return as_text(os.pread(self._log.fileno(), 4000, 0)).strip()

    def gone(self) -> PlatformError:
        return PlatformError(f"the sandbox's keeper stopped answering. {self.last_words()}".strip())

    async def ask(self, operation: str, content: bytes = b"", **arguments: object) -> Answer:
        request = json.dumps({"operation": operation, "size": len(content), **arguments}).encode() + b"\n" + content
        ours, theirs = socket.socketpair()
        descriptors: list[int] = []
        try:
            with ours:
                with theirs:
                    socket.send_fds(self._control, [b"."], [theirs.fileno()])
                ours.setblocking(False)
                await _send(ours, request)
                line, _, content = (await _receive(ours, descriptors)).partition(b"\n")
            head = json.loads(line)
            if head["size"] != len(content):
                raise self.gone()
        except BaseException as error:
            for descriptor in descriptors:
                os.close(descriptor)
            if isinstance(error, OSError | ValueError):
                raise self.gone() from error
            raise
        if "error" in head:
            raise HostError(f"{arguments.get('host', operation)}: {head['error']}")
        return Answer(head["value"], content, descriptors)


async def _send(line: socket.socket, request: bytes) -> None:
    rest = memoryview(request)
    while rest:
        try:
            rest = rest[line.send(rest) :]
        except BlockingIOError:
            await anyio.wait_writable(line)
    line.shutdown(socket.SHUT_WR)


async def _receive(line: socket.socket, descriptors: list[int]) -> bytes:
    received = bytearray()
    while True:
        try:
            chunk, passed, _, _ = line.recvmsg(1 << 16, socket.CMSG_LEN(16), socket.MSG_CMSG_CLOEXEC)
        except BlockingIOError:
            await anyio.wait_readable(line)
            continue
        for _, _, numbers in passed:
            descriptors += memoryview(numbers).cast("i")
        if not chunk:
            return bytes(received)
        received += chunk


def _environment() -> dict[str, str]:
    """Nothing of the caller's, which may hold provider keys, but what systemd-run needs to find its bus."""
    kept = {name: os.environ[name] for name in ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS") if name in os.environ}
    return kept | {"PATH": machine.SYSTEM_PATH}


@functools.cache
def _wrapper() -> tuple[str, ...]:
    """A login's cgroup belongs to root, but the user's own systemd can hand over one of theirs."""
    if not cgroups.unified() or cgroups.find_parents() or not machine.which(_SCOPE[0]):
        return ()
    trial = subprocess.run([*_SCOPE, "true"], env=_environment(), capture_output=True, check=False)
    return _SCOPE if trial.returncode == 0 else ()


@contextlib.asynccontextmanager
async def keeper(*, sealed: bool = True) -> AsyncIterator[Keeper]:
    """A keeper that ends, with all its hosts, when the block does. An unsealed one shares the machine's network."""
    config = dataclasses.asdict(machine.identity()) | {"store": str(machine.store()), "sealed": sealed}
    control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with control, tempfile.TemporaryFile() as log:
        with theirs:
            arguments = [str(Path(__file__).parent), json.dumps(config | {"control": theirs.fileno()})]
            # In a session of its own, so that Ctrl-C reaches the referee alone and the keeper outlives it in order.
            launcher = subprocess.Popen(
                [*_wrapper(), sys.executable, "-I", "-S", "-c", _BOOT, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        line = Keeper(control, log)
        try:
            await anyio.wait_readable(control)
            if not control.recv(1):
                failure = line.last_words()
                raise NotReady(f"cannot make the sandbox's namespaces ({failure}). {machine.cure_for(failure)}")
            yield line
        finally:
            control.close()
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(launcher.wait)
