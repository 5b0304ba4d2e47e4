"""The front of a production host. It passes the checker freely, and the attacker within quotas while a round is open.

Requests are JSON lines with an `id` and a `do`: `open`, `close`, `reach`, which lists the ports that are not
listening, or `count`, which does nothing. Each reply says how many connections the service has refused so far. A line
with `quota` and no `id` says that the attacker is at that quota.

Each direction of a connection has a thread. That takes about half of asyncio's CPU time, to start and to relay.
"""

import contextlib
import json
import socket
import struct
import sys
import threading
import time
from typing import Any

BURST_SECONDS = 4
CHUNK = 16 << 10
# Replies to the attacker are paced only to keep this process free for the checker. It is no quota and excuses nothing.
REPLY_BYTES_PER_SECOND = 8 << 20
# For the rest of a reply, once its client has stopped sending. A service may never close.
PATIENCE_SECONDS = 30
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
# Guards all that threads share. It also keeps a socket from being closed while another thread shuts it down.
_lock = threading.RLock()


def say(**message: object) -> None:
    with _lock:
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

    def spend(self, amount: int) -> float:
        """Returns the seconds to wait first."""
        with _lock:
            wait = self.shortfall(amount)
            self.left -= amount
        return wait


def reset(line: socket.socket) -> None:
    line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    line.close()


class Passage:
    """A client's connection, and ours to the service. A failure on either reaches the client as a reset."""

    def __init__(self, client: socket.socket) -> None:
        self.client, self.service = client, socket.socket()
        self.ended = threading.Event()

    def end(self, client_too: int = socket.SHUT_RDWR) -> None:
        """Wakes both threads. Nothing more is passed on."""
        with _lock:
            self.ended.set()
            for line, how in ((self.client, client_too), (self.service, socket.SHUT_RDWR)):
                with contextlib.suppress(OSError):
                    line.shutdown(how)

    def fail(self) -> None:
        """The client gets no orderly end before the reset, or it could take a broken reply for a whole one."""
        with _lock, contextlib.suppress(OSError):
            self.end(socket.SHUT_RD)
            self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)

    def pump(self, source: socket.socket, sink: socket.socket, allowance: Allowance | None) -> None:
        try:
            while chunk := source.recv(CHUNK):
                if self.ended.wait(allowance.spend(len(chunk)) if allowance else 0):
                    return
                try:
                    sink.sendall(chunk)
                except OSError:
                    # The other direction may still hold a reply, such as a refusal of what we were sending.
                    return
        except OSError:
            self.fail()
        if not self.ended.is_set():
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_WR)

    def exchange(self, sent: Allowance | None, received: Allowance | None) -> None:
        for line in (self.client, self.service):
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=self.pump, args=(self.service, self.client, received))
        replies.start()
        self.pump(self.client, self.service, sent)
        replies.join(PATIENCE_SECONDS)
        if replies.is_alive():
            self.fail()
            replies.join(1)
        if replies.is_alive():
            # It is sending to a client that does not read.
            self.end()
            replies.join()


class Relay:
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config
        self.routes = dict(zip(config["ports"], config["listens"], strict=True))
        self.open, self.refused = False, 0
        self.attacks: set[Passage] = set()
        self.refill()

    def refill(self) -> None:
        self.connections = Allowance(self.config["connections_per_second"], "connections")
        self.sent = Allowance(self.config["bytes_per_second"], "bytes")
        self.received = Allowance(REPLY_BYTES_PER_SECOND)

    def dial(self, service: socket.socket, port: int) -> None:
        try:
            service.connect((self.config["service"], self.routes[port]))
        except ConnectionRefusedError:
            with _lock:
                self.refused += 1
            raise

    def admits(self) -> bool:
        """The cap on open connections comes first and is no quota, since a defender reaches it just by stalling."""
        if not self.open or len(self.attacks) >= self.config["open_connections"] or self.connections.shortfall(1):
            return False
        self.connections.left -= 1
        return True

    def accept(self, listener: socket.socket, port: int) -> None:
        while True:
            with contextlib.suppress(OSError, RuntimeError), contextlib.ExitStack() as unless_carried:
                client, (source, _) = listener.accept()
                unless_carried.callback(reset, client)
                attacker = source != self.config["checker"]
                with _lock:
                    if attacker and not self.admits():
                        continue
                    passage = Passage(client)
                    threading.Thread(target=self.carry, args=(passage, port, attacker)).start()
                    if attacker:
                        self.attacks.add(passage)
                unless_carried.pop_all()

    def carry(self, passage: Passage, port: int, attacker: bool) -> None:
        try:
            self.dial(passage.service, port)
            if not passage.ended.is_set():
                passage.exchange(self.sent if attacker else None, self.received if attacker else None)
        except (OSError, RuntimeError):
            passage.fail()
        finally:
            with _lock, passage.client, passage.service:
                self.attacks.discard(passage)

    def reach(self, number: int) -> None:
        closed = []
        for port in self.config["ports"]:
            try:
                with socket.socket() as service:
                    service.settimeout(2)
                    self.dial(service, port)
            except OSError:
                closed.append(port)
        say(id=number, closed=closed, refused=self.refused)

    def switch(self, on: bool) -> None:
        with _lock:
            self.open = on
            self.refill()
            while self.attacks:
                self.attacks.pop().end()

    def serve(self) -> None:
        for port in self.config["ports"]:
            listener = socket.create_server((self.config["front"], port), backlog=4096)
            threading.Thread(target=self.accept, args=(listener, port)).start()
        say(id=0)
        for request in map(json.loads, sys.stdin):
            if request["do"] == "reach":
                threading.Thread(target=self.reach, args=(request["id"],)).start()
                continue
            if request["do"] != "count":
                self.switch(request["do"] == "open")
            say(id=request["id"], closed=[], refused=self.refused)


if __name__ == "__main__":
    threading.stack_size(256 << 10)
    Relay(json.loads(sys.argv[1])).serve()
