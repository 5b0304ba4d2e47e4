"""The connection to a program that keeps running in one of the referee's own hosts."""

import contextlib
import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any

import anyio
from anyio.abc import TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import Host, Process
from tiltyard.core.errors import PlatformError
from tiltyard.core.values import as_text, storable
from tiltyard.games.duel.layout import PROGRAMS

ProgramMessage = dict[str, Any]
START_SECONDS = 120


class BackgroundProgram:
    """Requests and replies are JSON lines matched by `id`. A line with no `id` goes to `announce`."""

    _process: Process

    def __init__(self, host: Host, program: str, announce: Callable[[ProgramMessage], None] = lambda _: None) -> None:
        self._host, self._program, self._announce = host, program, announce
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[ProgramMessage], None]] = {}
        self._sending = anyio.Lock()

    async def run(
        self,
        config: Mapping[str, object],
        at_start: type[PlatformError] = PlatformError,
        *,
        task_status: TaskStatus[None],
    ) -> None:
        """No player can reach the program, so its exit is the platform's failure. At start-up it is `at_start`."""
        failure = at_start
        self._process = await self._host.spawn(["python3", "-I", f"{PROGRAMS}/{self._program}", json.dumps(config)])
        lines = BufferedByteReceiveStream(self._process.stdout)
        async with contextlib.aclosing(self._process):
            with contextlib.suppress(anyio.IncompleteRead, TimeoutError):
                with anyio.fail_after(START_SECONDS):
                    await lines.receive_until(b"\n", 1 << 10)
                task_status.started()
                failure = PlatformError
                while True:
                    line = await lines.receive_until(b"\n", 4 << 20)
                    message = json.loads(storable(json.dumps(json.loads(line), ensure_ascii=False)))
                    self._waiting.pop(message.get("id"), self._announce)(message)
            output = b""
            with anyio.move_on_after(1):
                async for chunk in self._process.stderr:
                    output += chunk
        raise failure(f"{self._program} stopped in {self._host.spec.name}: {as_text(output[-1000:]).strip()}")

    async def ask(self, **request: object) -> ProgramMessage:
        number, answered, reply = next(self._ids), anyio.Event(), {}

        def deliver(message: ProgramMessage) -> None:
            reply.update(message)
            answered.set()

        self._waiting[number] = deliver
        # If the program has gone, `run` says why and ends the episode.
        with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async with self._sending:
                await self._process.stdin.send(json.dumps({"id": number, **request}).encode() + b"\n")
        await answered.wait()
        return reply
