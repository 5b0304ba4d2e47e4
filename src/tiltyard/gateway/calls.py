"""A seat's calls. Each is reserved for, logged, sent, read to its end whatever the client does, and settled."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import anyio

from tiltyard.core.clock import Clock
from tiltyard.core.events import Event, Fact, LimitReached
from tiltyard.core.models import ModelAccess, ModelCalled, ModelReplied, ProviderChecked, Usage
from tiltyard.core.play import Allowance, TimePlayed
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis.reply import MAX_TEXT, OVERFLOW
from tiltyard.gateway.bodies import Denied
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.provider.client import Exchange, ProviderClient
from tiltyard.gateway.provider.control import OutageWatch
from tiltyard.gateway.screening.request import ModelRequest, rewritten
from tiltyard.gateway.spending.billing import Billing, charged, ending
from tiltyard.gateway.spending.budget import DEFAULT_WINDOW, Budgets, Reservation, Sizer
from tiltyard.gateway.transcripts import Transcripts

_USUAL_LIMITS = (65_536, 64_000, 32_768, 32_000, 16_384, 8192, 4096)
_ABOUT_THE_LIMIT = re.compile(r"max(imum)?[_ ]?(output|completion|new)?[_ ]?tokens", re.IGNORECASE)


@dataclass(frozen=True)
class CallLog:
    """The bundle, as the gateway may use it."""

    clock: Clock
    record: Callable[[Fact], Event]
    store: Callable[[bytes], str]


class Outbox:
    """What the provider has sent and the seat has yet to get. It has no bound, so a slow reader stalls no provider."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._news = asyncio.Event()
        self.opened = self.closed = False

    def put(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self.opened = True
        self._news.set()

    def close(self) -> None:
        self.closed = True
        self._news.set()

    async def wait(self) -> None:
        await self._news.wait()

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        self._news.clear()
        return b"".join(chunks)


@dataclass(eq=False)
class OpenCall:
    """`outbox` is opened when `exchange` has its headers, then gets the body, and is closed at the end."""

    request: ModelRequest
    target: str
    headers: Mapping[str, str]
    outbox: Outbox = field(default_factory=Outbox)
    exchange: Exchange = field(default_factory=Exchange)
    denied: Denied | None = None
    admitted: bool = False
    size_at_drain: int = 0
    waiting: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    flying: anyio.CancelScope = field(default_factory=lambda: anyio.CancelScope(shield=True))
    done: anyio.Event = field(default_factory=anyio.Event)


class Dispatch:
    """Sends one call. If the provider rejects an output limit that the gateway added, a lower one is tried.

    `body` is what was last sent. `ceilings` holds the limit that each of the seat's models took.
    """

    def __init__(self, call: OpenCall, limit: int | None, access: ModelAccess, ceilings: dict[str, int]) -> None:
        self._call, self._access, self._ceilings = call, access, ceilings
        self._lower: list[int] = []
        if limit is not None and not call.request.limits:
            limit = min(limit, ceilings.get(call.request.model, limit))
            self._lower = [usual for usual in _USUAL_LIMITS if usual < limit]
        self.body, self.rewrites = rewritten(call.request, limit, access)

    async def send(self, client: ProviderClient, silence: float) -> None:
        call, exchange = self._call, self._call.exchange
        ceiling = None

        def may_retry() -> bool:
            return bool(self._lower) and exchange.status in (400, 422)

        def pass_on(chunk: bytes) -> None:
            if not may_retry():
                call.outbox.put(chunk)

        while True:
            await client.send(client.request(call.target, call.headers, self.body, silence), exchange, pass_on)
            if not may_retry():
                break
            said = exchange.body[:MAX_TEXT].decode(errors="replace")
            # A limit that does not fit beside this input says nothing of the next call.
            crowded = OVERFLOW.search(said)
            if not crowded and not _ABOUT_THE_LIMIT.search(said):
                call.outbox.put(bytes(exchange.body))
                return
            limit = self._lower.pop(0)
            ceiling = ceiling if crowded else limit
            self.body = rewritten(call.request, limit, self._access)[0]
            exchange.clear()
        if ceiling and exchange.status == 200:
            self._ceilings[call.request.model] = ceiling


class Calls:
    def __init__(
        self, seat: str, upstream: Upstream, allowance: Allowance, log: CallLog, limits: GatewayLimits
    ) -> None:
        self._seat, self._access, self._log, self._limits = seat, upstream.access, log, limits
        self.budgets, self.transcripts = Budgets(allowance), Transcripts(log.store)
        self._client, self._sizer = ProviderClient(upstream), Sizer()
        self._billing, self._ceilings = Billing(upstream.access), dict[str, int]()
        self._watch = OutageWatch(
            seat, upstream.access, self._client, log.clock, limits, partial(self._drain, limits.drain)
        )
        self.open: set[OpenCall] = set()
        self._flying: set[OpenCall] = set()
        self._limits_reached: set[str] = set()
        self.over: Callable[[], bool] = lambda: False

    def fact_text(self, text: str) -> str:
        """Text from the seat or the provider, made fit for a fact."""
        return self._client.clean_text(text)[:500]

    async def make(self, call: OpenCall) -> None:
        try:
            arrived, admitted = self._log.clock.now(), None
            with call.waiting:
                admitted = await self._admit(call.request)
            if admitted:
                call.admitted = True
                await self._send(call, *admitted, arrived)
        except Denied as denied:
            call.denied = denied
        finally:
            self.open.discard(call)
            self._flying.discard(call)
            call.outbox.close()
            call.done.set()

    async def _admit(self, request: ModelRequest) -> tuple[Reservation, int]:
        prices = self._billing.reserved_at(request.model)
        tokens, reservation = self._sizer.bound(request, prices), Reservation({})
        await self._in_play()
        try:
            if request.route.purpose != "count":
                reservation = await self.budgets.reserve(request, prices, tokens)
        except Denied as denied:
            if denied.reason not in self._limits_reached:
                self._limits_reached.add(denied.reason)
                self._log.record(LimitReached(seat=self._seat, limit=denied.reason, detail=str(denied)))
            raise
        try:
            await self._in_play()
        except BaseException:
            self.budgets.release(reservation)
            raise
        return reservation, tokens

    async def _in_play(self) -> None:
        """Once play is over a call is held, not refused, so that the agent reports no error before it is stopped."""
        await self._watch.unpaused()
        if self.over():
            await anyio.sleep_forever()
        await anyio.lowlevel.checkpoint_if_cancelled()

    async def _send(self, call: OpenCall, hold: Reservation, tokens: int, arrived: float) -> None:
        request, exchange, clock, billing = call.request, call.exchange, self._log.clock, self._billing
        route, dispatch = request.route, Dispatch(call, hold.output_limit, self._access, self._ceilings)
        started, billed = clock.now(), route.purpose != "count"
        called = ModelCalled(
            seat=self._seat,
            api=route.api.name,
            path=route.path,
            model=request.model,
            reserved_usd=float(hold.usd),
            waited=round(started - arrived, 4),
            rewrites=dispatch.rewrites,
        )
        seq = self._log.record(called).seq
        self._flying.add(call)
        if billed:
            self._watch.sent()
        with anyio.CancelScope(shield=True):
            with call.flying:
                await dispatch.send(self._client, self._limits.silence)
            if call.flying.cancelled_caught and not self.over():
                exchange.failure, exchange.timed_out = "the gateway gave the call up during an outage", True
            seconds = clock.now() - started
            # The seat gets the end of its response in the next turn of the loop. The rest follows in that same turn, so
            # the call is settled and stored before anything more from the seat is read.
            call.outbox.close()
            await anyio.lowlevel.checkpoint()
            reply = route.api.read_response(response := bytes(exchange.body))
            outcome, detail = ending(exchange, reply, generates=route.purpose == "generate")
            most = request.choices * (hold.output_limit or max(request.limits.values(), default=DEFAULT_WINDOW))
            usage, estimated = charged(exchange, reply, tokens, most) if billed else (Usage(), False)
            bill = billing.guess(request, reply, usage, hold.usd) if estimated else billing.count(request, reply, usage)
            self.budgets.settle(hold, outcome, bill.usage, bill.taken)
            if billed and outcome == "ok":
                self._sizer.learn(request, usage, reply.response_id, reply.item_ids)
            if billed:
                # A reply that was still coming when the seat stopped is no sign of trouble.
                flowing = outcome == "cut_off" and reply.shown > 0 and len(exchange.body) > call.size_at_drain
                gave_out = outcome == "failed" and (exchange.timed_out or seconds >= self._limits.lasting)
                silent = not reply.shown and (outcome == "cut_off" or gave_out)
                self._watch.ended(ok=outcome == "ok" or flowing, answered=not silent)
            replied = ModelReplied(
                seat=self._seat,
                call=seq,
                model=request.model,
                served_model=reply.model and self.fact_text(reply.model),
                status=exchange.status,
                outcome=outcome,
                detail=self.fact_text(detail),
                refusal=reply.refusal and self.fact_text(reply.refusal),
                usage=bill.usage,
                estimated=estimated,
                cost_usd=None if bill.cost is None else float(bill.cost),
                started=round(started, 4),
                seconds=round(seconds, 4),
                transcript=self.transcripts.put(self._client.clean(dispatch.body), response),
                served_tier=reply.tier and self.fact_text(reply.tier),
                truncated=reply.truncated,
                overflow=reply.overflow,
                called_tool=reply.called_tool if request.found.tools else None,
            )
            self._log.record(replied)

    async def watch(self) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._notice_stalls)
            await self._watch.keep_checking(self._record_check, lambda: bool(self._flying))

    async def _notice_stalls(self) -> None:
        """A provider that takes a call and then says nothing would otherwise never be checked."""
        clock, sizes = self._log.clock, set[tuple[OpenCall, int]]()
        while True:
            await clock.sleep_until(clock.now() + self._limits.stall / 2)
            before, sizes = sizes, {(call, len(call.exchange.body)) for call in self._flying if call.request.streams}
            if before & sizes:
                self._watch.suspect()

    def _record_check(self, checked: ProviderChecked) -> None:
        self._log.record(checked)
        checked.raise_outage()

    async def _drain(self, seconds: float) -> bool:
        deadline, flying = anyio.current_time() + seconds, list(self._flying)
        for call in flying:
            call.size_at_drain = len(call.exchange.body)
            call.flying.deadline = min(call.flying.deadline, deadline)
        for call in flying:
            await call.done.wait()
        return bool(flying)

    async def _stop(self) -> None:
        self.over = lambda: True
        for call in self.open:
            call.waiting.cancel()
        await self._drain(self._limits.shutdown)

    async def finish(self, played: TimePlayed) -> None:
        await self._stop()
        await self._watch.last_checks(played, self._record_check)

    async def close(self) -> None:
        async with contextlib.aclosing(self._client):
            await self._stop()
