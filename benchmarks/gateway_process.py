"""Runs a seat's gateway in a process of its own, with a real bundle on disk, and calls it."""

import contextlib
import http.client
import multiprocessing
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import aiohttp
import anyio
import uvicorn
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from benchmarks.bundles import duel_manifest
from benchmarks.simulation import World
from tiltyard.core.events import Ended
from tiltyard.core.models import Api, Prices, Provider
from tiltyard.core.play import Allowance
from tiltyard.engine import http_server
from tiltyard.engine.event_log import EventLog
from tiltyard.gateway.access import resolve
from tiltyard.gateway.app import Gateway
from tiltyard.gateway.calls import CallLog
from tiltyard.store.writer import BundleWriter

# Keeps a client under the seat's rate limits, which would otherwise be what is measured.
REST = 0.02


def serve_gateway(api: Api, port: int, out: Path, pipe: Connection) -> None:
    base_url = f"http://127.0.0.1:{port}" + ("/v1" if api in ("responses", "chat") else "")
    provider = Provider(api=api, base_url=base_url, key_env="KEY")
    prices = {"m": Prices(input=1, output=5, max_output=4096)}
    upstream = resolve("m", provider, {"KEY": secrets.token_hex()}, budget_usd=10**6, overrides=prices)
    manifest = duel_manifest(0, World(seed=0).play_at_random(1)[0])

    async def serve() -> None:
        log = EventLog(writer := BundleWriter(out, manifest), lambda _: None)
        gateway = Gateway("north", "token", upstream, Allowance(10**6), CallLog(log, log.record, writer.put))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with anyio.create_task_group() as group:
                await group.start(gateway.run)
                group.start_soon(http_server.serve, listener, gateway)
                pipe.send(listener.getsockname()[1])
                await anyio.wait_readable(pipe.fileno())
                group.cancel_scope.cancel()
        writer.seal(log.now(), Ended(status="complete"))

    anyio.run(serve)


def serve_bare_relay(port: int, pipe: Connection) -> None:
    """The gateway's two HTTP libraries joined end to end with none of Tiltyard's code, which is the floor under it."""

    async def serve() -> None:
        async def relay(scope: Scope, receive: Receive, send: Send) -> None:
            url = f"http://127.0.0.1:{port}{scope['path']}?{scope['query_string'].decode()}"
            async with session.post(url, data=await Request(scope, receive).body()) as response:
                await send({"type": "http.response.start", "status": response.status})
                async for chunk in response.content.iter_any():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})

        server = uvicorn.Server(
            uvicorn.Config(relay, http="h11", lifespan="off", log_config=None, timeout_keep_alive=600)
        )
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            async with aiohttp.ClientSession() as session, anyio.create_task_group() as group:
                group.start_soon(server.serve, [listener])
                pipe.send(listener.getsockname()[1])
                await anyio.wait_readable(pipe.fileno())
                server.should_exit = True

    anyio.run(serve)


@dataclass(frozen=True)
class Server:
    line: http.client.HTTPConnection
    process: int | None

    def cpu_ms(self) -> float:
        """In all its threads, the kernel's time included. It first lets the server finish with the last call."""
        time.sleep(10 * REST)
        threads = Path(f"/proc/{self.process}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def call(self, path: str, body: bytes) -> tuple[bytes, list[float]]:
        """The response, and the milliseconds at which each piece of it arrived and at which it ended."""
        time.sleep(REST)
        began, pieces, arrivals = time.perf_counter(), [], []
        self.line.request("POST", path, body, {"x-api-key": "token"})
        response = self.line.getresponse()
        if response.status != 200:
            raise RuntimeError(response.read())
        while piece := response.read1():
            pieces.append(piece)
            arrivals.append(1000 * (time.perf_counter() - began))
        response.close()
        return b"".join(pieces), [*arrivals, 1000 * (time.perf_counter() - began)]


@contextlib.contextmanager
def started(serve: Callable[[Connection], None]) -> Iterator[Server]:
    """`serve` sends its port, and ends when it is sent anything."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", ours.recv())) as line:
        yield Server(line, process.pid)
    ours.send("stop")
    process.join()
