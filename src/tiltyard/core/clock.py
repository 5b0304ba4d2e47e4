"""Time as games see it, and the rate limit built on it."""

from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds on the scale of the events' `t`."""

    async def sleep_until(self, moment: float) -> None: ...


class RateLimit:
    """A token bucket: `burst` at once, refilled at `per_second`."""

    def __init__(self, clock: Clock, per_second: float, burst: float) -> None:
        self._clock, self._rate, self._burst = clock, per_second, burst
        self._tokens, self._at = burst, clock.now()

    def take(self, cost: float = 1) -> float:
        """Spends `cost` and returns 0, or spends nothing and returns the seconds to wait."""
        now = self._clock.now()
        self._tokens = min(self._burst, self._tokens + (now - self._at) * self._rate)
        self._at = now
        if self._tokens < cost:
            return (cost - self._tokens) / self._rate
        self.charge(cost)
        return 0.0

    def charge(self, cost: float) -> None:
        """Spends `cost` even into debt, for what turns out dearer than it looked."""
        self._tokens -= cost
