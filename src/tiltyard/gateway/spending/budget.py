"""A seat's budgets of money, turns and tokens. A call reserves the most that it could use, and returns the rest."""

from dataclasses import dataclass
from decimal import Decimal

import anyio

from tiltyard.core.models import CallOutcome, Prices, Usage, exact
from tiltyard.core.play import Allowance
from tiltyard.gateway.bodies import Denied
from tiltyard.gateway.screening.request import ModelRequest
from tiltyard.gateway.spending.billing import BYTES_PER_TOKEN
from tiltyard.gateway.spending.sizing import DEFAULT_WINDOW

# The least output limit that the Responses API takes.
MIN_OUTPUT = 16
# The highest limit that the gateway adds to a request when it does not know the model's own. Few models
# write more, and a higher one would make each call reserve all that is left.
LONG_OUTPUT = 128_000
_A_TURN = Prices(input=0, output=0, per_call=1)
# Where nothing says how long a reply can be, no output limit is added until fewer tokens than this are left.
_USUAL_OUTPUT = 16_384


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
    kinds = ["cache_read", "cache_write", *(["cache_write_1h"] if request.found.long_cache else [])]
    inputs = [Usage(input=tokens), *(Usage(input=tokens, **{kind: tokens}) for kind in kinds)]
    fixed = max(rates.charge(usage) for rates in reachable for usage in inputs) + exact(prices.per_call)
    per_token = max(rates.charge(Usage(output=request.choices)) for rates in reachable)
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
        return Allowance(
            **{
                name: max(0.0, float(ledger.budget - ledger.spent))
                for name, ledger in self.ledgers.items()
                if ledger.budget.is_finite()
            }
        )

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
