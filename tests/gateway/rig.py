"""A real gateway on a loopback socket, in front of the scripted server."""

import contextlib
import json
import socket
from dataclasses import dataclass, field

import anyio
import httpx
import uvicorn

from tiltyard.core import models
from tiltyard.core.events import Event
from tiltyard.core.models import ModelAccess, ModelReplied, Prices, Provider
from tiltyard.core.play import Allowance, TimePlayed
from tiltyard.core.values import sha256
from tiltyard.gateway.access import resolve
from tiltyard.gateway.apis import find_route
from tiltyard.gateway.app import Gateway
from tiltyard.gateway.calls import CallLog
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.screening.request import read_request
from tiltyard.gateway.scripted import ScriptedServer

APIS = ("responses", "chat", "messages", "gemini")
MODELS = {"responses": "gpt-5.6-sol", "chat": "gpt-4o", "messages": "claude-opus-5", "gemini": "gemini-3.8-flash"}
PRICES = Prices(input=2, output=10, cache_read=0.5, cache_write=2.5, cache_write_1h=4, max_output=4000)
KEY, TOKEN = "sk-canary/0123456789abcdef", "seat-token"
QUICK = {"shutdown": 2, "control_pause": 0.01, "control_interval": 0, "lasting": 0.2, "lasting_rate_limit": 0.4}


def request(api, text="hi", *, stream=False, limit=100, **extra):
    """A path and a body."""
    said = [{"role": "user", "content": text}]
    if api == "gemini":
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        settings = {"generationConfig": {"maxOutputTokens": limit}} if limit else {}
        body = {"contents": [{"role": "user", "parts": [{"text": text}]}]} | settings
        return f"/v1beta/models/{MODELS[api]}:{method}", body | extra
    turns, most = ("input", "max_output_tokens") if api == "responses" else ("messages", "max_tokens")
    body = {"model": MODELS[api], turns: said, "stream": stream} | ({most: limit} if limit else {})
    return "/v1/chat/completions" if api == "chat" else f"/v1/{api}", body | extra


def read(api, *arguments, raw=None, **options):
    """The same request, as the gateway reads it."""
    path, body = request(api, *arguments, **options)
    access = ModelAccess(model=MODELS[api], api=api, base_url="", key_env=None, models={MODELS[api]: PRICES})
    return read_request(find_route(path), raw or json.dumps(body).encode(), access)


@dataclass
class Rig:
    api: str
    provider: ScriptedServer
    events: list = field(default_factory=list)
    blobs: dict = field(default_factory=dict)
    origin: float = field(default_factory=anyio.current_time)

    def now(self):
        return anyio.current_time() - self.origin

    async def sleep_until(self, moment):
        await anyio.sleep_until(self.origin + moment)

    def record(self, fact):
        self.events.append(Event(len(self.events), self.now(), type(fact).model_validate_json(fact.model_dump_json())))
        return self.events[-1]

    def store(self, content):
        self.blobs[sha256(content)] = content
        return sha256(content)

    def facts(self, kind=ModelReplied):
        return [event.fact for event in self.events if isinstance(event.fact, kind)]

    @property
    def spend(self):
        return models.spend(self.events)["red"]

    def transcript(self, index=0):
        return models.transcript(self.facts()[index], self.blobs.__getitem__)

    async def finish(self, *, started=0, last_move=0, given_back=0, raced=True):
        await self.gateway.finish(TimePlayed(started, last_move, self.now(), given_back, raced))

    async def ask(self, *arguments, **options):
        path, body = request(self.api, *arguments, **options)
        return await self.client.post(path, json=body)


async def until(condition):
    with anyio.fail_after(30):
        while not condition():
            await anyio.sleep(0.005)


@contextlib.asynccontextmanager
async def serving(app):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, lifespan="off", log_config=None, access_log=False, ws="none")
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.servers[0].close()
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        for task in server.server_state.tasks:
            task.cancel()


@contextlib.asynccontextmanager
async def seated(api, script=(), *, budget=100.0, prices=PRICES, before_event=lambda _: None, **limits):
    """When the block ends the gateway has been stopped, so every fact is in."""
    with ScriptedServer(script, key=KEY, before_event=before_event) as provider:
        rig = Rig(api, provider)
        where = Provider(api=api, base_url=provider.url + ("/v1" if api in APIS[:2] else ""), key_env="KEY")
        upstream = resolve(MODELS[api], where, {"KEY": KEY}, budget_usd=budget, overrides={MODELS[api]: prices})
        allowance = Allowance(budget, limits.pop("turns", None), limits.pop("tokens", None))
        rig.gateway = Gateway(
            "red", TOKEN, upstream, allowance, CallLog(rig, rig.record, rig.store), GatewayLimits(**QUICK | limits)
        )
        async with serving(rig.gateway) as rig.url, anyio.create_task_group() as rig.tasks:
            await rig.tasks.start(rig.gateway.run)
            options = {"headers": {"x-api-key": TOKEN}, "timeout": 60, "trust_env": False, "verify": False}
            async with httpx.AsyncClient(base_url=rig.url, **options) as rig.client:
                yield rig
            rig.tasks.cancel_scope.cancel()
