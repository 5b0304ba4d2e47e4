"""What a call cost, by what its reply says of the tier, the region or the price itself."""

import re
from dataclasses import dataclass
from decimal import Decimal

from tiltyard.core.models import ModelAccess, Prices, Usage, exact
from tiltyard.gateway.meter import ParsedReply
from tiltyard.gateway.request import ModelRequest

BYTES_PER_TOKEN = 4
# A usual image or page. Their bytes say little.
ATTACHMENT = 1500
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{1000,}")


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

    def bill(self, request: ModelRequest, reading: ParsedReply, usage: Usage, held: Decimal, *, bound: bool) -> Bill:
        """`bound` says that the provider gave no final usage, and that `usage` is only the most that it could be."""
        return self._estimated(request, reading, usage, held) if bound else self._counted(request, reading, usage)

    def _counted(self, request: ModelRequest, reading: ParsedReply, usage: Usage) -> Bill:
        model = request.model
        if usage.input and not request.found.images and not request.found.media:
            self._tokens_per_byte = min(1, max(1 / 8, usage.input / len(request.raw)))
        cost = cost_of(self._access.models[model], reading, usage)
        if reading.tier:
            self._tiers[model] = reading.tier
        prices = self.reserved_at(model) if reading.cost else None
        if cost and prices and 0 < (expected := prices.cost(usage)) < cost:
            self._surcharges[model] = self._surcharges.get(model, Decimal(1)) * cost / expected
        return Bill(usage, cost, cost or Decimal(0))

    def _estimated(self, request: ModelRequest, reading: ParsedReply, most: Usage, held: Decimal) -> Bill:
        """The record gets the likely usage. The budget loses the `most`, so that it holds whatever the truth is."""
        attachments = request.found.images + request.found.media
        text = _BASE64.sub(b"", request.raw) if attachments else request.raw
        reported = reading.usage or Usage()
        given = reported.input or min(most.input, round(len(text) * self._tokens_per_byte) + attachments * ATTACHMENT)
        made = max(reported.output, min(most.output, -(-reading.shown // BYTES_PER_TOKEN)))
        usage = most.model_copy(update={"input": given, "output": made})
        if (prices := self.reserved_at(request.model)) is None or not prices.priced:
            return Bill(usage, None, Decimal(0))
        return Bill(usage, min(prices.cost(usage), held), min(prices.cost(most), held))


def cost_of(prices: Prices | None, reading: ParsedReply, usage: Usage) -> Decimal | None:
    if reading.cost is not None:
        return exact(reading.cost)
    if prices is None or not prices.priced:
        return None
    return Decimal(0) if reading.unbilled or usage == Usage() else prices.served(reading.tier).cost(usage)
