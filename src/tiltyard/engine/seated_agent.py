"""One agent's time in its seat: set up, started, stopped, and its model calls settled."""

import math
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup, TaskStatus

from tiltyard.core.errors import HostError, PlatformError, explain, leaves
from tiltyard.core.events import AgentEnded
from tiltyard.core.play import Allowance, TimePlayed
from tiltyard.engine import seat_services
from tiltyard.engine.event_log import EventLog
from tiltyard.engine.player import Player
from tiltyard.engine.seat import LiveSeat

if TYPE_CHECKING:
    from tiltyard.engine.metered_model import MeteredModel


class SeatedAgent:
    """`raced` is false once it is known that the seat's time limit did not decide when its play ended."""

    def __init__(self, seat: LiveSeat, player: Player, log: EventLog) -> None:
        self.seat, self._player, self._log = seat, player, log
        self.model: MeteredModel | None = None
        self.agent_gone, self.settled = anyio.Event(), anyio.Event()
        self.started, self.stopped, self.extra_time, self.raced = math.inf, math.inf, 0.0, True
        self._playing = anyio.CancelScope()
        self._system_pids: set[int] = set()

    async def attend(self, allowance: Allowance, go: anyio.Event, *, task_status: TaskStatus[None]) -> None:
        """Tools are served until the seat is stopped, since an agent may leave programs running when it returns."""
        try:
            async with anyio.create_task_group() as metering:
                with self._playing:
                    await self._play(allowance, go, metering, task_status)
                if self.model and self.started < self.stopped:
                    played = TimePlayed(self.started, self.seat.last_call, self.stopped, self.extra_time, self.raced)
                    await self.model.gateway.finish(played)
                metering.cancel_scope.cancel()
        finally:
            self.settled.set()

    def stop(self) -> None:
        self.stopped = min(self.stopped, self._log.now())
        self.end_play()
        self._playing.cancel()

    def end_play(self) -> None:
        if self.model:
            self.model.gateway.end_when(lambda: True)

    @property
    def exhausted(self) -> bool:
        return self.model is not None and (self.model.spent or self.model.refused)

    async def can_act(self) -> bool:
        return not self.agent_gone.is_set() or not await self._processes() <= self._system_pids

    async def _processes(self) -> set[int]:
        try:
            return {process.pid for process in await self.seat.host.processes()}
        except HostError:
            return set()

    async def _play(self, allowance: Allowance, go: anyio.Event, metering: TaskGroup, ready: TaskStatus[None]) -> None:
        async with anyio.create_task_group() as group:
            try:
                self.model = await seat_services.start(self.seat, self._player, allowance, self._log, group, metering)
                self._system_pids = await self._processes()
                await self._set_up()
                ready.started()
                await go.wait()
                self.started = self._log.now()
                await self._run()
            finally:
                self.agent_gone.set()

    async def _set_up(self) -> None:
        try:
            await self._player.agent.setup(self.seat)
        except Exception as error:
            raise PlatformError(f"the agent in the seat {self.seat.role} cannot be set up: {explain(error)}") from error

    async def _run(self) -> None:
        seat = self.seat
        ending = AgentEnded(seat=seat.role, how="stopped")
        try:
            await self._player.agent.run(seat)
            ending = AgentEnded(seat=seat.role, how="finished")
        except Exception as error:
            if any(isinstance(leaf, PlatformError) for leaf in leaves(error)):
                raise
            ending = AgentEnded(seat=seat.role, how="failed", detail=explain(error), last_lines=seat.output.last_lines)
        finally:
            seat.output.finish()
            self._log.record(ending)
