"""The cache of image layers, and the hosts that build them."""

import contextlib
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from types import MappingProxyType
from typing import Any

import anyio

from tiltyard.core.errors import HostError, NotReady, unwrapped
from tiltyard.core.topology import TOOLBOX, HostSpec
from tiltyard.sandbox import recipes, system
from tiltyard.sandbox.keeper_client import Keeper
from tiltyard.sandbox.network import SandboxHost
from tiltyard.sandbox.runc import machine
from tiltyard.sandbox.runc.session import start_keeper

BUILDER = "builder"
SPARE_DISK = 256 << 20
# Under /dev, so that no layer keeps the mount point.
_LENT = "/dev/.toolbox"
PYTHON = [f"{_LENT}/bin/ld.so", "--library-path", f"{_LENT}/lib", f"{_LENT}/bin/python3", "-IB"]


@dataclass(frozen=True)
class Root:
    """A container in the cache: its layers from the bottom up, and its settings in the form of Docker's `Config`.

    `origins` says, for each image's name that went into it, what the name stood for.
    """

    layers: tuple[str, ...]
    config: Mapping[str, Any] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)


def built(layer: str) -> bool:
    return (machine.store() / layer / "digest").exists()


def digests(layers: Sequence[str]) -> bytes:
    return b"".join((machine.store() / layer / "digest").read_bytes() for layer in layers)


async def ensure(layer: str, make: Callable[[Keeper, str], Awaitable[str]], *, sealed: bool = True) -> None:
    """`make` fills a draft and returns its digest. Only a whole layer gets its name, so a failure leaves none."""
    if built(layer):
        return
    store, draft = machine.store(), f"{layer}.draft"
    async with system.locked(store / f"{layer}.lock"):
        if built(layer):
            return
        try:
            async with start_keeper(sealed=sealed) as keeper, contextlib.AsyncExitStack() as stack:
                leftovers = [f"{draft}.scratch", draft]
                stack.push_async_callback(_remove, keeper, leftovers)
                await keeper.ask("remove", names=[layer, *leftovers])
                (store / draft / "digest").write_text(await make(keeper, draft))
                leftovers.remove(draft)
            # Only now has the builder let go of the files.
            (store / draft).rename(store / layer)
        except (HostError, OSError) as error:
            raise NotReady(f"cannot build an image layer in {store}: {error}. Run: tiltyard doctor") from error


async def _remove(keeper: Keeper, names: list[str]) -> None:
    with anyio.CancelScope(shield=True), contextlib.suppress(HostError):
        await keeper.ask("remove", names=names)


@contextlib.asynccontextmanager
async def builder(
    keeper: Keeper,
    below: Sequence[str],
    scratch: str | None,
    toolbox: Root | None = None,
    shown: Mapping[str, Root] = MappingProxyType({}),
) -> AsyncIterator[SandboxHost]:
    """A host with no place in any network: it shares its keeper's. It writes to memory, or to `scratch` on disk."""
    request = {
        "image": {"layers": list(below), "init": f"{_LENT if toolbox else '/usr'}/bin/catatonit"},
        "mounts": [[{"layers": toolbox.layers}, TOOLBOX, _LENT]] if toolbox else [],
        "whole": {target: root.layers for target, root in shown.items()},
    }
    spec = HostSpec(name=BUILDER, address=IPv4Address("127.0.0.1"), limits=recipes.BUILD_LIMITS)
    host = SandboxHost(keeper, spec, request | {"place": None, "files": {}, "scratch": scratch})
    await host.restore()
    try:
        async with anyio.create_task_group() as group:
            if scratch:
                group.start_soon(guard_disk)
            yield host
            group.cancel_scope.cancel()
    except ExceptionGroup as errors:
        with anyio.CancelScope(shield=True), contextlib.suppress(HostError):
            await host.stop()
        raise unwrapped(errors) from None


async def guard_disk() -> None:
    """Raises NotReady before the cache's disk is full."""
    store = machine.store()
    while shutil.disk_usage(store).free > SPARE_DISK:
        await anyio.sleep(0.1)
    raise NotReady(f"the disk of {store} is nearly full, so the build was stopped. Free some, or set TILTYARD_CACHE.")


async def make_layer(
    name: str,
    below: Sequence[str],
    work: Callable[[SandboxHost], Awaitable[None]],
    *,
    sealed: bool = True,
    on_disk: bool = False,
    toolbox: Root | None = None,
    shown: Mapping[str, Root] = MappingProxyType({}),
) -> None:
    """Keeps what `work` writes in a host on the layers `below`, unless the layer `name` is cached.

    With a `toolbox`, the layers need no program of their own, and PYTHON runs there. Each of `shown` is read-only.
    A host that is not `sealed` has the machine's own network, so it must run nothing of a task's.
    """

    async def make(keeper: Keeper, draft: str) -> str:
        async with builder(keeper, below, f"{draft}.scratch" if on_disk else None, toolbox, shown) as host:
            await work(host)
        return str((await keeper.ask("capture", host=BUILDER, draft=draft)).value)

    await ensure(name, make, sealed=sealed)
