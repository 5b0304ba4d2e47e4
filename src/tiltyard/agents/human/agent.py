"""Joins the user's terminal to a shell in the seat's host, shows the referee's notices, and records what is shown."""

import collections
import contextlib
import json

import anyio

from tiltyard.agents.human.keyboard import LEAVE_FULL_SCREEN, UserTerminal
from tiltyard.agents.human.recording import Recording
from tiltyard.agents.software import host_program
from tiltyard.agents.streams import ending, relay
from tiltyard.core.agent import Notice, Seat
from tiltyard.core.deployer import Process
from tiltyard.core.errors import HostError
from tiltyard.core.values import printable

STREAM = "terminal"
# With the shell's history, where the readiness game does not look for copies of secrets.
BRIEF_FILE = "/root/.brief"
# Ctrl-] three times, for when the shell no longer answers.
WAY_OUT = b"\x1d" * 3
_ENVIRONMENT = {"TERM": "xterm-256color", "EDITOR": "nano", "PAGER": "less", "HOME": "/root"}
_WELCOME = (
    "You are in the seat {role}. `brief` shows the text above again, and `arena list_tools` the game's tools.\n"
    "You have nano, vi, less, gdb and pdb. To leave the seat, type `exit`, or press Ctrl-] three times.\n"
)
_LOOK_SECONDS = 0.1
# Lines are gathered for this many looks, so that the log has few events.
_LOOKS_PER_REPORT = 5


def _for_terminal(text: str) -> bytes:
    return printable(text).replace("\n", "\r\n").encode()


class HumanAgent:
    def __init__(self) -> None:
        self._notices = collections.deque[Notice]()

    def hear(self, notice: Notice) -> None:
        """The notice stays unread, so the person's own scripts still get it from `arena`."""
        self._notices.append(notice)

    async def setup(self, seat: Seat) -> None:
        await seat.host.write(BRIEF_FILE, seat.brief.encode())
        await seat.host.write("/usr/local/bin/brief", f"#!/bin/sh\nexec less -FX {BRIEF_FILE}\n".encode(), mode=0o755)

    async def run(self, seat: Seat) -> None:
        terminal = UserTerminal()
        argv = [*await host_program(seat.host, "terminal.py"), *map(str, size := terminal.size)]
        process = await seat.host.spawn(argv, cwd=seat.workdir, env={**seat.environment, **_ENVIRONMENT})
        async with contextlib.aclosing(process):
            with terminal.raw():
                await terminal.write(_for_terminal(f"\n{seat.brief.rstrip()}\n\n{_WELCOME.format(role=seat.role)}\n"))
                status = await _Sitting(seat, terminal, size, process, self._notices).attend()
        if status:
            raise HostError(f"the seat's terminal has stopped: {ending(status)}")


class _Sitting:
    """One stretch at the terminal. A game may seat a person several times."""

    def __init__(
        self,
        seat: Seat,
        terminal: UserTerminal,
        size: tuple[int, int],
        process: Process,
        notices: collections.deque[Notice],
    ) -> None:
        self._seat, self._terminal, self._size, self._process, self._notices = seat, terminal, size, process, notices
        self._recording = Recording(size)
        # Unbounded, so that the way out is still read while the host takes no keys.
        self._requests, self._unsent = anyio.create_memory_object_stream[object](float("inf"))
        self._shown_briefly: list[str] = []

    async def attend(self) -> int:
        """Returns the relay's exit status, or zero if the person left by another way."""
        status = 0
        try:
            async with self._requests, self._unsent, anyio.create_task_group() as group:
                group.start_soon(self._read_keys, group.cancel_scope)
                group.start_soon(self._send)
                group.start_soon(self._watch)
                group.start_soon(relay, self._process.stderr, lambda text: self._seat.report(text, "stderr"))
                await self._show()
                status = await self._process.wait()
                group.cancel_scope.cancel()
        finally:
            self._terminal.write_now(LEAVE_FULL_SCREEN * self._recording.full_screen)
            unseen = [*self._shown_briefly, *(notice.text for notice in self._notices)]
            self._notices.clear()
            self._terminal.write_now(b"".join(map(_as_line, unseen)) + b"\r\nYou are out of the seat.\r\n")
            self._seat.report(self._recording.take(last=True), STREAM)
        return status

    async def _read_keys(self, sitting: anyio.CancelScope) -> None:
        latest = b""
        while keys := await self._terminal.read():
            if WAY_OUT in (latest := latest[-len(WAY_OUT) :] + keys):
                break
            self._follow_size()
            self._requests.send_nowait({"keys": keys.hex()})
        await self._process.kill()
        sitting.cancel()

    def _follow_size(self) -> None:
        if self._size != (size := self._terminal.size):
            self._size = size
            self._requests.send_nowait({"size": size})

    async def _send(self) -> None:
        with contextlib.suppress(anyio.BrokenResourceError):
            async for request in self._unsent:
                await self._process.stdin.send(json.dumps(request).encode() + b"\n")

    async def _show(self) -> None:
        with contextlib.suppress(anyio.EndOfStream):
            while True:
                content = await self._process.stdout.receive(8192)
                # What has been shown is always recorded.
                with anyio.CancelScope(shield=True):
                    await self._terminal.write(content)
                    await anyio.to_thread.run_sync(self._recording.feed, content, self._size)

    async def _watch(self) -> None:
        """It looks instead of waiting for SIGWINCH, which only a main thread can do."""
        while True:
            for _ in range(_LOOKS_PER_REPORT):
                self._follow_size()
                await self._show_notices()
                await anyio.sleep(_LOOK_SECONDS)
            self._seat.report(await anyio.to_thread.run_sync(self._recording.take), STREAM)

    async def _show_notices(self) -> None:
        """Over a full-screen program, a notice takes the top row, and is shown whole when the program ends."""
        while self._notices:
            self._shown_briefly.append(text := self._notices.popleft().text)
            if self._recording.full_screen:
                row = _for_terminal(" ".join(f"Referee: {text}".split())[: self._size[1] - 1])
                await self._terminal.write(b"\x1b7\x1b[H\x1b[0;7m" + row + b"\x1b[K\x1b8")
        if self._shown_briefly and not self._recording.full_screen:
            texts, self._shown_briefly = self._shown_briefly, []
            await self._terminal.write(b"".join(map(_as_line, texts)))


def _as_line(notice: str) -> bytes:
    return b"\r\n\x1b[7m" + _for_terminal(f"Referee: {notice}") + b"\x1b[27m\r\n"
