"""One long streamed chat through the gateway: the referee's CPU time for a call, and the size of the bundle.

The chat has `SIZE` calls (300), and again a tenth as many. Each reply has 200 events of one token, which the provider
writes one at a time, as fast as it can. Each request repeats the chat, which grows by about 2 KB a turn, and the
conversation's size is that of the last request. CPU time is that of the gateway's process, with the kernel's share.
The same chat also goes through a bare relay, which is uvicorn and aiohttp with none of Tiltyard's code.

The bundle is then verified. Every request and reply is rebuilt from it, and compared with what was sent. `grep` must
find the last reply, and `jq`, if it is installed, must read every file.

Last, six replies come at an event every 5 ms, so that the gateway must wake for each event.
"""

import functools
import http.client
import shutil
import socket
import subprocess
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.costs import two_sizes
from benchmarks.gateway_process import serve_bare_relay, serve_gateway, started
from benchmarks.token_streams import Chat, reply
from tiltyard.core.models import MODEL_FACTS
from tiltyard.core.values import sha256
from tiltyard.results.conversation import turns
from tiltyard.store.reader import check_blobs, read_bundle

_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def _provider(calls: int, pace: float, pipe: Connection) -> None:
    """It parses no request, and has each reply ready, so that its own work does not set the pace."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        pipe.send(listener.getsockname()[1])
        number = 0
        while number < calls:
            with listener.accept()[0] as line, line.makefile("rb") as asked:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while number < calls and (events := reply(number)[1]) and asked.readline():
                    asked.read(int(http.client.parse_headers(asked)["content-length"]))
                    line.sendall(_HEAD)
                    for event in (*events, b""):
                        line.sendall(b"%x\r\n%s\r\n" % (len(event), event))
                        if pace:
                            time.sleep(pace)
                    number += 1
    pipe.recv()


def _talk(out: Path | None, calls: int, pace: float = 0) -> tuple[float, int, list[str]]:
    """Milliseconds of CPU for a call, the size of the conversation, and a digest of each call's two bodies.

    With no folder for a bundle, the calls go through the bare relay.
    """
    chat, digests, before = Chat(), [], 0.0
    with (
        started(functools.partial(_provider, calls, pace)) as provider,
        started(
            functools.partial(serve_gateway, "chat", provider.line.port, out)
            if out
            else functools.partial(serve_bare_relay, provider.line.port)
        ) as gateway,
    ):
        for number in range(calls):
            said, events = reply(number)
            if gateway.call("/v1/chat/completions", request := chat.request())[0] != b"".join(events):
                raise RuntimeError(f"reply {number} did not arrive as it was sent")
            digests.append(sha256(request + b"".join(events)))
            chat.go_on(said)
            # The first call also opens the connections, and has pydantic build its validators.
            before = before or gateway.cpu_ms()
        return (gateway.cpu_ms() - before) / (calls - 1), len(request), digests


def _check(path: Path, digests: list[str]) -> str:
    bundle = read_bundle(path, MODEL_FACTS)
    check_blobs(bundle)
    if [sha256(turn.bodies.request + turn.bodies.response) for turn in turns(bundle, "north")] != digests:
        raise RuntimeError("the bundle does not give back what was sent")
    subprocess.run(["grep", "-rqF", reply(len(digests) - 1)[0], path], check=True)
    if not shutil.which("jq"):
        return "grep"
    subprocess.run(["jq", "empty", path / "events.jsonl", *path.glob("blobs/*")], check=True)
    return "grep and jq"


def main() -> None:
    for calls in two_sizes(300):
        with tempfile.TemporaryDirectory() as folder:
            cpu, conversation, digests = _talk(out := Path(folder), max(calls, 2))
            floor = _talk(None, max(calls, 2))[0]
            files = [file.stat() for file in out.rglob("*") if file.is_file()]
            size, blocks = sum(file.st_size for file in files), sum(512 * file.st_blocks for file in files)
            print(
                f"{calls} calls: {cpu:.1f} ms of CPU a call (bare relay {floor:.1f}). "
                f"Conversation {conversation / 1e3:,.0f} KB, bundle "
                f"{size / 1e3:,.0f} KB, which is {size / conversation:.1f} times ({blocks / conversation:.1f} in disk "
                f"blocks). All rebuilt byte for byte, and read by {_check(next(out.iterdir()), digests)}."
            )
    with tempfile.TemporaryDirectory() as folder:
        cpu, floor = (_talk(out, 6, 0.005)[0] for out in (Path(folder), None))
        print(f"Paced: {cpu:.1f} ms of CPU a call (bare relay {floor:.1f}).")
