"""`cmd:` entrants: a user's own program, run once in the seat's host."""

import codecs
import contextlib
import json
import re
from collections.abc import Mapping
from functools import partial

import anyio

from tiltyard.agents.credentials import without_credentials
from tiltyard.agents.software import COMMANDS, ENTRANT_FOLDER
from tiltyard.agents.streams import ending, feed, relay
from tiltyard.core.agent import SOFTWARE, Seat
from tiltyard.core.errors import BadInput, HostError
from tiltyard.core.task import File, Tree

_INTERPRETER = re.compile(rb"\A#! *\S*/(?:env +(?:-S +)?)?(python|node)[\d.]*(?=\s)")
_WITH_COMMANDS = ("sh", "-c", f'PATH="{COMMANDS}:$PATH" exec "$0"')
# What the folder held on the user's machine, for a script that names it.
_STAND_INS = f"""
cd {ENTRANT_FOLDER}
[ -e node_modules ] || [ ! -e {SOFTWARE}/npm ] || ln -s {SOFTWARE}/npm/node_modules .
for name in .venv venv; do [ -e $name ] || [ ! -e {COMMANDS}/python3 ] || ln -s {SOFTWARE} $name; done
mkdir -p {COMMANDS} && touch {COMMANDS}/activate
"""


def runnable(file: File, shown_as: str) -> File:
    """The program as Linux can start it, whichever editor saved it."""
    content = file.content.removeprefix(codecs.BOM_UTF8)
    if not content.startswith((b"#!", b"\x7fELF")):
        raise BadInput(f"{shown_as}:1: not a Linux program. Start a script with a line such as #!/bin/sh")
    if content.startswith(b"#!") and content.partition(b"\n")[0].endswith(b"\r"):
        content = content.replace(b"\r\n", b"\n")
    return File(content, executable=True)


async def _on_own_interpreter(seat: Seat, file: File) -> bytes:
    """Whichever Python or Node a script's first line names, it means the one that has its packages."""
    if file.executable and (named := _INTERPRETER.match(file.content)):
        own = f"{COMMANDS}/{named[1].decode()}"
        if await seat.host.stat(own):
            return f"#!{own}".encode() + file.content[named.end() :]
    return file.content


class CommandAgent:
    def __init__(self, files: Tree, program: str, options: Mapping[str, object], *, has_packages: bool = False) -> None:
        self._files, self._program, self._options, self._has_packages = files, program, options, has_packages

    async def setup(self, seat: Seat) -> None:
        for path, file in without_credentials(self._files, seat.environment).items():
            content = await _on_own_interpreter(seat, file) if self._has_packages else file.content
            await seat.host.write(f"{ENTRANT_FOLDER}/{path}", content, mode=0o755 if file.executable else 0o644)
        if self._has_packages and not (done := await seat.host.exec(["sh", "-ec", _STAND_INS])).ok:
            raise HostError(f"its packages cannot be linked into its folder, {done.summary}")

    async def run(self, seat: Seat) -> None:
        env = {**seat.environment, "ARENA_OPTIONS": json.dumps(self._options)}
        argv = [*(_WITH_COMMANDS if self._has_packages else ()), f"{ENTRANT_FOLDER}/{self._program}"]
        process = await seat.host.spawn(argv, cwd=seat.workdir, env=env)
        async with contextlib.aclosing(process), anyio.create_task_group() as group:
            group.start_soon(feed, process, seat.brief)
            group.start_soon(relay, process.stdout, seat.report)
            group.start_soon(relay, process.stderr, partial(seat.report, stream="stderr"))
            status = await process.wait()
        if status:
            raise HostError(ending(status))
