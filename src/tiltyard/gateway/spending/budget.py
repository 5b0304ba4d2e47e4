"""A seat's budgets of money, turns and tokens. A call reserves the most that it could use, and returns the rest."""

import collections
import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import anyio

from tiltyard.core.models import CallOutcome, Prices, Usage, exact
from tiltyard.core.play import Allowance
from tiltyard.gateway.bodies import Denied, Json
from tiltyard.gateway.screening.request import ModelRequest
from tiltyard.gateway.spending.billing import BYTES_PER_TOKEN

# For the text that a provider wraps around a prompt, and around each of its own tool definitions.
OVERHEAD, BUILT_IN_TOOL = 1024, 4096
DEFAULT_WINDOW = 1_050_000
# The least output limit that the Responses API takes.
MIN_OUTPUT = 16
# The highest limit that the gateway adds to a request when it does not know the model's own. Few models
# write more, and a higher one would make each call reserve all that is left.
LONG_OUTPUT = 128_000
_A_TURN = Prices(input=0, output=0, per_call=1)
# Where nothing says how long a reply can be, no output limit is added until fewer tokens than this are left.
_USUAL_OUTPUT = 16_384


class Sizer:
    """Gives an upper bound on a request's input tokens, before the provider counts them.

    A token is at least a byte. That is about four times too many, so what the provider has counted is reused.
    """

    def __init__(self) -> None:
        self._counted: collections.deque[tuple[ModelRequest, int]] = collections.deque(maxlen=4)
        self._stored: dict[str, int] = {}

    def bound(self, request: ModelRequest, prices: Prices | None) -> int:
        found, api = request.found, request.route.api
        if unknown := [name for name in found.references if name not in self._stored]:
            raise Denied(400, "feature", f'"{unknown[0][:80]}" is refused: it is not from a response to this seat')
        stored = sum(self._stored[name] for name in found.references)
        bounds = [len(request.raw) + found.images * api.image_tokens + found.built_in_tools * BUILT_IN_TOOL]
        if found.media:
            bounds = [max(_window(prices), bounds[0])]
        for earlier, tokens in reversed(self._counted):
            if (added := _added_bytes(earlier, request)) is not None:
                bounds.append(tokens + added + (found.images - earlier.found.images) * api.image_tokens)
                break
        return min(bounds) + stored + OVERHEAD

    def learn(self, request: ModelRequest, usage: Usage, response_id: str | None, item_ids: list[str]) -> None:
        # Some compatible servers count only what their cache missed, and say nothing of the rest.
        if usage.input * 16 >= len(request.raw) or request.found.images or request.found.media:
            self._counted.append((request, usage.input))
        self._stored |= dict.fromkeys(item_ids, usage.output)
        if response_id:
            self._stored[response_id] = usage.input + usage.output


def _window(prices: Prices | None) -> int:
    """A document or a recording can be any length. A price tier past the listed window shows that it can be raised."""
    if prices is None or not prices.context_window or any(t.above >= prices.context_window for t in prices.tiers):
        return DEFAULT_WINDOW
    return prices.context_window


def _added_bytes(earlier: ModelRequest, request: ModelRequest) -> int | None:
    """The size of the turns that `request` appends to `earlier`, or None if it differs in any other way."""
    name = request.route.api.turns_field
    old, new = earlier.body.get(name), request.body.get(name)
    if request.found.deferred_tools or (earlier.model, earlier.found.media) != (request.model, request.found.media):
        return None
    if not isinstance(old, list) or not isinstance(new, list) or len(new) < len(old):
        return None
    if _settings(earlier.body, name) != _settings(request.body, name):
        return None
    if old != new[: len(old)] and any(a != b and _plain(a) != _plain(b) for a, b in zip(old, new, strict=False)):
        return None
    return len(json.dumps(new[len(old) :]))


def _settings(body: Json, turns: str) -> Json:
    return {key: value for key, value in body.items() if key not in (turns, "metadata", "client_metadata")}


def _plain(turn: Any) -> Any:
    """Clients move their cache marker to the newest turn, and spell that turn's text as a block to carry it."""
    content = turn.get("content") if isinstance(turn, dict) else None
    if isinstance(content, str):
        return turn | {"content": [{"type": "text", "text": content, "cache_control": None}]}
    if isinstance(content, list):
        return turn | {"content": [b | {"cache_control": None} if isinstance(b, dict) else b for b in content]}
    return turn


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
    reachable = [prices, *(tier for tier in prices.tiers if tokens > tier.above)]
    dearest = max(rates.dearest_input(long_cache=request.found.long_cache) for rates in reachable)
    fixed = tokens * exact(dearest) / 10**6 + exact(prices.per_call)
    per_token = request.choices * exact(max(rates.output for rates in reachable)) / 10**6
    ceiling = prices.max_output or prices.context_window or DEFAULT_WINDOW
    if request.route.purpose == "compact":
        return Quote(fixed, per_token, ceiling, ceiling, ceiling)
    most = max(request.limits.values(), default=ceiling)
    if not (covered := request.route.api.limit_covers_thinking):
        # Providers differ on whether the output limit covers a thinking budget. One that does must exceed it.
        fixed += per_token * request.thinking
    least = min(most, max(MIN_OUTPUT, request.thinking + 1 if covered else 0))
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


@dataclass(frozen=True)
class Reservation:
    holds: dict[str, Hold]

    @property
    def usd(self) -> Decimal:
        return self.holds["budget"].amount if "budget" in self.holds else Decimal(0)

    @property
    def output_limit(self) -> int | None:
        """None if the request may go as it is."""
        return min((hold.limit for hold in self.holds.values() if hold.limit is not None), default=None)


class Budgets:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self.ledgers = {name: Ledger(most) for name, most in vars(allowance).items()}

    @property
    def left(self) -> Allowance:
        left = {name: ledger.budget - ledger.spent for name, ledger in self.ledgers.items()}
        return Allowance(**{name: max(0.0, float(amount)) for name, amount in left.items() if amount.is_finite()})

    async def reserve(self, request: ModelRequest, prices: Prices | None, most_input: int) -> Reservation:
        """Raises Denied, with the limit's name as its reason, if the call does not fit."""
        quotes = {"budget": quote(request, prices, most_input)} if prices else {}
        if self._allowance.turns is not None:
            quotes["turns"] = quote(request, _A_TURN, 0)
        if self._allowance.tokens is not None:
            # The bound is about four times too high, and would stop a seat far short of its tokens.
            likely = min(most_input, len(request.raw) // BYTES_PER_TOKEN + 1)
            quotes["tokens"] = quote(request, _by_the_token(prices), likely)
        reservation = Reservation({})
        try:
            for name, asked in quotes.items():
                if (hold := await self.ledgers[name].reserve(asked)) is None:
                    raise Denied(402, name, self._refusal(name))
                reservation.holds[name] = hold
        except BaseException:
            self.release(reservation)
            raise
        return reservation

    def release(self, reservation: Reservation) -> None:
        for name, hold in reservation.holds.items():
            self.ledgers[name].settle(hold, Decimal(0))

    def settle(self, reservation: Reservation, outcome: CallOutcome, usage: Usage, cost: Decimal) -> None:
        """A call that the provider failed costs what it was billed, but no turn and no tokens."""
        counts = outcome not in ("failed", "rate_limited")
        used = {"budget": cost, "turns": Decimal(counts), "tokens": Decimal(counts * (usage.input + usage.output))}
        for name, hold in reservation.holds.items():
            self.ledgers[name].settle(hold, used[name])

    def _refusal(self, name: str) -> str:
        ledger = self.ledgers[name]
        left = max(0, ledger.budget - ledger.spent)
        return {
            "budget": f"the budget is spent: the ${left:.4f} left of ${ledger.budget} may not cover this call",
            "turns": f"the turns are spent: all {ledger.budget:.0f} model calls have been made",
            "tokens": f"the tokens are spent: the {left:,.0f} left of {ledger.budget:,.0f} do not cover this call",
        }[name]


def _by_the_token(prices: Prices | None) -> Prices:
    window = prices.context_window if prices else None
    most = (prices.max_output if prices else None) or min(_USUAL_OUTPUT, max(1, window // 4) if window else 2**30)
    return Prices(input=10**6, output=10**6, max_output=most)
