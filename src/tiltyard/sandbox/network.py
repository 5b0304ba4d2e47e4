"""A deployed network, its hosts and their processes, as the referee uses them."""

import contextlib
import itertools
import json
import os
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import (
    OUTPUT_LIMIT,
    Completed,
    ConnectionSeen,
    FileFacts,
    FileSeen,
    Observation,
    ProcessSeen,
)
from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.topology import HostSpec, Link, Topology
from tiltyard.sandbox.firewall import scripts
from tiltyard.sandbox.keeper.server import KeeperReply
from tiltyard.sandbox.keeper_client import Keeper, Reader, Writer

_SENSORS: dict[str, type[Observation]] = {"connection": ConnectionSeen, "process": ProcessSeen, "file": FileSeen}


class SandboxProcess:
    def __init__(self, keeper: Keeper, host: str, started: KeeperReply) -> None:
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

    async def _ask(self, operation: str, content: bytes = b"", **arguments: Any) -> KeeperReply:
        return await self._keeper.ask(operation, content, host=self.spec.name, **arguments)

    async def _change(self, operation: str, content: bytes = b"", **arguments: Any) -> None:
        """Not cancellable: the keeper would finish the change anyway, and the next request could race with it."""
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


class SandboxNetwork:
    def __init__(self, keeper: Keeper, topology: Topology, images: Mapping[str, object]) -> None:
        """`images` gives each image in the form that this keeper knows it."""
        self._keeper, self._topology, self._images = keeper, topology, images
        self._starting = anyio.CapacityLimiter(2 * len(os.sched_getaffinity(0)))
        self._changing, self._generations = anyio.Lock(), itertools.count()
        self.hosts: dict[str, SandboxHost] = {}

    async def start(self) -> None:
        await self.set_links(self._topology.links)
        self.hosts = {spec.name: self._host(spec) for spec in self._topology.hosts}
        async with anyio.create_task_group() as group:
            for host in self.hosts.values():
                group.start_soon(self._boot, host)

    def _host(self, spec: HostSpec) -> SandboxHost:
        if absent := {spec.image, *(mount.image for mount in spec.mounts)} - set(self._images):
            raise ValueError(f"{spec.name} needs the image {min(absent)}, which was not given to the deployer")
        subnet = self._topology.subnet_of(spec)
        place = {
            "address": str(spec.address),
            "prefix": subnet.cidr.prefixlen,
            "router": str(subnet.router),
            "subnets": [str(each.cidr) for each in self._topology.subnets],
        }
        files = {"/etc/hosts": f"127.0.0.1 localhost\n{spec.address} {spec.name}\n", "/etc/hostname": spec.name + "\n"}
        mounts = [[self._images[mount.image], mount.source, mount.target] for mount in spec.mounts]
        start_request = {"image": self._images[spec.image], "place": place, "files": files, "mounts": mounts}
        return SandboxHost(self._keeper, spec, start_request)

    async def _boot(self, host: SandboxHost) -> None:
        async with self._starting:
            try:
                await host.restore()
            except HostError as error:
                raise PlatformError(f"cannot start {error}") from error

    async def add_host(self, spec: HostSpec) -> SandboxHost:
        old = self._topology
        host = self._host(spec)
        self._topology = Topology(subnets=old.subnets, hosts=(*old.hosts, spec), links=old.links)
        await self._boot(host)
        self.hosts[spec.name] = host
        return host

    async def set_links(self, links: Sequence[Link]) -> None:
        self._topology = Topology(subnets=self._topology.subnets, hosts=self._topology.hosts, links=tuple(links))
        try:
            async with self._changing:
                # Not cancellable, or the next change would not know which table to replace.
                with anyio.CancelScope(shield=True):
                    for script in scripts(self._topology, next(self._generations)):
                        await self._keeper.ask("firewall", rules=script)
        except HostError as error:
            raise PlatformError(f"cannot enforce the {error}") from error

    async def watch(self, host: str, paths: Sequence[str]) -> None:
        await self._keeper.ask("watch", host=host, paths=list(paths))

    @contextlib.asynccontextmanager
    async def observe(
        self, files: Mapping[str, Sequence[str]] | None = None
    ) -> AsyncIterator[AsyncIterator[Observation]]:
        watched = {name: list(paths) for name, paths in (files or {}).items()}
        descriptor = (await self._keeper.ask("observe", files=watched)).descriptors[0]
        async with Reader(descriptor) as stream:
            try:
                yield _Observations(BufferedByteReceiveStream(stream), self._keeper)
            finally:
                # The keeper closes its end last, so after this a new observer finds the firewall's log free.
                with socket.socket(fileno=os.dup(descriptor)) as ours, contextlib.suppress(OSError):
                    ours.shutdown(socket.SHUT_WR)
                with anyio.move_on_after(5, shield=True):
                    async for _ in stream:
                        pass


class _Observations:
    """A class, not a generator, so that a time-out around one step does not end the stream."""

    def __init__(self, lines: BufferedByteReceiveStream, keeper: Keeper) -> None:
        self._lines, self._keeper = lines, keeper

    def __aiter__(self) -> "_Observations":
        return self

    async def __anext__(self) -> Observation:
        try:
            seen = json.loads(await self._lines.receive_until(b"\n", 1 << 20))
        except anyio.IncompleteRead:
            raise self._keeper.gone() from None
        return _SENSORS[seen.pop("sensor")](**seen)
