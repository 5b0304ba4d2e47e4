"""A program's standard streams: its prompt in, and its output into the bundle."""

import codecs
import contextlib
from collections.abc import Callable

import anyio
from anyio.abc import ByteReceiveStream

from tiltyard.core.deployer import Process

# Output is gathered for this long, so that a chatty program makes few events and cannot keep the referee busy.
GATHER_SECONDS = 0.05


def ending(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"ended by signal {-status}"


async def feed(process: Process, text: str) -> None:
    with contextlib.suppress(anyio.BrokenResourceError):
        async with process.stdin:
            await process.stdin.send(text.encode())


async def relay(stream: ByteReceiveStream, on_text: Callable[[str], object]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    try:
        async for chunk in stream:
            on_text(decoder.decode(chunk))
            await anyio.sleep(GATHER_SECONDS if len(chunk) < 32768 else GATHER_SECONDS / 10)
    finally:
        # What the program printed just before it was stopped.
        last = b""
        with anyio.move_on_after(GATHER_SECONDS, shield=True), contextlib.suppress(anyio.EndOfStream):
            last = await stream.receive()
        on_text(decoder.decode(last, final=True))
