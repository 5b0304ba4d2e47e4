"""The ASGI app that a seat calls. It checks the token and the request, and relays the answer."""

import collections
import secrets
from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup, TaskStatus
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from tiltyard.core.clock import RateLimit
from tiltyard.core.errors import BadInput
from tiltyard.core.models import ModelDenied
from tiltyard.core.play import Allowance, TimePlayed
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS, KEY_HEADERS, find_route
from tiltyard.gateway.apis.base import Route, WireApi
from tiltyard.gateway.bodies import Denied
from tiltyard.gateway.calls import CallLog, Calls, OpenCall
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.screening.request import read_request

_QUERIES = sorted({query for api in APIS.values() for query in api.passed_queries})
_DENIAL_PAUSE = 0.05
_MARKS, _BYTES_PER_MARK = (b",", b"[", b"}", b"\\n"), 64
# A request seldom changes more than this at the end of the one before.
_TAIL_BYTES = 8 << 10


class _MarkCounter:
    """Counts commas, brackets and line ends. What a request repeats of the last one is not counted again."""

    def __init__(self) -> None:
        self._start, self._marks = b"", 0

    def count(self, raw: bytes) -> int:
        if not raw.startswith(self._start):
            self._start, self._marks = b"", 0
        known, cut = len(self._start), max(len(self._start), len(raw) - _TAIL_BYTES)
        self._start, self._marks = raw[:cut], self._marks + _ending_in(raw, known, cut)
        return self._marks + _ending_in(raw, cut, len(raw))


def _ending_in(raw: bytes, start: int, end: int) -> int:
    return sum(raw.count(mark, max(0, start + 1 - len(mark)), end) for mark in _MARKS)


class Gateway:
    """Start `run` in a task group, serve the instance itself, and when the seat stops, `finish` and cancel `run`.

    It answers every path under /v1 and /v1beta.
    """

    def __init__(
        self,
        seat: str,
        token: str,
        upstream: Upstream,
        allowance: Allowance,
        log: CallLog,
        limits: GatewayLimits | None = None,
    ) -> None:
        if allowance.budget is not None and None in upstream.access.models.values():
            raise BadInput(f"{seat} has a model with no price, so a budget cannot be enforced.")
        self._seat, self._token, self._access, self._log = seat, token.encode(), upstream.access, log
        self._api = APIS[upstream.access.api]
        self._limits = limits = limits or GatewayLimits()
        self._calls = Calls(seat, upstream, allowance, log, limits)
        self._rate = RateLimit(log.clock, limits.calls_per_second, limits.call_burst)
        self._volume = RateLimit(log.clock, limits.bytes_per_second, 2 * limits.request_bytes)
        self._denials: dict[str, RateLimit] = collections.defaultdict(lambda: RateLimit(log.clock, 0.2, 10))
        self._tasks: TaskGroup | None = None
        self._connected, self._marks = 0, _MarkCounter()

    @property
    def left(self) -> Allowance:
        return self._calls.budgets.left

    def end_when(self, over: Callable[[], bool]) -> None:
        """From the moment that `over` holds, no call is sent."""
        self._calls.over = over

    async def finish(self, played: TimePlayed) -> None:
        """Settles the calls in flight, and raises PlatformError if the provider's failures void the episode."""
        await self._calls.finish(played)

    async def run(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Raises PlatformError, inside an exception group, on an outage.

        Once cancelled, it settles and records the calls in flight, within `GatewayLimits.shutdown`.
        """
        async with anyio.create_task_group() as self._tasks:
            try:
                task_status.started()
                await self._calls.watch()
            finally:
                self._tasks = None
                with anyio.CancelScope(shield=True):
                    await self._calls.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, route = Request(scope, receive), find_route(scope["path"])
        self._connected += 1
        try:
            self._authenticate(request)
            if max(self._connected - 1, len(self._calls.open)) >= self._limits.open_calls:
                raise Denied(429, "rate", f"too many calls: at most {self._limits.open_calls} at once")
            await self._pace(self._rate, 1)
            if (request.method, scope["path"]) == ("GET", "/v1/models"):
                listed = [{"id": name, "object": "model", "created": 0, "owned_by": ""} for name in self._access.models]
                await JSONResponse({"object": "list", "data": listed})(scope, receive, send)
            else:
                await self._call(request, self._allowed(request, route), send)
        except Denied as denied:
            await self._deny(denied, route.api if route else self._api, request, send)
        except ClientDisconnect:
            pass
        finally:
            self._connected -= 1

    def _authenticate(self, request: Request) -> None:
        offered = [request.headers.get(name, "") for name in KEY_HEADERS]
        offered += [request.query_params.get("key", "")] if request.scope["query_string"] else []
        if not any(secrets.compare_digest(key.removeprefix("Bearer ").encode(), self._token) for key in offered):
            raise Denied(401, "token", "not this seat's token. Use the key in the host's environment")

    def _allowed(self, request: Request, route: Route | None) -> Route:
        if route is None or request.method != "POST" or route.api.vendor is not self._api.vendor:
            asked = f"{request.method} {request.scope['path'][:100]}"
            raise Denied(404, "path", f"{asked} is not served. This seat's provider speaks the {self._api.name} API")
        if self._calls.transcripts.size >= self._limits.transcript_bytes:
            raise Denied(403, "size", f"this seat's transcripts fill their {self._limits.transcript_bytes >> 20} MiB")
        return route

    async def _pace(self, rate: RateLimit, cost: int) -> None:
        """Waits instead of answering 429, on which some harnesses give up."""
        while wait := rate.take(cost):
            await self._log.clock.sleep_until(self._log.clock.now() + wait)

    async def _limit_parsing(self, raw: bytes) -> None:
        """Parsing takes the referee's time, which grows with the number of values more than with the bytes."""
        marks = self._marks.count(raw)
        await self._pace(self._volume, min(len(raw) + marks * _BYTES_PER_MARK, 2 * self._limits.request_bytes))
        if marks > self._limits.request_marks:
            most = f"{self._limits.request_marks} commas, brackets and line ends"
            raise Denied(413, "size", f"a request may have at most {most}")

    async def _read(self, request: Request) -> bytes:
        chunks, size = [], 0
        with anyio.move_on_after(self._limits.upload):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > self._limits.request_bytes:
                    raise Denied(413, "size", f"a request may be at most {self._limits.request_bytes} bytes")
            return b"".join(chunks)
        raise Denied(408, "size", f"the request took more than {self._limits.upload:g} s to arrive")

    async def _call(self, request: Request, route: Route, send: Send) -> None:
        raw = await self._read(request)
        await self._limit_parsing(raw)
        asked = read_request(route, raw, self._access)
        if self._tasks is None:
            raise Denied(503, "closed", "this seat has been stopped")
        passed = _QUERIES if request.scope["query_string"] else ()
        query = "&".join(f"{name}={value}" for name, value in passed if request.query_params.get(name) == value)
        call = OpenCall(asked, f"{route.path}?{query}" if query else route.path, request.headers)
        self._calls.open.add(call)
        self._tasks.start_soon(self._calls.make, call)
        # Nearly every call is admitted in this one turn of the loop, and then a hang-up changes nothing.
        await anyio.lowlevel.checkpoint()
        if not call.admitted:
            await _withdraw_on_hang_up(call, request.receive)
        answered = await _relay(call, send)
        if call.denied:
            raise call.denied
        if not answered:
            detail = call.exchange.failure or "the call was stopped before the provider answered"
            await _error(route.api, 502, detail, None)(request.scope, request.receive, send)

    async def _deny(self, denied: Denied, api: WireApi, request: Request, send: Send) -> None:
        """Slow on purpose, and not always recorded, so that denials cannot become a flood themselves."""
        detail = self._calls.fact_text(str(denied))
        if self._tasks and not self._denials[denied.reason].take():
            self._log.record(ModelDenied(seat=self._seat, status=denied.status, reason=denied.reason, detail=detail))
        await anyio.sleep(_DENIAL_PAUSE)
        await _error(api, denied.status, detail, f"gateway_{denied.reason}")(request.scope, request.receive, send)


def _error(api: WireApi, status: int, detail: str, code: str | None) -> JSONResponse:
    headers = {"retry-after": "1"} if status == 429 else None
    return JSONResponse(api.error_body(status, f"Tiltyard gateway: {detail}.", code), status, headers)


async def _withdraw_on_hang_up(call: OpenCall, receive: Receive) -> None:
    """Returns when the call has something to relay, or has ended."""

    async def notice_hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        call.waiting.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(notice_hang_up)
        await call.outbox.wait()
        group.cancel_scope.cancel()


async def _relay(call: OpenCall, send: Send) -> bool:
    """Whether there was anything to relay. A response that broke is left unfinished, so the client sees it break."""
    outbox, exchange = call.outbox, call.exchange
    await outbox.wait()
    if not outbox.opened:
        return False
    await send({"type": "http.response.start", "status": exchange.status, "headers": exchange.headers})
    while True:
        # What has already arrived goes out in one write. Nothing is waited for.
        chunk, last = outbox.take(), outbox.closed
        await send({"type": "http.response.body", "body": chunk, "more_body": not (last and exchange.complete)})
        if last:
            return True
        await outbox.wait()
