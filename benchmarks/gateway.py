"""The delay that the model gateway adds, against the scripted server, with a real bundle on disk.

The server, the gateway and the client are three processes on loopback. Each call is made directly, through a bare relay
and through the gateway in turn, on kept-alive connections after a rest of 20 ms, and timed to its last byte. The bare
relay is the gateway's HTTP server and client (uvicorn and aiohttp) with none of Tiltyard's code. The figures are
medians of `SIZE` calls (60), with the tenth percentile in brackets, which a busy machine changes less. CPU time is the
mean for a call, and includes storing it after the reply has gone. The large request has 101 messages. A paced stream
(an event every 20 ms) shows whether anything is held back.
"""

import functools
import json
import secrets
import statistics
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks.costs import two_sizes
from benchmarks.gateway_process import Server, serve_bare_relay, serve_gateway, started
from tiltyard.core.models import WIRE_APIS, Api
from tiltyard.gateway.bodies import Json
from tiltyard.gateway.scripted import Prompt, ScriptedServer, Turn


def _answer(prompt: Prompt) -> Turn:
    return Turn(text=secrets.token_hex(200), pace=0.02 if prompt.texts("user")[-1] == "paced" else 0)


def _provider(pipe: Connection) -> None:
    with ScriptedServer(_answer) as server:
        pipe.send(int(server.url.rpartition(":")[2]))
        pipe.recv()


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


def _typical(times: Sequence[float]) -> tuple[float, float]:
    return statistics.median(times), sorted(times)[len(times) // 10]


def _latency(api: Api, direct: Server, bare: Server, gated: Server, calls: int) -> None:
    for label, count, stream in (("1 KB", 1, False), ("100 KB, stream", 101, True)):
        path, body = _request(api, [secrets.token_hex(470) for _ in range(count)], stream=stream)
        for server in (bare, gated):
            server.call(path, body)
        before = [server.cpu_ms() for server in (bare, gated)]
        rounds = [[server.call(path, body)[1][-1] for server in (direct, bare, gated)] for _ in range(calls)]
        plain, *relayed = map(_typical, zip(*rounds, strict=True))
        print(f"{api:10} {label:15} direct {plain[0]:4.1f} ({plain[1]:4.1f}) ms", end="")
        for name, server, times, cpu in zip(("bare relay", "gateway"), (bare, gated), relayed, before, strict=True):
            added = f"{times[0] - plain[0]:4.1f} ({times[1] - plain[1]:4.1f}) ms"
            print(f"   {name} adds {added}, CPU {(server.cpu_ms() - cpu) / calls:4.1f}", end="")
        print(flush=True)
    for name, server in (("direct", direct), ("gateway", gated)):
        _, arrivals = server.call(*_request(api, ["paced"], stream=True))
        spread = f"first at {arrivals[0]:.1f} ms, last at {arrivals[-1]:.0f} ms"
        print(f"{api:10} paced, {name:8} {len(arrivals) - 1} pieces, {spread}")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        started(_provider) as direct,
        started(functools.partial(serve_bare_relay, direct.line.port)) as bare,
    ):
        for api in WIRE_APIS:
            with started(functools.partial(serve_gateway, api, direct.line.port, Path(folder))) as gated:
                _latency(api, direct, bare, gated, two_sizes(60)[1])
