"""Answers the `arena` command: one JSON line in and one out, on a socket that exists only in the seat's host."""

import contextlib
import json
import secrets
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import SocketListener, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.topology import TOOLBOX_COMMANDS
from tiltyard.engine import arena
from tiltyard.engine.seat import MAX_CALL_BYTES, LiveSeat

PORT = 1021
MAX_OPEN_CALLS = 32
# JSON's escapes can make the line six times the size of the text in it.
MAX_LINE = 6 * MAX_CALL_BYTES + 1024
_HANG_UP = (anyio.BrokenResourceError, anyio.EndOfStream, anyio.IncompleteRead, OSError)


async def serve(seat: LiveSeat, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
    command, python = Path(arena.__file__).read_text(), f"{TOOLBOX_COMMANDS}/python3"
    if await seat.host.stat(python):
        command = command.replace("/usr/bin/python3", python, 1)
    await seat.host.write("/usr/local/bin/arena", command.encode(), mode=0o755)
    await seat.host.write(arena.SEAT_FILE, json.dumps({"port": PORT, "token": seat.token}).encode())
    slots = anyio.Semaphore(MAX_OPEN_CALLS)

    async def attend(line: SocketStream) -> None:
        try:
            async with line:
                await _converse(line, seat)
        finally:
            slots.release()

    listener = await SocketListener.from_socket(await seat.host.listen(PORT))
    async with listener, anyio.create_task_group() as group:
        task_status.started()
        while True:
            await slots.acquire()
            try:
                group.start_soon(attend, await listener.accept())
            except _HANG_UP:
                slots.release()
            # A seat that connects without end takes only this share of the referee's time.
            await anyio.sleep(0.005)


async def _converse(line: SocketStream, seat: LiveSeat) -> None:
    request: bytes | None = None
    try:
        with anyio.fail_after(10):
            request = await BufferedByteReceiveStream(line).receive_until(b"\n", MAX_LINE)
    except anyio.DelimiterNotFound:
        pass
    except _HANG_UP:
        return
    gone = anyio.Event()

    async def notice_hang_up() -> None:
        with contextlib.suppress(*_HANG_UP):
            # The rest of an oversized call is read, slowly, so that its sender gets as far as reading the refusal.
            while True:
                await line.receive()
                await anyio.sleep(0.02)
        gone.set()
        seat.wake()

    async with anyio.create_task_group() as group:
        group.start_soon(notice_hang_up)
        if request is None:
            reply = await seat.refuse_size()
        elif (call := _authentic(request, seat.token)) is None:
            reply = await seat.refuse("token", "not a call with this seat's token. Use the arena command")
        else:
            reply = await seat.dispatch(call["tool"], call["arguments"], lambda: not gone.is_set())
        with anyio.move_on_after(10), contextlib.suppress(*_HANG_UP):
            await line.send(json.dumps(reply).encode() + b"\n")
            if request is None:
                await line.send_eof()
                await gone.wait()
        group.cancel_scope.cancel()


def _authentic(request: bytes, token: str) -> dict[str, Any] | None:
    try:
        call = json.loads(request)
        genuine = secrets.compare_digest(call["token"], token)
        return call if genuine and isinstance(call["tool"], str) and isinstance(call["arguments"], dict) else None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
