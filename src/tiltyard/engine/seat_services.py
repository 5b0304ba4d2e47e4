"""What the referee serves inside a seat's host: the `arena` command, MCP and the model gateway.

The HTTP libraries take seconds to import. So they are loaded before the clock starts for a seat that has a model,
and at the first connection for any other, which for a bot never comes.
"""

import importlib
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup, TaskStatus

from tiltyard.core.agent import Endpoint
from tiltyard.core.play import Allowance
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


async def start(
    seat: LiveSeat, player: Player, allowance: Allowance, log: EventLog, tasks: TaskGroup, metering: TaskGroup
) -> "MeteredModel | None":
    """The servers run in `tasks`. The gateway runs in `metering`, which outlasts them to settle the last calls."""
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

        await http_server.serve(listener, model.gateway if model else metered_model.no_model)

    model = None
    if player.upstream:
        await anyio.to_thread.run_sync(_import_libraries)
        from tiltyard.engine.metered_model import MeteredModel

        effort = player.entrant.effort
        model = seat.model = MeteredModel(seat.role, player.upstream, effort, allowance, gateway, log, tasks)
        await metering.start(model.gateway.run)
    await tasks.start(tool_server.serve, seat)
    await tasks.start(_on_demand, seat, MCP_PORT, serve_tools)
    await tasks.start(_on_demand, seat, GATEWAY_PORT, serve_models)
    return model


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
