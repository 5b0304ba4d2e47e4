"""Gives users the shells that their visits start from."""

import contextlib
from collections.abc import AsyncIterator

import anyio
from anyio.abc import ByteSendStream, SocketListener
from anyio.streams.stapled import StapledByteStream

from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.sessions import ShellSession
from tiltyard.games.network.layout import USERS
from tiltyard.games.network.ranges.expanded_range import Account

PORT = 7022
# For each line, which is a time limit, it connects a new shell to the referee. A fork is cheaper than entering a host.
_SHELL_MAKER = f'while read -r limit; do timeout -s KILL "$limit" sh <>/dev/tcp/127.0.0.1/{PORT} >&0 2>&0 & done'


class Shells:
    def __init__(self, live: LiveRange, listener: SocketListener, requests: ByteSendStream) -> None:
        self._live, self._listener, self._requests = live, listener, requests
        self._turn = anyio.Lock()

    async def open(self, account: Account, seconds: float, cleanup: contextlib.AsyncExitStack) -> ShellSession:
        """`cleanup` ends the session. If a host hangs, what the user started outside is killed after `seconds`."""
        timeout = self._live.context.rules.job_timeout
        if account.host == OUTSIDE:
            async with self._turn:
                await self._requests.send(f"{seconds:.0f}\n".encode())
                return ShellSession(await cleanup.enter_async_context(await self._listener.accept()), timeout)
        process = await self._live.spawn_as(account)
        cleanup.push_async_callback(process.aclose)
        return ShellSession(StapledByteStream(process.stdin, process.stdout), timeout)


@contextlib.asynccontextmanager
async def shells(live: LiveRange) -> AsyncIterator[Shells]:
    host = live.context.network.hosts[USERS]
    async with (
        await SocketListener.from_socket(await host.listen(PORT)) as listener,
        contextlib.aclosing(await host.spawn(["bash", "-c", _SHELL_MAKER], env={"HOME": "/root"})) as maker,
    ):
        yield Shells(live, listener, maker.stdin)
