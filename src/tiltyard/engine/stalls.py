"""Records the machine's stalls, and voids an episode whose result they could have moved."""

import contextlib
import math
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import anyio

from tiltyard.core.errors import MachineFailure, PlatformError, explain, fault_of
from tiltyard.core.events import Event, MachineStalled, Started, of_kind
from tiltyard.core.game import Plan
from tiltyard.engine.event_log import EventLog
from tiltyard.engine.heartbeat import Heartbeat
from tiltyard.engine.step_clock import StepClock

LONG_PAUSE = 10
# A stall this long counts against any failed check within NEAR seconds of it.
NOTICEABLE, NEAR = 2, 10
# Of the play against a clock, stalls of one kind must pass both a share and these seconds. A plan has overload's share.
PAUSE_SHARE, LEAST_STALLED = 0.1, {"pause": 3, "overload": 5}
_LOOK_SECONDS = 0.5
_CURE = "Keep the machine awake, and run less on it at once."


class Interval(NamedTuple):
    start: float
    end: float


def _overlap(event: Event, stall: MachineStalled, span: Interval) -> float:
    return max(0.0, min(event.t, span.end) - max(event.t - stall.seconds, span.start))


def _described(stall: MachineStalled, seconds: float) -> str:
    if stall.kind == "pause":
        return f"the referee was paused for {seconds:.0f} s"
    pressure = f", under a CPU pressure of {stall.pressure['cpu']:.0%}" if "cpu" in stall.pressure else ""
    return f"the machine was overloaded for {seconds:.0f} s, and ran {stall.slowdown:.0f} times too slowly{pressure}"


def moved(
    events: Sequence[Event], started: float, raced: Sequence[Interval] = (), overload_share: float = Plan.overload_share
) -> str | None:
    """Why a stall could have moved the result. `raced` are the spans of play in which every second counted.

    Stalls before play `started` do not count. `events` need hold only the stalls and the time-critical facts.
    """
    stalls = [(event, stall) for event, stall in of_kind(events, MachineStalled) if event.t > started]
    critical = [event for event in events if event.t >= started and event.fact.time_critical()] if stalls else []
    for event, stall in stalls:
        seconds = _overlap(event, stall, Interval(started, math.inf))
        if stall.kind == "pause" and seconds >= LONG_PAUSE:
            return _described(stall, seconds)
        near = (each for each in critical if event.t - seconds - NEAR <= each.t <= event.t + NEAR)
        if seconds >= NOTICEABLE and (hit := next(near, None)):
            return f"{_described(stall, seconds)}, close to event {hit.seq} ({hit.fact.type})"
    played = sum(span.end - span.start for span in raced)
    for kind, least in LEAST_STALLED.items():
        share = PAUSE_SHARE if kind == "pause" else overload_share
        chosen = [(event, stall) for event, stall in stalls if stall.kind == kind]
        if (seconds := sum(_overlap(*each, span) for each in chosen for span in raced)) > max(least, share * played):
            return f"{_described(chosen[-1][1], seconds)}, in {played:.0f} s of play"
    return None


class StallWatch:
    """The engine shows it every event, and tells it which spans of play were `raced`.

    A `step_clock` leaves out pauses, and the time between steps, so with one only an overload during a step is a stall.
    """

    def __init__(self, plan: Plan, step_clock: StepClock | None = None) -> None:
        self._plan, self._started, self._step_clock = plan, math.inf, step_clock
        self.raced: list[Interval] = []
        self._events: list[Event] = []

    def note(self, event: Event) -> None:
        if isinstance(event.fact, Started):
            self._started = event.t
        elif isinstance(event.fact, MachineStalled) or event.fact.time_critical():
            self._events.append(event)

    @contextlib.asynccontextmanager
    async def watching(self, log: EventLog) -> AsyncIterator[None]:
        clock = self._step_clock
        heartbeat = Heartbeat(self._plan.overload_slowdown, lambda: clock.running if clock else True)

        def record_stalls() -> None:
            while not heartbeat.stalls.empty():
                if (stall := heartbeat.stalls.get()).kind != "pause" or not clock:
                    log.record(stall)

        async def keep_watch() -> None:
            judged = 0
            while True:
                await anyio.sleep(_LOOK_SECONDS)
                record_stalls()
                if judged < len(self._events):
                    judged = len(self._events)
                    self._judge(())

        heartbeat.start()
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(keep_watch)
                try:
                    yield
                finally:
                    group.cancel_scope.cancel()
                    heartbeat.stop()
                    record_stalls()
        except ExceptionGroup as failure:
            if failure.split(PlatformError)[1] is None and fault_of(failure) in ("platform", "task"):
                self._take_the_blame(failure, log.now())
            raise
        self._judge(self.raced)

    def _judge(self, raced: Sequence[Interval]) -> None:
        if cause := moved(self._events, self._started, raced, self._plan.overload_share):
            raise MachineFailure(f"{cause}, which could have moved the result. {_CURE}")

    def _take_the_blame(self, failure: ExceptionGroup[Exception], now: float) -> None:
        """A host that does not come up in time on a stalled machine says nothing about the task."""
        for event, stall in of_kind(self._events, MachineStalled):
            if stall.seconds >= NOTICEABLE and now - event.t <= NEAR:
                cause = f"{_described(stall, stall.seconds)}. {_CURE} This failed meanwhile: {explain(failure)}"
                raise MachineFailure(cause) from failure
