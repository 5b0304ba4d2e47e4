"""A seat's limits on money, turns and tokens. Each is a budget, in its own unit."""

from dataclasses import dataclass
from decimal import Decimal

from tiltyard.core.models import CallOutcome, Prices, Usage
from tiltyard.core.play import Allowance
from tiltyard.gateway.billing import BYTES_PER_TOKEN
from tiltyard.gateway.budget import Hold, Ledger, quote
from tiltyard.gateway.request import ModelRequest
from tiltyard.gateway.wire import Denied

_A_TURN = Prices(input=0, output=0, per_call=1)
# Where nothing says how long a reply can be, no output limit is added until fewer tokens than this are left.
_USUAL_OUTPUT = 16_384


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
