"""Tells a provider's outage from a failure that the seat brought on itself, by asking the provider directly."""

import json
from collections.abc import Awaitable, Callable
from decimal import Decimal

import anyio

from tiltyard.core.clock import Clock
from tiltyard.core.models import ModelAccess, ProviderChecked
from tiltyard.gateway.budget import MIN_OUTPUT
from tiltyard.gateway.limits import Limits
from tiltyard.gateway.meter import read_response
from tiltyard.gateway.provider import Exchange, ProviderLine
from tiltyard.gateway.settlement import ending
from tiltyard.gateway.wire import CONTROL_HEADER, Json

CLOSING_TRIES = 3


def control_request(access: ModelAccess) -> tuple[str, Json]:
    """The smallest call to the entrant's model. Nothing in it comes from the seat."""
    model, said = access.model, [{"role": "user", "content": "Say OK."}]
    if access.api == "responses":
        return "/v1/responses", {"model": model, "input": said, "max_output_tokens": MIN_OUTPUT, "store": False}
    if access.api == "gemini":
        contents = [{"role": "user", "parts": [{"text": "Say OK."}]}]
        body = {"contents": contents, "generationConfig": {"maxOutputTokens": MIN_OUTPUT}}
        return f"/v1beta/models/{model}:generateContent", body
    limit = "max_completion_tokens" if access.openai else "max_tokens"
    path = "/v1/messages" if access.api == "messages" else "/v1/chat/completions"
    return path, {"model": model, "messages": said, limit: MIN_OUTPUT}


class Watch:
    """A rate limit is never an outage, nor is a 403: an agent can earn either."""

    def __init__(self, seat: str, access: ModelAccess, line: ProviderLine, clock: Clock, limits: Limits) -> None:
        self._seat, self._access, self._line, self._clock, self._limits = seat, access, line, clock, limits
        self.in_doubt = False
        self._alarm, self._resumed = anyio.Event(), anyio.Event()
        self._resumed.set()
        self._answers: list[str] = []
        self._cost, self._began = Decimal(0), 0.0
        self._not_before = 0.0

    def note(self, *, suspect: bool) -> None:
        self.in_doubt = suspect
        if suspect:
            self._alarm.set()

    async def unpaused(self) -> None:
        while not self._resumed.is_set():
            await self._resumed.wait()

    async def check(self, drain: Callable[[], Awaitable[None]]) -> ProviderChecked:
        """Waits for a failure that no success follows, and then pauses the seat until the provider is judged."""
        while True:
            await self._alarm.wait()
            await self._clock.sleep_until(max(self._clock.now() + self._limits.doubt, self._not_before))
            self._alarm = anyio.Event()
            if self.in_doubt:
                break
        self._resumed = anyio.Event()
        down = await self._down(self._limits.control_timeout)
        if down:
            # The seat's own calls may be what overloads the provider.
            await drain()
        for pause in self._limits.control_pauses:
            if down:
                await self._clock.sleep_until(self._clock.now() + pause)
                down = await self._down(self._limits.control_timeout)
        self._not_before = self._clock.now() + self._limits.control_interval
        if not down:
            self._resumed.set()
        return self._verdict(outage=down)

    async def last_check(self) -> ProviderChecked | None:
        """For a seat that stops while in doubt. There is no time to tell slow from dead, so slow is not an outage."""
        if not self.in_doubt:
            return None
        down = False
        with anyio.move_on_after(self._limits.shutdown) as deadline:
            for attempt in range(CLOSING_TRIES):
                await anyio.sleep(self._limits.shutdown / 5 if attempt else 0)
                if not (down := await self._down(2 * self._limits.shutdown)):
                    break
        return self._verdict(outage=down and not deadline.cancelled_caught)

    async def _down(self, timeout: float) -> bool:
        access, exchange = self._access, Exchange()
        self._began = self._began if self._answers else self._clock.now()
        path, body = control_request(access)
        request = self._line.request(path, {"anthropic-version": "2023-06-01"}, json.dumps(body).encode(), timeout)
        request.headers[CONTROL_HEADER] = "1"
        with anyio.move_on_after(timeout):
            await self._line.send(request, exchange, lambda _: None)
        reading = read_response(access.api, bytes(exchange.body))
        if reading.usage and (prices := access.models[access.model]):
            self._cost += prices.cost(reading.usage)
        self._answers.append(exchange.failure or (f"HTTP {exchange.status}" if exchange.status else "no answer"))
        end = ending(exchange, reading, generates=True)
        return end.suspect or end.outcome == "cut_off"

    def _verdict(self, *, outage: bool) -> ProviderChecked:
        seconds = round(self._clock.now() - self._began, 4)
        answers, cost = tuple(self._answers), float(self._cost)
        self.in_doubt, self._answers, self._cost = False, [], Decimal(0)
        return ProviderChecked(seat=self._seat, outage=outage, answers=answers, seconds=seconds, cost_usd=cost)
