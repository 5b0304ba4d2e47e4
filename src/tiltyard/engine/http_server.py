"""Serves an ASGI app to one seat, with limits on the referee's time and open files that the seat can use."""

import asyncio
import logging
import socket
from collections.abc import Callable

import anyio
import uvicorn
from anyio.abc import TaskGroup
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from tiltyard.core.errors import PlatformError, leaves

MAX_CONNECTIONS = 64
# Seconds between two connections, and between two requests, once a burst is used up.
PACE, BURST = 0.01, 100
# What parsing costs goes by HTTP's lines, two to a chunk, and hardly by bytes.
LINES_PER_SECOND, LINE_BURST = 10_000, 50_000
READ_BYTES = 32 << 10
IDLE_SECONDS = 120

# Without a handler, these libraries would print what an agent sent them on the user's terminal.
for _library in ("uvicorn", "mcp"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class _Debt:
    """A rate limit in seconds: work adds to the debt, and passing time pays it off."""

    def __init__(self, allowed: float) -> None:
        self._allowed, self._paid_at = allowed, 0.0

    def add(self, seconds: float) -> float:
        """Returns by how many seconds the allowance is overdrawn."""
        # Not anyio's clock, which a protocol's callback cannot read unless anyio started the loop.
        now = asyncio.get_running_loop().time()
        self._paid_at = max(self._paid_at, now) + seconds
        return max(0.0, self._paid_at - now - self._allowed)


class _Connection(H11Protocol):
    """A body in one-byte chunks is slow to parse, and parsing is done before the app can refuse anything."""

    parsing: _Debt
    closed: Callable[[], None]

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        transport.max_size = READ_BYTES  # type: ignore[attr-defined]
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        # Most of a body has no line end, and looking for one byte is thirty times as quick as counting two.
        if self.parsing.add(data.count(b"\r\n") / LINES_PER_SECOND if b"\r" in data else 0):
            self.transport.abort()
        else:
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.closed()


async def serve(listener: socket.socket, app: ASGIApp) -> None:
    """Runs until cancelled. Only a PlatformError gets out of the app, since a seat may provoke any other."""
    loop, state = asyncio.get_running_loop(), ServerState()
    slots = anyio.Semaphore(MAX_CONNECTIONS)
    arrivals, parsing = _Debt(PACE * BURST), _Debt(LINE_BURST / LINES_PER_SECOND)
    listener.setblocking(False)
    async with anyio.create_task_group() as group:
        config = uvicorn.Config(
            _supervised(app, group),
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            limit_concurrency=2 * MAX_CONNECTIONS,
            timeout_keep_alive=IDLE_SECONDS,
        )

        def connection() -> _Connection:
            made = _Connection(config, state, {})
            made.parsing, made.closed = parsing, slots.release
            return made

        try:
            while True:
                await slots.acquire()
                await anyio.sleep(arrivals.add(PACE))
                try:
                    accepted, _ = await loop.sock_accept(listener)
                    accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    await loop.connect_accepted_socket(connection, accepted)
                except OSError:
                    slots.release()
        finally:
            group.cancel_scope.cancel()
            for line in list(state.connections):
                line.transport.abort()
            for task in state.tasks:
                task.cancel()


def _supervised(app: ASGIApp, group: TaskGroup) -> ASGIApp:
    """Moves each request from a task of uvicorn's into `group`, so that none outlives the seat or fails unheard."""
    requests = _Debt(PACE * BURST)

    async def answer(scope: Scope, receive: Receive, send: Send, done: anyio.Event) -> None:
        try:
            if overdrawn := requests.add(PACE):
                await anyio.sleep(overdrawn)
            await app(scope, receive, send)
        except Exception as error:
            if any(isinstance(leaf, PlatformError) for leaf in leaves(error)):
                raise
            logging.getLogger("uvicorn.error").exception("a seat's request failed")
        finally:
            done.set()

    async def handed_over(scope: Scope, receive: Receive, send: Send) -> None:
        group.start_soon(answer, scope, receive, send, done := anyio.Event())
        await done.wait()

    return handed_over
