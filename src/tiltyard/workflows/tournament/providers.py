"""The season's own checks of its entrants' providers: before play, and in place of episodes while one is down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import anyio

from tiltyard.core.errors import Fault
from tiltyard.store.journal import ProviderCharge
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.roster import SeasonRoster
from tiltyard.workflows.tournament.venue import Venue, Worker

MOST_AT_ONCE = 8


@dataclass(frozen=True)
class Trouble:
    fault: Fault
    cause: str


class Providers:
    """`write` adds a line to the journal, and says whether it could. A check that is not on record is not sent."""

    def __init__(
        self, roster: SeasonRoster, venue: Venue, ledger: SeasonLedger, write: Callable[[ProviderCharge], bool]
    ) -> None:
        self._roster, self._venue, self._ledger, self._write = roster, venue, ledger, write
        self._trusted: set[str] = set()
        self.to_check: set[str] = set()

    def require(self, entrants: Iterable[str]) -> None:
        self.to_check |= (self._roster.check_ceilings.keys() & entrants) - self._trusted

    def doubt(self, entrants: Iterable[str]) -> None:
        self._trusted -= (doubted := set(entrants))
        self.require(doubted)

    async def check(self, worker: Worker) -> Trouble | None:
        """Checks each entrant in `to_check`. Of several troubles, it returns one that waiting cannot cure."""
        troubles: list[Trouble] = []
        limiter = anyio.Semaphore(MOST_AT_ONCE)

        async def check_one(name: str) -> None:
            async with limiter:
                if trouble := await self._check(name, worker):
                    troubles.append(trouble)

        async with anyio.create_task_group() as group:
            for name in sorted(self.to_check):
                group.start_soon(check_one, name)
        return min(troubles, key=lambda trouble: (trouble.fault == "provider", trouble.cause), default=None)

    async def _check(self, name: str, worker: Worker) -> Trouble | None:
        number, ceiling = self._ledger.next_check, self._roster.check_ceilings[name]
        if not self._write(ProviderCharge(number=number, entrant=name, charged_usd=ceiling, estimated=True)):
            return None
        self._ledger.charge_check(number, ceiling, estimated=True, this_run=True)
        if (checked := await self._venue.check(self._roster.tryouts[name], worker)) is None:
            return Trouble("provider", f"{name}: the worker that was checking its provider was lost")
        self._write(ProviderCharge(number=number, entrant=name, charged_usd=checked.cost_usd, estimated=False))
        self._ledger.charge_check(number, checked.cost_usd, estimated=False, this_run=True)
        if checked.outage:
            return Trouble(checked.fault or "provider", f"{name}: {checked.detail}")
        self._trusted.add(name)
        self.to_check.discard(name)
        return None
