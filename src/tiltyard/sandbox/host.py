"""A keeper's host and its processes, as the referee uses them."""

import contextlib
import socket
from collections.abc import Mapping, Sequence
from typing import Any

import anyio

from tiltyard.core.deployer import OUTPUT_LIMIT, Completed, FileFacts, ProcessSeen
from tiltyard.core.topology import HostSpec
from tiltyard.sandbox.keeper_client import Keeper, KeeperAnswer, Reader, Writer


class SandboxProcess:
    def __init__(self, keeper: Keeper, host: str, started: KeeperAnswer) -> None:
        self._keeper, self._host, self._pid = keeper, host, started.value
        self.stdin = Writer(started.descriptors[0])
        self.stdout, self.stderr, self._exit = map(Reader, started.descriptors[1:])
        self._status: int | None = None
        self._waiting = anyio.Lock()

    async def wait(self) -> int:
        async with self._waiting:
            if self._status is None:
                try:
                    self._status = int(await self._exit.receive())
                except anyio.EndOfStream:
                    raise self._keeper.gone() from None
            return self._status

    async def kill(self) -> None:
        await self._keeper.ask("kill_group", host=self._host, pid=self._pid)

    async def aclose(self) -> None:
        for stream in (self.stdin, self.stdout, self.stderr, self._exit):
            await stream.aclose()


class SandboxHost:
    def __init__(self, keeper: Keeper, spec: HostSpec, start_request: Mapping[str, Any]) -> None:
        """`start_request` is what the keeper needs to start the host: its image, place and first files."""
        self._keeper, self.spec, self._start_request = keeper, spec, start_request

    async def _ask(self, operation: str, content: bytes = b"", **arguments: Any) -> KeeperAnswer:
        return await self._keeper.ask(operation, content, host=self.spec.name, **arguments)

    async def _change(self, operation: str, content: bytes = b"", **arguments: Any) -> None:
        """The keeper finishes what it has begun, so a cancelled caller waits, or its next request could race that."""
        await anyio.lowlevel.checkpoint()
        with anyio.CancelScope(shield=True):
            await self._ask(operation, content, **arguments)

    async def restore(self) -> None:
        await self._change("start", limits=self.spec.limits.model_dump(), **self._start_request)

    async def stop(self) -> None:
        await self._ask("stop")

    async def spawn(
        self, argv: Sequence[str], *, user: int = 0, cwd: str = "/", env: Mapping[str, str] | None = None
    ) -> SandboxProcess:
        started = await self._ask("spawn", argv=list(argv), user=user, cwd=cwd, env=dict(env or {}))
        return SandboxProcess(self._keeper, self.spec.name, started)

    async def exec(
        self,
        argv: Sequence[str],
        *,
        user: int = 0,
        cwd: str = "/",
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float = 60,
    ) -> Completed:
        status, stdout, stderr = None, bytearray(), bytearray()
        with anyio.move_on_after(timeout):
            async with contextlib.aclosing(await self.spawn(argv, user=user, cwd=cwd, env=env)) as process:
                try:
                    status = await _communicate(process, stdin, {process.stdout: stdout, process.stderr: stderr})
                except anyio.get_cancelled_exc_class():
                    with anyio.CancelScope(shield=True):
                        await process.kill()
                    raise
        return Completed(status, bytes(stdout), bytes(stderr))

    async def read(self, path: str, *, limit: int = OUTPUT_LIMIT) -> bytes:
        return (await self._ask("read", path=path, limit=limit)).content

    async def write(self, path: str, content: bytes, *, mode: int = 0o644, owner: int = 0, group: int = 0) -> None:
        await self._change("write", content, path=path, mode=mode, owner=owner, group=group)

    async def stat(self, path: str, *, user: int = 0) -> FileFacts | None:
        found = (await self._ask("stat", path=path, user=user)).value
        return FileFacts(**found) if found else None

    async def processes(self) -> list[ProcessSeen]:
        return [ProcessSeen(**found) for found in (await self._ask("processes")).value]

    async def kill(self, pids: Sequence[int]) -> None:
        await self._ask("kill", pids=list(pids))

    async def listen(self, port: int) -> socket.socket:
        return socket.socket(fileno=(await self._ask("listen", port=port)).descriptors[0])


async def _communicate(process: SandboxProcess, stdin: bytes, outputs: dict[Reader, bytearray]) -> int:
    """Waits for the exit, not for the end of the output: a background child can hold the pipes open for ever."""

    async def feed() -> None:
        with contextlib.suppress(anyio.BrokenResourceError):
            async with process.stdin:
                await process.stdin.send(stdin)

    async def collect(stream: Reader, kept: bytearray) -> None:
        async for chunk in stream:
            kept += chunk[: OUTPUT_LIMIT - len(kept)]
            if len(kept) == OUTPUT_LIMIT:
                await anyio.sleep(0.002)

    async def finish() -> None:
        await process.wait()
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(feed)
        group.start_soon(finish)
        for stream, kept in outputs.items():
            group.start_soon(collect, stream, kept)
    for stream, kept in outputs.items():
        kept += stream.receive_nowait(OUTPUT_LIMIT - len(kept)) or b""
    return await process.wait()
