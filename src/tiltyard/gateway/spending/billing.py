"""How a call ended, what it used and what it cost, even when the provider never said."""

import re
from dataclasses import dataclass
from decimal import Decimal

from tiltyard.core.models import CallOutcome, ModelAccess, Prices, Usage, exact
from tiltyard.gateway.apis.reply import ParsedReply, note_status
from tiltyard.gateway.provider.client import Exchange
from tiltyard.gateway.screening.request import ModelRequest

BYTES_PER_TOKEN = 4
# A usual image or page. Their bytes say little.
ATTACHMENT = 1500
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{1000,}")


def ending(exchange: Exchange, reply: ParsedReply, *, generates: bool) -> tuple[CallOutcome, str]:
    """The outcome and its detail. Also completes `reply` with what an error's status says."""
    status = exchange.status or 0
    if status >= 400:
        note_status(reply, status, bytes(exchange.body))
    if status >= 400 or reply.error:
        return _error_ending(status if status >= 400 else reply.error_status, reply)
    # Some clients hang up at the last event, and so do some servers.
    if reply.final or (exchange.complete and (reply.finished or not generates)):
        return "ok", ""
    if exchange.failure or exchange.complete:
        return "failed", exchange.failure or "the response ended before the model did"
    return "cut_off", "the gateway stopped waiting for the provider"


def _error_ending(status: int, reply: ParsedReply) -> tuple[CallOutcome, str]:
    detail = reply.error or f"HTTP {status}"
    # A 400 can quote the seat's own words, and a failed call earns time.
    if reply.no_credit and status in (402, 403, 429):
        return "failed", detail
    if status == 429:
        return "rate_limited", detail
    if not reply.overflow and (status >= 500 or status in (401, 408)):
        return "failed", detail
    return "rejected", detail


def charged(exchange: Exchange, reply: ParsedReply, tokens: int, most_output: int) -> tuple[Usage, bool]:
    """The usage, and whether it is only a bound: `tokens` for input, and a token for each byte of output."""
    if reply.usage and reply.final:
        return reply.usage, False
    never_ran = exchange.failure and not exchange.timed_out if exchange.status is None else exchange.status >= 300
    if never_ran or (reply.error and not reply.shown and not reply.usage):
        return Usage(), False
    known = reply.usage if reply.usage and reply.usage.input else Usage(input=tokens)
    return known.model_copy(update={"output": max(known.output, min(reply.shown, most_output))}), True


@dataclass(frozen=True)
class Bill:
    """`cost` is None if no price is known. `taken` comes out of the budget, and is more if the cost is a guess."""

    usage: Usage
    cost: Decimal | None
    taken: Decimal


class Billing:
    """It remembers how far above its list a model has been charged, so that later calls reserve enough."""

    def __init__(self, access: ModelAccess) -> None:
        self._access = access
        self._surcharges: dict[str, Decimal] = {}
        self._tiers: dict[str, str | None] = dict.fromkeys(access.models, access.served_tier)
        self._tokens_per_byte = 1 / BYTES_PER_TOKEN

    def reserved_at(self, model: str) -> Prices | None:
        if (prices := self._access.models[model]) is None:
            return None
        served = prices.served(self._tiers[model])
        dearest = served if served.output > prices.output else prices
        return dearest.times(self._surcharges[model]) if model in self._surcharges else dearest

    def count(self, request: ModelRequest, reply: ParsedReply, usage: Usage) -> Bill:
        model = request.model
        if usage.input and not request.found.images and not request.found.media:
            self._tokens_per_byte = min(1, max(1 / 8, usage.input / len(request.raw)))
        cost = cost_of(self._access.models[model], reply, usage)
        if reply.tier:
            self._tiers[model] = reply.tier
        prices = self.reserved_at(model) if reply.cost else None
        if cost and prices and 0 < (expected := prices.cost(usage)) < cost:
            self._surcharges[model] = self._surcharges.get(model, Decimal(1)) * cost / expected
        return Bill(usage, cost, cost or Decimal(0))

    def guess(self, request: ModelRequest, reply: ParsedReply, most: Usage, held: Decimal) -> Bill:
        """For a call with no final usage. The record gets the likely usage, and the budget loses the `most`."""
        attachments = request.found.images + request.found.media
        text = _BASE64.sub(b"", request.raw) if attachments else request.raw
        reported = reply.usage or Usage()
        given = reported.input or min(most.input, round(len(text) * self._tokens_per_byte) + attachments * ATTACHMENT)
        made = max(reported.output, min(most.output, -(-reply.shown // BYTES_PER_TOKEN)))
        usage = most.model_copy(update={"input": given, "output": made})
        if (prices := self.reserved_at(request.model)) is None or not prices.priced:
            return Bill(usage, None, Decimal(0))
        return Bill(usage, min(prices.cost(usage), held), min(prices.cost(most), held))


def cost_of(prices: Prices | None, reply: ParsedReply, usage: Usage) -> Decimal | None:
    if reply.cost is not None:
        return exact(reply.cost)
    if prices is None or not prices.priced:
        return None
    return Decimal(0) if reply.unbilled or usage == Usage() else prices.served(reply.tier).cost(usage)
