"""The model gateway, against the scripted server, with a real bundle on disk.

The server, the gateway and the client are three processes on loopback. Each call is made directly and through the
gateway in turn, on kept-alive connections, and timed to its last byte. A paced stream (an event every 20 ms) shows
whether anything is held back. Then one conversation runs for 500 turns of 1 KB each, with the cache marker moved at
every turn, as harnesses do. Its bundle is read back, verified, and its last request rebuilt.
"""

import contextlib
import functools
import http.client
import json
import multiprocessing
import secrets
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import anyio

from tiltyard.core.deployer import Isolation
from tiltyard.core.episode import Manifest, TaskPin
from tiltyard.core.events import Ended
from tiltyard.core.models import MODEL_FACTS, Api, ModelReplied, Prices, Provider, transcript
from tiltyard.core.play import Allowance
from tiltyard.core.values import sha256
from tiltyard.engine import http_server
from tiltyard.engine.event_log import EventLog
from tiltyard.gateway.access import resolve
from tiltyard.gateway.app import Gateway
from tiltyard.gateway.bodies import Json
from tiltyard.gateway.calls import CallLog
from tiltyard.gateway.scripted import Prompt, ScriptedServer, Turn
from tiltyard.store.reader import check_blobs, read_bundle
from tiltyard.store.writer import BundleWriter

CALLS, TURNS = 100, 500
# Keeps a client under the seat's rate limit, which would otherwise be what is measured.
REST = 0.02
APIS: tuple[Api, ...] = ("responses", "chat", "messages", "gemini")


def _answer(prompt: Prompt) -> Turn:
    return Turn(text=secrets.token_hex(200), pace=0.02 if prompt.texts("user")[-1] == "paced" else 0)


def _provider(pipe: Connection) -> None:
    with ScriptedServer(_answer) as server:
        pipe.send(int(server.url.rpartition(":")[2]))
        pipe.recv()


def _gateway(api: Api, port: int, out: Path, pipe: Connection) -> None:
    base_url = f"http://127.0.0.1:{port}" + ("/v1" if api in ("responses", "chat") else "")
    provider = Provider(api=api, base_url=base_url, key_env="KEY")
    prices = {"m": Prices(input=1, output=5)}
    upstream = resolve("m", provider, {"KEY": secrets.token_hex()}, budget_usd=1000, overrides=prices)
    manifest = Manifest(
        tiltyard="",
        created="",
        game="none",
        rules_version=1,
        rules={},
        task=TaskPin(name="gateway", digest=sha256(b""), mechanisms=()),
        seats=(),
        seed=0,
        images={},
        sandbox=Isolation(backend="none", level="none", limits="none"),
    )

    async def serve() -> None:
        journal = EventLog(writer := BundleWriter(out, manifest), lambda _: None)
        gateway = Gateway("seat", "token", upstream, Allowance(1000), CallLog(journal, journal.record, writer.put))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with anyio.create_task_group() as group:
                await group.start(gateway.run)
                group.start_soon(http_server.serve, listener, gateway)
                pipe.send(listener.getsockname()[1])
                await anyio.wait_readable(pipe.fileno())
                group.cancel_scope.cancel()
        writer.seal(journal.now(), Ended(status="complete"))

    anyio.run(serve)


@contextlib.contextmanager
def _started(serve: Callable[[Connection], None]) -> Iterator[http.client.HTTPConnection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", ours.recv())) as line:
        yield line
    ours.send("stop")
    process.join()


def _request(api: Api, texts: list[str], *, stream: bool) -> tuple[str, bytes]:
    roles = ("user", "model" if api == "gemini" else "assistant")
    if api == "gemini":
        contents = [{"role": roles[n % 2], "parts": [{"text": text}]} for n, text in enumerate(texts)]
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return f"/v1beta/models/m:{method}", json.dumps({"contents": contents}).encode()
    kind = "input_text" if api == "responses" else "text"
    said: list[Any] = [{"role": roles[n % 2], "content": [{"type": kind, "text": t}]} for n, t in enumerate(texts)]
    body: Json = {"model": "m", "stream": stream, "input" if api == "responses" else "messages": said}
    if api == "messages":
        said[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
        body["max_tokens"] = 1000
    return "/v1/chat/completions" if api == "chat" else f"/v1/{api}", json.dumps(body).encode()


def _call(line: http.client.HTTPConnection, path: str, body: bytes) -> list[float]:
    """The milliseconds at which each piece of the response arrived, and at which it ended."""
    time.sleep(REST)
    began, arrivals = time.perf_counter(), []
    line.request("POST", path, body, {"x-api-key": "token"})
    response = line.getresponse()
    if response.status != 200:
        raise RuntimeError(response.read())
    while response.read1():
        arrivals.append(1000 * (time.perf_counter() - began))
    response.close()
    return [*arrivals, 1000 * (time.perf_counter() - began)]


def _latency(api: Api, direct: http.client.HTTPConnection, gated: http.client.HTTPConnection) -> None:
    for label, count, stream in (("1 KB", 1, False), ("100 KB, stream", 101, True)):
        path, body = _request(api, [secrets.token_hex(470) for _ in range(count)], stream=stream)
        pairs = [(_call(direct, path, body)[-1], _call(gated, path, body)[-1]) for _ in range(CALLS)]
        plain, through = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(
            f"{api:10} {label:15} direct {plain:5.1f} ms   gateway {through:5.1f} ms   added {through - plain:4.1f} ms"
        )
    for name, line in (("direct", direct), ("gateway", gated)):
        arrivals = _call(line, *_request(api, ["paced"], stream=True))
        spread = f"first at {arrivals[0]:.1f} ms, last at {arrivals[-1]:.0f} ms"
        print(f"{api:10} paced, {name:8} {len(arrivals) - 1} pieces, {spread}")


def _conversation(port: int, out: Path) -> None:
    texts, sent, body = [secrets.token_hex(300)], 0, b""
    with _started(functools.partial(_gateway, "messages", port, out)) as gated:
        for turn in range(1, TURNS + 1):
            path, body = _request("messages", texts, stream=True)
            _call(gated, path, body)
            sent += len(body)
            texts += [secrets.token_hex(200), secrets.token_hex(300)]
            if turn % 100 == 0:
                time.sleep(0.5)
                size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
                print(
                    f"{turn} turns: sent {sent / 1e6:5.1f} MB, bundle {size / 1e6:.2f} MB, {size // turn} bytes a turn"
                )
    bundle = read_bundle(next(out.iterdir()), MODEL_FACTS)
    last = [event.fact for event in bundle.events if isinstance(event.fact, ModelReplied)][-1]
    began = time.perf_counter()
    rebuilt = transcript(last, lambda digest: (bundle.path / "blobs" / digest.removeprefix("sha256:")).read_bytes())
    took = 1000 * (time.perf_counter() - began)
    if rebuilt.request != body:
        raise RuntimeError("the last request was not rebuilt as it was sent")
    print(f"{check_blobs(bundle)} blobs verified; the last request rebuilt byte for byte in {took:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, _started(_provider) as direct:
        for api in APIS:
            with _started(functools.partial(_gateway, api, direct.port, Path(folder))) as gated:
                _latency(api, direct, gated)
        (out := Path(folder, "conversation")).mkdir()
        _conversation(direct.port, out)
