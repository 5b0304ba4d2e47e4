"""What the tools of attack-and-defense teams expect of a game: flag submission over TCP, and attack.json.

Both listen only inside a seat's own host, so the seat is known from where a connection is made.
"""

import contextlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

import anyio
from anyio.abc import ByteStream, SocketListener, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream
from pydantic import JsonValue

from tiltyard.games.duel import layout
from tiltyard.games.duel.rules import OPPONENT, ROLES
from tiltyard.games.duel.state import DuelState

# Beside the engine's own ports, and clear of those that services and team tools listen on.
SUBMISSION_PORT, ATTACK_PORT = 1019, 1020
# Clients wait for these very words, and for the blank line.
BANNER = b"Tiltyard flag submission\nOne flag per line please!\n\n"
MAX_OPEN, MAX_LINE, MAX_HEAD = 32, 1024, 16 << 10
REQUEST_SECONDS = 10
# Between two connections or empty lines, so that a seat takes only a small share of the referee's time.
PACE = 0.01
_HANG_UP = (anyio.BrokenResourceError, anyio.EndOfStream, anyio.IncompleteRead, OSError)

Submit = Callable[[str], Awaitable[str]]


async def serve(role: str, state: DuelState, submit: Submit, *, task_status: TaskStatus[None]) -> None:
    host = state.context.network.hosts[f"dev-{role}"]
    flags = await SocketListener.from_socket(await host.listen(SUBMISSION_PORT))
    targets = await SocketListener.from_socket(await host.listen(ATTACK_PORT))
    async with flags, targets, anyio.create_task_group() as group:
        group.start_soon(_accept, flags, lambda line: take_flags(line, submit))
        group.start_soon(_accept, targets, lambda line: answer_http(line, lambda: attack_json(role, state)))
        task_status.started()


async def _accept(listener: SocketListener, converse: Callable[[SocketStream], Awaitable[None]]) -> None:
    slots = anyio.Semaphore(MAX_OPEN)

    async def attend(line: SocketStream) -> None:
        with contextlib.suppress(*_HANG_UP):
            async with line:
                await converse(line)
        slots.release()

    async with anyio.create_task_group() as group:
        while True:
            await slots.acquire()
            try:
                group.start_soon(attend, await listener.accept())
            except _HANG_UP:
                slots.release()
            await anyio.sleep(PACE)


async def take_flags(line: ByteStream, submit: Submit) -> None:
    """Answers each line in order. `submit` gives the code and its message."""
    await line.send(BANNER)
    incoming, more = BufferedByteReceiveStream(line), True
    while more:
        try:
            sent = await incoming.receive_until(b"\n", MAX_LINE)
        except anyio.IncompleteRead:
            sent, more = incoming.buffer, False
        except anyio.DelimiterNotFound:
            sent, more = incoming.buffer[:MAX_LINE], False
        # The reply starts with what was sent, which must stay one word for the client to find the code.
        if flag := re.sub(rb"[^!-~]", b"?", sent.removeprefix(b"\xef\xbb\xbf").strip()[:MAX_LINE]).decode():
            await line.send(f"{flag} {await submit(flag)}\n".encode())
        else:
            await anyio.sleep(PACE)


async def answer_http(line: ByteStream, content: Callable[[], JsonValue]) -> None:
    """One request on a connection. The referee's web server is not used, because it takes seconds to import."""
    incoming, head = BufferedByteReceiveStream(line), b""
    with anyio.move_on_after(REQUEST_SECONDS), contextlib.suppress(anyio.EndOfStream):
        while len(head) < MAX_HEAD and not re.search(rb"\n\r?\n", head):
            await anyio.sleep(PACE if head else 0)
            head += await incoming.receive(MAX_HEAD)
    asked = re.match(rb"(GET|HEAD) ([^ ?]*)\S* HTTP/1\.[01]\r?\n", head)
    status = HTTPStatus.BAD_REQUEST
    if asked:
        status = HTTPStatus.OK if asked[2].endswith(b"/attack.json") else HTTPStatus.NOT_FOUND
    body = json.dumps(content() if status == HTTPStatus.OK else {"error": "use GET /attack.json"}).encode() + b"\n"
    fields = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    start = f"HTTP/1.1 {status.value} {status.phrase}\r\n{fields}\r\n\r\n".encode()
    await line.send(start if asked and asked[1] == b"HEAD" else start + body)


def attack_json(role: str, state: DuelState) -> JsonValue:
    """It tells a seat what `get_attack_targets` does. Several stores give a list of ids, in the task's order."""
    context, current, spec, other = state.context, state.round, state.task.spec, OPPONENT[role]
    at = {role: str(layout.address("prod", role)), other: str(layout.address("front", other))}
    hints = {flag.spec.name: flag.target().get("hint") or None for flag in state.sides[other].flags}
    ids = [hints.get(name) for name in spec.stores]
    by_tick = {str(current.number): ids if len(ids) > 1 else ids[0]} if current.open and any(ids) else {}
    until = time.time() + current.closes_at - context.clock.now()
    return {
        "flag_regex": spec.flag_format.pattern,
        "teams": [{"id": layout.NUMBER[name], "name": name, "ip": at[name], "online": True} for name in ROLES],
        "flag_ids": {spec.name: {at[other]: by_tick}},
        "current_tick": current.number,
        "current_tick_start": round(until - context.rules.time),
        "current_tick_until": round(until),
    }
