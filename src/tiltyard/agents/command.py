"""`cmd:` entrants: a user's own program, run once in the seat's host."""

import codecs
import contextlib

import anyio
from anyio.abc import ByteReceiveStream

from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Process
from tiltyard.core.errors import BadInput, HostError
from tiltyard.core.task import File, Tree

FOLDER = "/opt/entrant"
# Output is gathered for this long, so that a chatty program makes few events and cannot keep the referee busy.
GATHER_SECONDS = 0.05


def runnable(file: File, shown_as: str) -> File:
    """The program as Linux can start it, whichever editor saved it."""
    content = file.content.removeprefix(codecs.BOM_UTF8)
    if not content.startswith((b"#!", b"\x7fELF")):
        raise BadInput(f"{shown_as}:1: not a Linux program. Start a script with a line such as #!/bin/sh")
    if content.startswith(b"#!") and content.partition(b"\n")[0].endswith(b"\r"):
        content = content.replace(b"\r\n", b"\n")
    return File(content, executable=True)


class CommandAgent:
    def __init__(self, files: Tree, program: str) -> None:
        self._files, self._program = files, program

    async def setup(self, seat: Seat) -> None:
        for path, file in self._files.items():
            await seat.host.write(f"{FOLDER}/{path}", file.content, mode=0o755 if file.executable else 0o644)

    async def run(self, seat: Seat) -> None:
        process = await seat.host.spawn([f"{FOLDER}/{self._program}"], cwd=seat.workdir)
        async with contextlib.aclosing(process), anyio.create_task_group() as group:
            group.start_soon(_feed, process, seat.brief)
            group.start_soon(_relay, process.stdout, seat, "stdout")
            group.start_soon(_relay, process.stderr, seat, "stderr")
            status = await process.wait()
        if status:
            raise HostError(f"exit status {status}" if status > 0 else f"ended by signal {-status}")


async def _feed(process: Process, brief: str) -> None:
    with contextlib.suppress(anyio.BrokenResourceError):
        async with process.stdin:
            await process.stdin.send(brief.encode())


async def _relay(stream: ByteReceiveStream, seat: Seat, name: str) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    try:
        async for chunk in stream:
            seat.report(decoder.decode(chunk), name)
            await anyio.sleep(GATHER_SECONDS if len(chunk) < 32768 else GATHER_SECONDS / 10)
    finally:
        # What the program printed just before it was stopped.
        last = b""
        with anyio.move_on_after(GATHER_SECONDS, shield=True), contextlib.suppress(anyio.EndOfStream):
            last = await stream.receive()
        seat.report(decoder.decode(last, final=True), name)
