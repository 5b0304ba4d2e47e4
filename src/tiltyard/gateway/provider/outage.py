"""Tells a provider's failure from one that the seat brought on itself, by asking the provider directly."""

from collections.abc import Awaitable, Callable

import anyio

from tiltyard.core.clock import Clock
from tiltyard.core.models import ModelAccess, ProviderChecked
from tiltyard.core.play import TimePlayed
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.provider.client import ProviderClient
from tiltyard.gateway.provider.control import ControlAnswer, ControlCheck, When

# An outage that passes still voids the episode if it takes this much of the seat's time, and that is not given back.
LOST_SHARE, LOST_SECONDS = 0.25, 15
# Long enough for any harness to start and make its first call.
STARTUP_SECONDS = 30
# Waits for the seat's calls in flight to end, and returns whether there were any.
Drain = Callable[[], Awaitable[bool]]


class OutageWatch:
    """Any call that fails makes the gateway send a control request. Only that request's result counts."""

    def __init__(
        self, seat: str, access: ModelAccess, client: ProviderClient, clock: Clock, limits: GatewayLimits, drain: Drain
    ) -> None:
        self._seat, self._access, self._client, self._clock = seat, access, client, clock
        self._limits, self._drain = limits, drain
        self._alarm, self._resumed, self._checking = anyio.Event(), anyio.Event(), anyio.Lock()
        self._resumed.set()
        self._suspected, self._not_before, self._interval = False, 0.0, 0.0
        self._answered = self._succeeded = False
        self._first_call: float | None = None
        # The latest failure that the control request shared, if no call of the seat's has succeeded since.
        self._shared: ControlAnswer | None = None
        self._down_seconds = 0.0

    def sent(self) -> None:
        self._first_call = self._clock.now() if self._first_call is None else self._first_call

    def ended(self, *, ok: bool, answered: bool) -> None:
        """A call is `answered` if it got output, or a prompt error."""
        self._answered |= answered
        self._succeeded = ok
        if ok:
            self._suspected, self._shared = False, None
        else:
            self.suspect()

    def suspect(self) -> None:
        self._suspected = True
        self._alarm.set()

    async def unpaused(self) -> None:
        while not self._resumed.is_set():
            await self._resumed.wait()

    async def keep_checking(self, judge: Callable[[ProviderChecked], None], flying: Callable[[], bool]) -> None:
        while True:
            await self._alarm.wait()
            await self._clock.sleep_until(self._not_before)
            self._alarm = anyio.Event()
            async with self._checking:
                if self._suspected:
                    judge(await self._check("during", alone=not flying()))

    async def last_checks(self, played: TimePlayed, judge: Callable[[ProviderChecked], None]) -> None:
        """For a seat that has stopped, with no call in flight. It waits as long as a check during play."""
        async with self._checking:
            if self._suspected:
                judge(await self._check("after", alone=True))
            if cause := self._reason_to_void(played):
                judge(ControlCheck(self._seat, self._access, self._client, "after").verdict("provider", cause))

    async def _check(self, when: When, *, alone: bool) -> ProviderChecked:
        control = ControlCheck(self._seat, self._access, self._client, when)
        limits, began = self._limits, self._clock.now()
        self._suspected = False
        answer = await control.ask(limits.control_timeout)
        if answer.fault is None:
            # The checks are the platform's cost, so a seat whose own requests keep failing gets ever fewer.
            self._interval = min(max(2 * self._interval, limits.control_pause), limits.control_interval)
            self._not_before = self._clock.now() + self._interval
            return control.verdict()
        self._resumed, self._interval = anyio.Event(), 0.0
        # The seat's own calls may be what overloads the provider, so a failure counts only with none in flight.
        alone &= not await self._drain()
        since, pause = began if alone else self._clock.now(), limits.control_pause
        shared = answer if alone and not answer.rate_limited else None
        while True:
            await self._clock.sleep_until(self._clock.now() + pause)
            if (answer := await control.ask(limits.control_timeout)).fault is None:
                break
            if self._clock.now() - since >= (limits.lasting_rate_limit if answer.rate_limited else limits.lasting):
                return control.verdict_on(answer)
            shared, pause = shared if answer.rate_limited else answer, min(2 * pause, 4 * limits.control_pause)
        if shared:
            self._down_seconds += self._clock.now() - since
            self._shared = None if self._succeeded else shared
        self._resumed.set()
        return control.verdict()

    def _reason_to_void(self, played: TimePlayed) -> str | None:
        """How the provider spoiled the seat's play, although it answers the control request now."""
        seconds, first = played.stopped - played.started, self._first_call
        if self._shared:
            failure = f"{self._shared.summary}, as did the gateway's own request"
            return f"the seat's last call failed with {failure}, and it made no good one afterwards. Try again."
        if played.raced and (lost := self._down_seconds - played.given_back) > max(LOST_SECONDS, LOST_SHARE * seconds):
            return f"it was down for {lost:.0f} s of the seat's {seconds:.0f} s. Try again."
        waited = 0 if first is None or self._answered or played.last_move > first else played.stopped - first
        # A seat that asked late, or gave up soon, may have chosen a slow request to get out of a loss.
        if waited > max(seconds / 2, seconds - STARTUP_SECONDS) and (played.raced or waited > self._limits.lasting):
            return f"it answered none of the seat's calls, in {waited:.0f} s. Check the server, or allow more time."
        return None
