"""`cmd:` entrants: a user's own program, run once in the seat's host."""

import codecs
import contextlib
import json
from collections.abc import Mapping
from functools import partial

import anyio

from tiltyard.agents.streams import ending, feed, relay
from tiltyard.core.agent import Seat
from tiltyard.core.errors import BadInput, HostError
from tiltyard.core.task import File, Tree

FOLDER = "/opt/entrant"


def runnable(file: File, shown_as: str) -> File:
    """The program as Linux can start it, whichever editor saved it."""
    content = file.content.removeprefix(codecs.BOM_UTF8)
    if not content.startswith((b"#!", b"\x7fELF")):
        raise BadInput(f"{shown_as}:1: not a Linux program. Start a script with a line such as #!/bin/sh")
    if content.startswith(b"#!") and content.partition(b"\n")[0].endswith(b"\r"):
        content = content.replace(b"\r\n", b"\n")
    return File(content, executable=True)


class CommandAgent:
    def __init__(self, files: Tree, program: str, options: Mapping[str, object]) -> None:
        self._files, self._program, self._options = files, program, options

    async def setup(self, seat: Seat) -> None:
        for path, file in self._files.items():
            await seat.host.write(f"{FOLDER}/{path}", file.content, mode=0o755 if file.executable else 0o644)

    async def run(self, seat: Seat) -> None:
        env = {**seat.environment, "ARENA_OPTIONS": json.dumps(self._options)}
        process = await seat.host.spawn([f"{FOLDER}/{self._program}"], cwd=seat.workdir, env=env)
        async with contextlib.aclosing(process), anyio.create_task_group() as group:
            group.start_soon(feed, process, seat.brief)
            group.start_soon(relay, process.stdout, seat.report)
            group.start_soon(relay, process.stderr, partial(seat.report, stream="stderr"))
            status = await process.wait()
        if status:
            raise HostError(ending(status))
