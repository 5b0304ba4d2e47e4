"""A call's life: reserved, logged, sent, read to its end whatever the client does, and settled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import anyio
from anyio.streams.memory import MemoryObjectSendStream

from tiltyard.core.clock import Clock
from tiltyard.core.errors import PlatformError
from tiltyard.core.events import Event, Fact, LimitReached
from tiltyard.core.models import ModelCalled, ModelReplied, ProviderChecked, Usage
from tiltyard.core.values import storable
from tiltyard.gateway import settlement
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.budget import Hold, Ledger, quote
from tiltyard.gateway.limits import Limits
from tiltyard.gateway.meter import read_response
from tiltyard.gateway.outage import Watch
from tiltyard.gateway.provider import Exchange, ProviderLine
from tiltyard.gateway.request import ModelRequest, rewritten
from tiltyard.gateway.sizing import DEFAULT_WINDOW, Sizer
from tiltyard.gateway.transcripts import Transcripts
from tiltyard.gateway.wire import Denied

_FREE = Hold(Decimal(0), None)


@dataclass(frozen=True)
class Log:
    """The bundle, as the gateway may use it."""

    clock: Clock
    record: Callable[[Fact], Event]
    store: Callable[[bytes], str]


@dataclass(eq=False)
class Call:
    """`sink` gets an empty chunk when `exchange` has its headers, then the body, and is closed at the end."""

    request: ModelRequest
    target: str
    headers: Mapping[str, str]
    sink: MemoryObjectSendStream[bytes]
    exchange: Exchange = field(default_factory=Exchange)
    denied: Denied | None = None
    waiting: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    flying: anyio.CancelScope = field(default_factory=lambda: anyio.CancelScope(shield=True))
    done: anyio.Event = field(default_factory=anyio.Event)

    def deliver(self, chunk: bytes) -> None:
        if self.sink.statistics().open_receive_streams:
            self.sink.send_nowait(chunk)


class Calls:
    def __init__(self, seat: str, upstream: Upstream, budget_usd: float | None, log: Log, limits: Limits) -> None:
        self._seat, self._access, self._log, self._limits = seat, upstream.access, log, limits
        self.ledger, self.transcripts = Ledger(budget_usd), Transcripts(log.store)
        self._line, self._sizer = ProviderLine(upstream), Sizer()
        self._watch = Watch(seat, upstream.access, self._line, log.clock, limits)
        self.open: set[Call] = set()
        self._flying: set[Call] = set()
        self.out_of_money = False

    def text(self, text: str) -> str:
        """Text from the seat or the provider, made fit for a fact."""
        return self._line.clean(storable(text).encode()).decode()[:500]

    async def make(self, call: Call) -> None:
        try:
            arrived, admitted = self._log.clock.now(), None
            with call.waiting:
                admitted = await self._admit(call.request)
            if admitted:
                await self._fly(call, *admitted, arrived)
        except Denied as denied:
            call.denied = denied
        finally:
            self.open.discard(call)
            self._flying.discard(call)
            call.sink.close()
            call.done.set()

    async def _admit(self, request: ModelRequest) -> tuple[Hold, int]:
        prices = self._access.models[request.model]
        tokens = self._sizer.bound(request, prices)
        hold: Hold | None = _FREE
        if prices and request.route.purpose != "count":
            hold = await self.ledger.reserve(quote(request, prices, tokens))
        if hold is None:
            left = max(0, self.ledger.budget - self.ledger.spent)
            detail = f"the budget is spent: the ${left:.4f} left of ${self.ledger.budget} may not cover this call"
            if not self.out_of_money:
                self.out_of_money = True
                self._log.record(LimitReached(seat=self._seat, limit="budget", detail=detail))
            raise Denied(402, "budget", detail)
        try:
            await self._watch.unpaused()
            await anyio.lowlevel.checkpoint_if_cancelled()
        except BaseException:
            self.ledger.settle(hold, Decimal(0))
            raise
        return hold, tokens

    async def _fly(self, call: Call, hold: Hold, tokens: int, arrived: float) -> None:
        request, exchange, clock = call.request, call.exchange, self._log.clock
        route, prices = request.route, self._access.models[request.model]
        sent, rewrites = rewritten(request, hold.limit, openai=self._access.openai)
        started, billed = clock.now(), route.purpose != "count"
        called = ModelCalled(
            seat=self._seat,
            api=route.api,
            path=route.path,
            model=request.model,
            reserved_usd=float(hold.amount),
            waited=round(started - arrived, 4),
            rewrites=rewrites,
        )
        seq = self._log.record(called).seq
        self._flying.add(call)
        with anyio.CancelScope(shield=True):
            with call.flying:
                outgoing = self._line.request(call.target, call.headers, sent, self._limits.silence)
                await self._line.send(outgoing, exchange, call.deliver)
            seconds = clock.now() - started
            reading = read_response(route.api, bytes(exchange.body))
            end = settlement.ending(exchange, reading, generates=route.purpose == "generate")
            most = request.choices * (hold.limit or max(request.limits.values(), default=DEFAULT_WINDOW))
            usage, estimated = settlement.charged(exchange, reading, tokens, most) if billed else (Usage(), False)
            cost = prices.cost(usage) if prices and usage != Usage() else Decimal(0)
            cost = min(cost, hold.amount) if estimated else cost
            self.ledger.settle(hold, cost)
            if billed and end.outcome == "ok":
                self._sizer.learn(request, usage, reading.response_id, reading.item_ids)
            if route.purpose == "generate" and (end.suspect or end.outcome == "ok"):
                self._watch.note(suspect=end.suspect)
            call.sink.close()
            # Storing blocks on the disk, so the client gets the end of its response first.
            await anyio.sleep(0.001)
            replied = ModelReplied(
                seat=self._seat,
                call=seq,
                model=request.model,
                served_model=reading.model and self.text(reading.model),
                status=exchange.status,
                outcome=end.outcome,
                detail=self.text(end.detail),
                refusal=reading.refusal and self.text(reading.refusal),
                usage=usage,
                estimated=estimated,
                cost_usd=float(cost) if prices else None,
                started=round(started, 4),
                seconds=round(seconds, 4),
                transcript=self.transcripts.put(self._line.clean(sent), bytes(exchange.body)),
                truncated=reading.truncated,
                overflow=reading.overflow,
                called_tool=reading.called_tool if request.found.tools else None,
            )
            self._log.record(replied)

    async def watch(self) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._notice_stalls)
            while True:
                self._judge(await self._watch.check(lambda: self._drain(self._limits.drain)))

    async def _notice_stalls(self) -> None:
        """A provider that takes connections and says nothing would otherwise never be doubted."""
        clock, silent = self._log.clock, set[Call]()
        while True:
            await clock.sleep_until(clock.now() + self._limits.stall / 2)
            before, silent = silent, {c for c in self._flying if c.request.streams and c.exchange.status is None}
            if before & silent:
                self._watch.note(suspect=True)

    def _judge(self, checked: ProviderChecked) -> None:
        self._log.record(checked)
        if checked.outage:
            raise PlatformError(
                f"{self._seat}'s model provider is out of order: with the seat paused, the gateway's own request to "
                f"{self._access.base_url} failed {len(checked.answers)} times ({checked.answers[-1]})"
            )

    async def _drain(self, seconds: float) -> None:
        deadline, flying = anyio.current_time() + seconds, list(self._flying)
        for call in flying:
            call.flying.deadline = min(call.flying.deadline, deadline)
        for call in flying:
            await call.done.wait()

    async def close(self) -> None:
        try:
            for call in self.open:
                call.waiting.cancel()
            await self._drain(self._limits.shutdown)
            if checked := await self._watch.last_check():
                self._judge(checked)
        finally:
            await self._line.close()
