"""Runs a bot's solutions in its host. It tries them again and again, so the Python that runs them is kept."""

import contextlib
import json

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import OUTPUT_LIMIT, Completed, Host, Process

KIT = "/opt/bot"
SOLUTION_SECONDS = 60


class Solvers:
    """Each process is `programs/solver.py`, and runs one solution at a time."""

    def __init__(self) -> None:
        self._idle: list[Process] = []

    async def run(self, host: Host, solution: str, told: object) -> Completed:
        argv, env = ["python3", f"{KIT}/solver.py", str(OUTPUT_LIMIT)], {"PYTHONPATH": f"{KIT}/private/lib:{KIT}"}
        solver = self._idle.pop() if self._idle else await host.spawn(argv, env=env)
        request = json.dumps({"path": f"{KIT}/{solution}", "input": json.dumps(told)})
        async with contextlib.AsyncExitStack() as unless_answered:
            unless_answered.push_async_callback(_end, solver)
            with anyio.move_on_after(SOLUTION_SECONDS):
                try:
                    await solver.stdin.send(f"{request}\n".encode())
                    reply = BufferedByteReceiveStream(solver.stdout)
                    status, *sizes = map(int, (await reply.receive_until(b"\n", 100)).split())
                    done = Completed(status, *[await reply.receive_exactly(size) for size in sizes])
                except (anyio.BrokenResourceError, anyio.IncompleteRead):
                    return Completed(await solver.wait(), b"", await anext(aiter(solver.stderr), b""))
                unless_answered.pop_all()
                self._idle.append(solver)
                return done
        return Completed(None, b"", b"")

    async def aclose(self) -> None:
        """A solver ends when its input does."""
        with anyio.CancelScope(shield=True):
            while self._idle:
                await self._idle.pop().aclose()


async def _end(solver: Process) -> None:
    with anyio.CancelScope(shield=True):
        async with contextlib.aclosing(solver):
            await solver.kill()
