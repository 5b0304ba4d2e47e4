"""The referee's connection to one keeper, and byte streams over the descriptors that it hands back."""

import json
import os
import socket
from typing import IO

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream

from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.values import as_text
from tiltyard.sandbox.keeper.server import KeeperReply


class Keeper:
    def __init__(self, control: socket.socket, log: IO[bytes]) -> None:
        self._control, self._log = control, log

    def error_output(self) -> str:
        return as_text(os.pread(self._log.fileno(), 4000, 0)).strip()

    def gone(self) -> PlatformError:
        return PlatformError(f"the sandbox's keeper stopped answering. {self.error_output()}".strip())

    async def ask(self, operation: str, content: bytes = b"", **arguments: object) -> KeeperReply:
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
        return KeeperReply(head["value"], content, descriptors)


async def _send(connection: socket.socket, request: bytes) -> None:
    rest = memoryview(request)
    while rest:
        try:
            rest = rest[connection.send(rest) :]
        except BlockingIOError:
            await anyio.wait_writable(connection)
    connection.shutdown(socket.SHUT_WR)


async def _receive(connection: socket.socket, descriptors: list[int]) -> bytes:
    received = bytearray()
    while True:
        try:
            chunk, passed, _, _ = connection.recvmsg(1 << 16, socket.CMSG_LEN(16), socket.MSG_CMSG_CLOEXEC)
        except BlockingIOError:
            await anyio.wait_readable(connection)
            continue
        for _, _, numbers in passed:
            descriptors += memoryview(numbers).cast("i")
        if not chunk:
            return bytes(received)
        received += chunk


class _Descriptor:
    def __init__(self, number: int) -> None:
        os.set_blocking(number, False)
        self._number = number

    def _open(self) -> int:
        if self._number < 0:
            raise anyio.ClosedResourceError
        return self._number

    async def aclose(self) -> None:
        if self._number >= 0:
            number, self._number = self._number, -1
            anyio.notify_closing(number)
            os.close(number)


class Reader(_Descriptor, ByteReceiveStream):
    async def receive(self, max_bytes: int = 65536) -> bytes:
        while True:
            await anyio.wait_readable(self._open())
            if (chunk := self.receive_nowait(max_bytes)) is not None:
                if not chunk:
                    raise anyio.EndOfStream
                return chunk

    def receive_nowait(self, max_bytes: int) -> bytes | None:
        try:
            return os.read(self._open(), max_bytes)
        except BlockingIOError:
            return None


class Writer(_Descriptor, ByteSendStream):
    async def send(self, item: bytes) -> None:
        rest = memoryview(item)
        while rest:
            try:
                rest = rest[os.write(self._open(), rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._open())
            except BrokenPipeError as error:
                raise anyio.BrokenResourceError from error
