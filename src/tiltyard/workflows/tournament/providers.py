"""The season's own checks of its entrants' providers: before play, and in place of episodes while one is down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import anyio

from tiltyard.core.errors import Fault
from tiltyard.store.journal import ProviderCharge
from tiltyard.workflows.tournament.executor import Executor, Worker
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.resolved import ResolvedSeason

MOST_AT_ONCE = 8


@dataclass(frozen=True)
class CheckFailure:
    fault: Fault
    cause: str


class Providers:
    """`write` adds a line to the journal, and says whether it could. A check that is not on record is not sent."""

    def __init__(
        self,
        resolved: ResolvedSeason,
        executor: Executor,
        ledger: SeasonLedger,
        write: Callable[[ProviderCharge], bool],
    ) -> None:
        self._resolved, self._executor, self._ledger, self._write = resolved, executor, ledger, write
        self._trusted: set[str] = set()
        self.to_check: set[str] = set()

    def require(self, entrants: Iterable[str]) -> None:
        self.to_check |= (self._resolved.check_ceilings.keys() & entrants) - self._trusted

    def check_again(self, entrants: Iterable[str]) -> None:
        self._trusted -= (doubted := set(entrants))
        self.require(doubted)

    async def check(self, worker: Worker) -> CheckFailure | None:
        """Checks each entrant in `to_check`. Of several failures, it returns one that waiting cannot cure."""
        failures: list[CheckFailure] = []
        limiter = anyio.Semaphore(MOST_AT_ONCE)

        async def check_one(name: str) -> None:
            async with limiter:
                if failure := await self._check(name, worker):
                    failures.append(failure)

        async with anyio.create_task_group() as group:
            for name in sorted(self.to_check):
                group.start_soon(check_one, name)
        return min(failures, key=lambda failure: (failure.fault == "provider", failure.cause), default=None)

    async def _check(self, name: str, worker: Worker) -> CheckFailure | None:
        number, ceiling = self._ledger.next_check, self._resolved.check_ceilings[name]
        if not self._write(ProviderCharge(number=number, entrant=name, charged_usd=ceiling, estimated=True)):
            return None
        self._ledger.charge_check(number, ceiling, estimated=True, this_run=True)
        if (checked := await self._executor.check(self._resolved.candidates[name], worker)) is None:
            return CheckFailure("provider", f"{name}: the worker that was checking its provider was lost")
        self._write(ProviderCharge(number=number, entrant=name, charged_usd=checked.cost_usd, estimated=False))
        self._ledger.charge_check(number, checked.cost_usd, estimated=False, this_run=True)
        if checked.outage:
            return CheckFailure(checked.fault or "provider", f"{name}: {checked.detail}")
        self._trusted.add(name)
        self.to_check.discard(name)
        return None
