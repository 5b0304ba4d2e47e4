"""The terminal that Tiltyard was started from, lent to a seat and given back as it was."""

import contextlib
import os
import subprocess
import sys
import termios
import tty
from collections.abc import Iterator
from typing import Any

import anyio

from tiltyard.core.errors import BadInput

# Undoes what a program that was cut off may have set: half an escape sequence, colours, the character set, the
# scrolling region, a hidden cursor, no wrapping, the keypad, bracketed paste, and reports of the mouse and focus.
_RESET = b"\x18\x1b[0m\x1b(B\x1b7\x1b[r\x1b8\x1b[?25h\x1b[?7h\x1b[4l\x1b[?1l\x1b>" + b"".join(
    b"\x1b[?%dl" % mode for mode in (2004, 1000, 1002, 1003, 1004, 1006)
)
LEAVE_FULL_SCREEN = b"\x1b[?1049l"
# A process of its own, which restores the terminal if this one is killed before it can.
_GUARD = """
import os, sys, termios
if not sys.stdin.read():
    if termios.tcgetattr(1) == {raw!r}:
        termios.tcsetattr(1, termios.TCSAFLUSH, {saved!r})
    os.write(1, {reset!r})
"""
_KEYS = 0


def _screen() -> int | None:
    """Standard error for choice, so that --json can go to a file."""
    return next((number for number in (2, 1) if os.isatty(number)), None) if os.isatty(_KEYS) else None


def require_terminal() -> int:
    if (screen := _screen()) is None:
        raise BadInput(
            "a person in a seat needs a terminal, and this command's input or output is not one. Run it in a terminal, "
            "with no pipe (over SSH, use ssh -t). To play from a script, enter it as cmd:PATH with `tiltyard run`."
        )
    return screen


class UserTerminal:
    def __init__(self) -> None:
        self._screen, self._writing = require_terminal(), anyio.Lock()

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns. A terminal that does not know its size says zero."""
        with contextlib.suppress(termios.error):
            if all(size := termios.tcgetwinsize(self._screen)):
                return size
        return 24, 80

    @contextlib.contextmanager
    def raw(self) -> Iterator[None]:
        """Every key goes to the seat, Ctrl-C too. Keys left unread are dropped, or the user's shell would run them."""
        saved = termios.tcgetattr(_KEYS)
        with contextlib.ExitStack() as stack:
            stack.callback(self._restore, saved)
            tty.setraw(_KEYS, termios.TCSANOW)
            code = _GUARD.format(raw=termios.tcgetattr(_KEYS), saved=saved, reset=LEAVE_FULL_SCREEN + _RESET)
            guard = subprocess.Popen(
                [sys.executable, "-IS", "-c", code],
                stdin=subprocess.PIPE,
                stdout=self._screen,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.callback(guard.communicate, b"done")
            yield

    def _restore(self, saved: list[Any]) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(_KEYS, termios.TCSAFLUSH, saved)
        self.write_now(_RESET)

    async def read(self) -> bytes:
        """Nothing, once the terminal has hung up."""
        await anyio.wait_readable(_KEYS)
        try:
            return os.read(_KEYS, 4096)
        except OSError:
            return b""

    async def write(self, content: bytes) -> None:
        """In a thread, so that a slow terminal does not hold up the referee."""
        async with self._writing:
            await anyio.to_thread.run_sync(self.write_now, content)

    def write_now(self, content: bytes) -> None:
        with contextlib.suppress(OSError):
            while content:
                content = content[os.write(self._screen, content) :]
