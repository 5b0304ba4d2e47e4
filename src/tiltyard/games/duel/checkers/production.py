"""Lets a checker reach into its side's production host, as CyberArena's handlers expect to.

It listens only inside the checker's host. A connection has one JSON line each way.
"""

import contextlib
import json
from typing import Any

import anyio
from anyio.abc import SocketListener, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text
from tiltyard.games.duel.checkers.client import PRODUCTION_PORT
from tiltyard.games.duel.service.in_place import MAX_FILE, InPlaceService

MAX_REQUEST = 256 << 10
TIMED_OUT = 124
_HANG_UP = (anyio.BrokenResourceError, anyio.IncompleteRead, anyio.DelimiterNotFound, OSError, ValueError)


async def serve(checker: Host, service: InPlaceService, *, task_status: TaskStatus[None]) -> None:
    async def attend(line: SocketStream) -> None:
        with contextlib.suppress(*_HANG_UP):
            async with line:
                request = json.loads(await BufferedByteReceiveStream(line).receive_until(b"\n", MAX_REQUEST))
                status, output = await _answer(request, service)
                await line.send(json.dumps([status, as_text(output[-MAX_FILE:])]).encode() + b"\n")

    async with await SocketListener.from_socket(await checker.listen(PRODUCTION_PORT)) as listener:
        task_status.started()
        await listener.serve(attend)


async def _answer(request: Any, service: InPlaceService) -> tuple[int, bytes]:
    try:
        match request:
            case ["run", str(command), float(seconds)]:
                done = await service.run(command, seconds)
                return TIMED_OUT if done.status is None else done.status, done.stdout
            case ["read", str(path)]:
                return 0, await service.read(path)
            case ["reach"]:
                closed = await service.closed_ports()
                return len(closed), ", ".join(map(str, closed)).encode()
    except HostError as error:
        return 1, str(error).encode()
    raise ValueError("not a request")
