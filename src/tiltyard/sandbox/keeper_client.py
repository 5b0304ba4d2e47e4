"""The referee's line to one keeper."""

import dataclasses
import json
import os
import socket
from typing import IO, Any

import anyio

from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.values import as_text


@dataclasses.dataclass(frozen=True)
class KeeperAnswer:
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

    async def ask(self, operation: str, content: bytes = b"", **arguments: object) -> KeeperAnswer:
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
        return KeeperAnswer(head["value"], content, descriptors)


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
