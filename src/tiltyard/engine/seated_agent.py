"""One agent's time in its seat: its tools and its model are served, it plays, and its model calls are settled.

The HTTP libraries take seconds to import. So they are loaded before the clock starts for a seat that has a model,
and at the first connection for any other, which for a bot never comes.
"""

import importlib
import math
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup, TaskStatus

from tiltyard.agents import software
from tiltyard.core.agent import Endpoint
from tiltyard.core.errors import HostError, PlatformError, explain, leaves
from tiltyard.core.events import AgentEnded
from tiltyard.core.play import Allowance, TimePlayed
from tiltyard.engine import tool_server
from tiltyard.engine.event_log import EventLog
from tiltyard.engine.player import Player
from tiltyard.engine.seat import LiveSeat
from tiltyard.gateway.access import host_environment

if TYPE_CHECKING:
    from tiltyard.engine.metered_model import MeteredModel

# Below 1024, where no task's service listens, and not among the ports that `fetch` refuses.
GATEWAY_PORT, MCP_PORT = 1022, 1023
_HEAVY = ("tiltyard.engine.mcp_server", "tiltyard.engine.metered_model")
# Python can hand one thread a module that another has only half imported.
_importing = threading.Lock()


class SeatedAgent:
    """`raced` is false once it is known that the seat's time limit did not decide when its play ended."""

    def __init__(self, seat: LiveSeat, player: Player, log: EventLog) -> None:
        self.seat, self._player, self._log = seat, player, log
        seat.on_notice = player.on_notice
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
                await self._serve(allowance, group, metering)
                self._system_pids = await self._processes()
                await self._set_up()
                ready.started()
                await go.wait()
                self.started = self._log.now()
                await self._run()
            finally:
                self.agent_gone.set()

    async def _serve(self, allowance: Allowance, tasks: TaskGroup, metering: TaskGroup) -> None:
        """Serves `arena`, MCP and the gateway in `tasks`. `metering` outlasts them, to settle the last model calls."""
        seat, player, log = self.seat, self._player, self._log
        gateway = Endpoint(f"http://127.0.0.1:{GATEWAY_PORT}", seat.token)
        chosen = {"ARENA_MODEL": player.entrant.model, "ARENA_EFFORT": player.entrant.effort}
        seat.environment = {
            **host_environment(gateway.url, gateway.key),
            **{name: value for name, value in chosen.items() if value},
            "ARENA_MCP_URL": f"http://127.0.0.1:{MCP_PORT}/mcp",
            "ARENA_TOKEN": seat.token,
        }

        async def serve_tools(listener: socket.socket) -> None:
            from tiltyard.engine import mcp_server

            await mcp_server.serve(listener, seat)

        async def serve_models(listener: socket.socket) -> None:
            from tiltyard.engine import http_server, metered_model

            await http_server.serve(listener, self.model.gateway if self.model else metered_model.no_model)

        if player.upstream:
            await anyio.to_thread.run_sync(_import_libraries)
            from tiltyard.engine.metered_model import MeteredModel

            effort = player.entrant.effort
            self.model = seat.model = MeteredModel(seat.role, player.upstream, effort, allowance, gateway, log, tasks)
            await metering.start(self.model.gateway.run)
        await tasks.start(tool_server.serve, seat)
        await tasks.start(_on_demand, seat, MCP_PORT, serve_tools)
        await tasks.start(_on_demand, seat, GATEWAY_PORT, serve_models)

    async def _set_up(self) -> None:
        try:
            if self._player.gathering:
                await software.link(self.seat.host)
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


async def _on_demand(
    seat: LiveSeat, port: int, serve: Callable[[socket.socket], Awaitable[None]], *, task_status: TaskStatus[None]
) -> None:
    with await seat.host.listen(port) as listener:
        task_status.started()
        await anyio.wait_readable(listener)
        # In a thread, so that the other seats and the referee's checks go on meanwhile.
        await anyio.to_thread.run_sync(_import_libraries)
        await serve(listener)


def _import_libraries() -> None:
    with _importing:
        for name in _HEAVY:
            importlib.import_module(name)
