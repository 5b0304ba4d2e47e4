"""Byte streams over the descriptors that the keeper hands back."""

import os

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream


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
