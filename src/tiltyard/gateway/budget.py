"""The budget: each call reserves the most that it could cost, and gives back what it did not use."""

from dataclasses import dataclass
from decimal import Decimal

import anyio

from tiltyard.core.models import Prices, Usage, exact
from tiltyard.gateway.request import ModelRequest
from tiltyard.gateway.sizing import DEFAULT_WINDOW

# The least output limit that the Responses API takes.
MIN_OUTPUT = 16
# The highest limit that the gateway adds to a request when it does not know the model's own. Few models
# write more, and a higher one would make each call reserve all that is left.
LONG_OUTPUT = 128_000


@dataclass(frozen=True)
class Quote:
    """At worst a call costs `fixed + per_token * limit`. It can run with any limit from `least` to `most`."""

    fixed: Decimal
    per_token: Decimal
    least: int
    most: int
    lowered_most: int

    def within(self, money: Decimal) -> "Hold | None":
        if (whole := self.fixed + self.per_token * self.most) <= money:
            return Hold(whole, None)
        if self.fixed + self.per_token * self.least > money:
            return None
        limit = min(int((money - self.fixed) // self.per_token), self.lowered_most)
        return Hold(self.fixed + self.per_token * limit, limit)


@dataclass(frozen=True)
class Hold:
    """`limit` is None if the request may go as it is."""

    amount: Decimal
    limit: int | None


def quote(request: ModelRequest, prices: Prices, tokens: int) -> Quote:
    """`tokens` bounds the input. Any of it may be billed at the dearest cache rate, in any tier that it can reach."""
    api = request.route.api
    reachable = [prices, *(tier for tier in prices.tiers if tokens > tier.above)]
    kinds = ["cache_read", "cache_write", *(["cache_write_1h"] if request.found.long_cache else [])]
    inputs = [Usage(input=tokens), *(Usage(input=tokens, **{kind: tokens}) for kind in kinds)]
    fixed = max(rates.charge(usage) for rates in reachable for usage in inputs) + exact(prices.per_call)
    per_token = max(rates.charge(Usage(output=request.choices)) for rates in reachable)
    ceiling = prices.max_output or prices.context_window or DEFAULT_WINDOW
    if request.route.purpose == "compact":
        return Quote(fixed, per_token, ceiling, ceiling, ceiling)
    most = max(request.limits.values(), default=ceiling)
    if api != "messages":
        # Providers differ on whether the output limit covers a thinking budget. Anthropic's does, and must exceed it.
        fixed += per_token * request.thinking
    least = min(most, max(MIN_OUTPUT, request.thinking + 1 if api == "messages" else 0))
    lowered_most = most if request.limits or prices.max_output else max(least, min(most, LONG_OUTPUT))
    return Quote(fixed, per_token, least, most, lowered_most)


class Ledger:
    def __init__(self, budget_usd: float | None) -> None:
        self.budget = Decimal("Infinity") if budget_usd is None else exact(budget_usd)
        self.spent = self.held = Decimal(0)
        self._queue = anyio.Lock(fast_acquire=True)
        self._settled = anyio.Event()

    async def reserve(self, quote: Quote) -> Hold | None:
        """Waits behind other holds, so only money really spent lowers a limit or, with None, refuses a call."""
        async with self._queue:
            while hold := quote.within(self.budget - self.spent):
                if self.spent + self.held + hold.amount <= self.budget:
                    self.held += hold.amount
                    return hold
                await self._settled.wait()
        return None

    def settle(self, hold: Hold, cost: Decimal) -> None:
        self.held -= hold.amount
        self.spent += cost
        self._settled.set()
        self._settled = anyio.Event()
