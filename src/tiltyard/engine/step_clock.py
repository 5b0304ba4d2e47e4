"""The clock of an episode that is bounded by steps: it stands still while the game waits for the next step."""

import asyncio
import time

_TICK_SECONDS = 0.25
# A longer gap between two readings means that the process was stopped, and counts as only this long.
_LONGEST_GAP = 4 * _TICK_SECONDS


class StepClock:
    """It is the clock of the episode's event loop, so every timer obeys it, whichever game set the timer."""

    def __init__(self) -> None:
        self._in_step = self._out_of_play = False
        self._now, self._read_at = 0.0, time.monotonic()

    @property
    def running(self) -> bool:
        return self._in_step or self._out_of_play

    def now(self) -> float:
        before, self._read_at = self._read_at, time.monotonic()
        if self.running:
            self._now += min(self._read_at - before, _LONGEST_GAP)
        return self._now

    def switch(self, in_step: bool) -> None:
        self.now()
        self._in_step = in_step

    def run_free(self, out_of_play: bool) -> None:
        """A background program can end the play between steps, and the grading that follows needs its time limits."""
        self.now()
        self._out_of_play = out_of_play

    def new_loop(self) -> asyncio.AbstractEventLoop:
        return _SteppedLoop(self)


class _SteppedLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock: StepClock) -> None:
        super().__init__()
        self._step_clock = clock
        self._tick()

    def time(self) -> float:
        return self._step_clock.now()

    def _tick(self) -> None:
        """Keeps the clock read often, so that a long wait is not taken for a stopped process."""
        self.call_later(_TICK_SECONDS, self._tick)
