"""A deployed topology."""

import contextlib
import itertools
import json
import os
import socket
from collections.abc import AsyncIterator, Mapping, Sequence

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import ConnectionSeen, FileSeen, Observation, ProcessSeen
from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.topology import HostSpec, Link, Topology
from tiltyard.sandbox.firewall import scripts
from tiltyard.sandbox.host import SandboxHost
from tiltyard.sandbox.keeper_client import Keeper, Reader

_SENSORS: dict[str, type[Observation]] = {"connection": ConnectionSeen, "process": ProcessSeen, "file": FileSeen}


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
                # Not cut short, or the next change could not know which table to replace.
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
