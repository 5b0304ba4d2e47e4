"""A seat's model: its gateway, and what an agent may know of the gateway's record."""

import socket

from anyio.abc import TaskGroup
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from tiltyard.core.agent import Endpoint
from tiltyard.core.events import Event, Fact
from tiltyard.core.models import ModelCalled, ModelDenied, ModelReplied, time_lost
from tiltyard.core.play import Allowance
from tiltyard.engine import http_server
from tiltyard.engine.event_log import EventLog
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import DEFAULT_API, find_route
from tiltyard.gateway.app import Gateway
from tiltyard.gateway.calls import CallLog

_NO_MODEL = "Tiltyard gateway: this entrant has no model. Name one in an entrant file: harness: cmd, command and model."


class MeteredModel:
    def __init__(
        self,
        role: str,
        upstream: Upstream,
        effort: str | None,
        allowance: Allowance,
        in_host: Endpoint,
        log: EventLog,
        tasks: TaskGroup,
    ) -> None:
        self.access, self.effort, self.in_host = upstream.access, effort, in_host
        self.calls, self.spent, self.refused, self.overflowed = 0, False, False, False
        self.answered, self.rejected = 0, False
        self._log, self._tasks = log, tasks
        self._in_process: Endpoint | None = None
        self._replies: list[ModelReplied] = []
        self._in_flight: dict[int, float] = {}
        self.gateway = Gateway(role, in_host.key, upstream, allowance, CallLog(log, self._record, log.writer.put))

    async def in_process(self) -> Endpoint:
        if self._in_process is None:
            listener = socket.create_server(("127.0.0.1", 0))
            self._in_process = Endpoint(f"http://127.0.0.1:{listener.getsockname()[1]}", self.in_host.key)
            self._tasks.start_soon(self._serve, listener)
        return self._in_process

    async def _serve(self, listener: socket.socket) -> None:
        with listener:
            await http_server.serve(listener, self.gateway)

    @property
    def waiting(self) -> bool:
        return bool(self._in_flight)

    @property
    def seconds_lost(self) -> float:
        """To the provider's errors and rate limits, up to now."""
        latest = max((reply.started for reply in self._replies), default=0.0)
        resumed = min((t for t in self._in_flight.values() if t >= latest), default=self._log.now())
        return sum(time_lost(self._replies, resumed).values())

    def _record(self, fact: Fact) -> Event:
        event = self._log.record(fact)
        match fact:
            case ModelCalled():
                self.calls, self.spent, self.overflowed = self.calls + 1, False, False
                self._in_flight[event.seq] = event.t
            case ModelReplied():
                self.refused, self.overflowed = fact.refusal is not None, fact.overflow
                self.rejected = fact.outcome == "rejected" and not self.refused
                self.answered += fact.outcome == "ok"
                self._replies.append(fact)
                del self._in_flight[fact.call]
            case ModelDenied(status=402):
                self.spent = True
            case ModelDenied(status=400 | 403 | 413):
                self.rejected = True
        return event


async def no_model(scope: Scope, receive: Receive, send: Send) -> None:
    """Stands where the gateway would, so that a program is told why it gets no answer."""
    api = route.api if (route := find_route(scope["path"])) else DEFAULT_API
    await JSONResponse(api.error_body(403, _NO_MODEL), 403)(scope, receive, send)
