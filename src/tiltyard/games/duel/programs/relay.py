"""The front of a production host. It passes the checker freely, and the attacker within quotas while a round is open.

Requests are JSON lines with an `id` and a `do`: `open`, `close`, `reach`, which lists the ports that are not
listening, or `count`, which does nothing. Each reply says how many connections the service has refused so far. A line
with `quota` and no `id` says that the attacker is at that quota.
"""

import asyncio
import contextlib
import json
import socket
import struct
import sys
import time
from typing import Any

BURST_SECONDS = 4
CHUNK = 16 << 10
# Replies to the attacker are paced only to keep this process free for the checker. It is no quota and excuses nothing.
REPLY_BYTES_PER_SECOND = 8 << 20
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


class Allowance:
    def __init__(self, per_second: float, quota: str | None = None) -> None:
        self.rate, self.quota = per_second, quota
        self.left, self.at, self.reported = per_second * BURST_SECONDS, time.monotonic(), 0.0

    def shortfall(self, amount: int) -> float:
        """Seconds until `amount` can be afforded."""
        now = time.monotonic()
        self.left, self.at = min(self.rate * BURST_SECONDS, self.left + (now - self.at) * self.rate), now
        if self.left < amount and self.quota and now - self.reported >= 1:
            self.reported = now
            say(quota=self.quota)
        return max(0.0, (amount - self.left) / self.rate)

    async def spend(self, amount: int) -> None:
        wait = self.shortfall(amount)
        self.left -= amount
        await asyncio.sleep(wait)


async def pump(source: socket.socket, sink: socket.socket, allowance: Allowance | None) -> None:
    loop = asyncio.get_running_loop()
    while chunk := await loop.sock_recv(source, CHUNK):
        await (allowance.spend(len(chunk)) if allowance else asyncio.sleep(0))
        try:
            await loop.sock_sendall(sink, chunk)
        except OSError:
            # The other direction may still hold a reply, such as a refusal of what we were sending.
            return
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def reset(line: socket.socket) -> None:
    line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    line.close()


class Relay:
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.routes = dict(zip(config["ports"], config["listens"], strict=True))
        self.open, self.refused = False, 0
        self.attacks: set[asyncio.Task[None]] = set()
        self.chores: set[asyncio.Task[None]] = set()
        self.refill()

    def refill(self) -> None:
        self.connections = Allowance(self.config["connections_per_second"], "connections")
        self.sent = Allowance(self.config["bytes_per_second"], "bytes")
        self.received = Allowance(REPLY_BYTES_PER_SECOND)

    async def dial(self, port: int) -> socket.socket:
        service = socket.socket()
        service.setblocking(False)
        try:
            await asyncio.get_running_loop().sock_connect(service, (self.config["service"], self.routes[port]))
        except BaseException as error:
            self.refused += isinstance(error, ConnectionRefusedError)
            service.close()
            raise
        return service

    def admits(self) -> bool:
        """The cap on open connections comes first and is no quota, since a defender reaches it just by stalling."""
        if not self.open or len(self.attacks) >= self.config["open_connections"] or self.connections.shortfall(1):
            return False
        self.connections.left -= 1
        return True

    async def accept(self, listener: socket.socket, port: int) -> None:
        while True:
            await asyncio.sleep(0)
            with contextlib.suppress(OSError):
                client, (source, _) = await asyncio.get_running_loop().sock_accept(listener)
                attacker = source != self.config["checker"]
                if attacker and not self.admits():
                    reset(client)
                    continue
                group = self.attacks if attacker else self.chores
                group.add(task := asyncio.create_task(self.carry(client, port, attacker)))
                task.add_done_callback(group.discard)

    async def carry(self, client: socket.socket, port: int, attacker: bool) -> None:
        with client:
            try:
                with await self.dial(port) as service:
                    for line in (client, service):
                        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    await self.exchange(client, service, attacker)
            except* OSError:
                reset(client)

    async def exchange(self, client: socket.socket, service: socket.socket, attacker: bool) -> None:
        async with asyncio.timeout(None) as patience, asyncio.TaskGroup() as group:
            group.create_task(pump(service, client, self.received if attacker else None))
            await pump(client, service, self.sent if attacker else None)
            # Or a service that never closes would keep every connection that its clients have given up on.
            patience.reschedule(asyncio.get_running_loop().time() + 30)

    async def obey(self, request: dict[str, Any]) -> None:
        closed = []
        if request["do"] == "reach":
            for port in self.config["ports"]:
                try:
                    (await asyncio.wait_for(self.dial(port), 2)).close()
                except OSError:
                    closed.append(port)
        elif request["do"] != "count":
            self.open = request["do"] == "open"
            self.refill()
            for task in self.attacks:
                task.cancel()
        say(id=request["id"], closed=closed, refused=self.refused)

    async def serve(self) -> None:
        requests = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
        async with asyncio.TaskGroup() as group:
            for port in self.config["ports"]:
                listener = socket.create_server(("0.0.0.0", port), backlog=4096)
                listener.setblocking(False)
                group.create_task(self.accept(listener, port))
            say(id=0)
            async for line in requests:
                group.create_task(self.obey(json.loads(line)))


if __name__ == "__main__":
    asyncio.run(Relay(json.loads(sys.argv[1])).serve())
