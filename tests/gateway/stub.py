"""A provider that answers as a test says, for replies that the scripted server has no turn for."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import httpx

from tests.gateway.rig import QUICK, TOKEN, Rig, serving
from tiltyard.core.play import Allowance
from tiltyard.gateway.app import Gateway
from tiltyard.gateway.calls import CallLog
from tiltyard.gateway.limits import GatewayLimits


@dataclass
class Got:
    path: str
    headers: dict
    body: dict


def chat(**fields):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000} | fields.pop("usage", {})
    return 200, {"choices": [{"message": {"content": "OK"}, "finish_reason": "stop"}], "usage": usage} | fields


@contextlib.contextmanager
def listening(handler, tls=None, host="127.0.0.1"):
    with ThreadingHTTPServer((host, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://{host}:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def stub(answer=lambda _: chat(), tls=None, host="127.0.0.1"):
    """Yields the address, and the list of requests that it has had."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        timeout = 0.5

        def log_message(self, *_):
            pass

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            seen.append(Got(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
            status, reply = answer(seen[-1])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with listening(Handler, tls, host) as url:
        yield url, seen


@contextlib.asynccontextmanager
async def in_front_of(upstream, budget=None):
    rig = Rig(upstream.access.api, None)
    rig.gateway = Gateway(
        "red", TOKEN, upstream, Allowance(budget), CallLog(rig, rig.record, rig.store), GatewayLimits(**QUICK)
    )
    async with serving(rig.gateway) as url, anyio.create_task_group() as tasks:
        await tasks.start(rig.gateway.run)
        options = {"headers": {"x-api-key": TOKEN}, "timeout": 60, "trust_env": False, "verify": False}
        async with httpx.AsyncClient(base_url=url, **options) as rig.client:
            yield rig
        tasks.cancel_scope.cancel()
