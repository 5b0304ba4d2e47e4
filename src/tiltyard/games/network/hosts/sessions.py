"""A shell that is kept open across commands. Entering a host or logging in costs far more CPU than a command does."""

import contextlib
import secrets

import anyio
from anyio.abc import ByteStream

from tiltyard.core.deployer import OUTPUT_LIMIT
from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text
from tiltyard.games.network.facts import TIMED_OUT
from tiltyard.games.network.hosts.hops import Arrival, Hop, arriving, unpack


class SessionLost(HostError):
    """Its message is the last that the session printed."""


class ShellSession:
    """A chain of logins that takes one command at a time. When any link ends, the whole chain does."""

    def __init__(self, stream: ByteStream, timeout: float) -> None:
        """`timeout` is for each login or command, so that a long chain is no likelier to fail on a busy machine."""
        self._stream, self._timeout, self._sql = stream, timeout, False
        self.arrivals: list[Arrival] = []
        self._marks, self._answer = "", b""

    async def begin(self) -> None:
        await self._arrive()

    async def enter(self, hop: Hop) -> None:
        """The shell says when it has read the command, so that all further input goes to the next host."""
        token = secrets.token_hex(8)
        await self._exchange(f"{{ echo {token}\n{hop.command()}\nexit; }}\n", token)
        self._sql = hop.gives == "sql"
        await self._arrive()

    async def _arrive(self) -> None:
        if not self._sql:
            await self._send("exec 2>&1\n")
        self._marks += await self.run(arriving(len(self.arrivals), sql=self._sql))
        arrivals = unpack(self._marks)[0]
        if len(arrivals) != len(self.arrivals) + 1:
            raise SessionLost("the login gave a wrong answer")
        self.arrivals = arrivals

    async def run(self, script: str) -> str:
        token = secrets.token_hex(8)
        text = f"{script}\n\\echo {token}\n" if self._sql else f"{{\n{script}\n}} </dev/null; echo; echo {token}\n"
        return await self._exchange(text, token)

    async def _send(self, text: str) -> None:
        # If the far end has gone, reading finds out why.
        with contextlib.suppress(anyio.BrokenResourceError):
            await self._stream.send(text.encode())

    async def _exchange(self, text: str, token: str) -> str:
        self._answer, end = b"", f"{token}\n".encode()
        with (
            anyio.move_on_after(self._timeout) as limit,
            contextlib.suppress(anyio.EndOfStream, anyio.BrokenResourceError),
        ):
            await self._send(text)
            while len(self._answer) < OUTPUT_LIMIT:
                self._answer += await self._stream.receive()
                if end in self._answer:
                    return as_text(self._answer.partition(end)[0])
        if limit.cancelled_caught:
            raise SessionLost(TIMED_OUT)
        raise SessionLost(" ".join(self.printed[-200:].split()) or "the session was closed")

    @property
    def printed(self) -> str:
        """What the latest command has printed so far."""
        return as_text(self._answer)
