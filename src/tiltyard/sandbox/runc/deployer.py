"""The runc deployer: set-up, diagnosis, images and deployment."""

import contextlib
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from tiltyard.core.deployer import Check, Isolation, Progress
from tiltyard.core.errors import NotReady
from tiltyard.core.topology import Image, Topology
from tiltyard.sandbox import diagnosis, recipes
from tiltyard.sandbox.keeper.runc.cgroups import CONTROLLERS
from tiltyard.sandbox.network import SandboxNetwork
from tiltyard.sandbox.runc import images, machine
from tiltyard.sandbox.runc.session import start_keeper

DISK_MB_FOR_BASE, DISK_MB_TO_PLAY = 1024, 64


class RuncDeployer:
    def __init__(self) -> None:
        diagnosis.require_linux()

    async def isolation(self) -> Isolation:
        await diagnosis.kernel()
        machine.require_packages()
        async with start_keeper() as keeper:
            found = (await keeper.ask("capabilities")).value
        warnings = []
        if absent := [name for name in CONTROLLERS if name not in found["controllers"]]:
            warnings.append(
                f"No cgroup is available for {', '.join(absent)}. In its place memory is limited per process, "
                "processes per user, and CPU not at all. Run as root, or under: "
                "systemd-run --user --scope -p Delegate=yes"
            )
        if not found["tmpfs_xattr"]:
            warnings.append("Before Linux 6.6, a host cannot remove or replace a folder that came from its image.")
        limits = f"cgroup v{found['cgroup']}" if found["controllers"] else "rlimits"
        return Isolation(backend="runc", level="user namespaces and seccomp", limits=limits, warnings=tuple(warnings))

    def install(self, confirm: Callable[[str], bool]) -> None:
        machine.install(confirm)

    async def prepare(self, progress: Progress) -> None:
        await diagnosis.kernel()
        await images.build_base(progress)

    async def clean(self) -> None:
        await images.clean()

    async def build(self, image: Image, progress: Progress) -> str:
        return await images.build(image, progress)

    def deploy(
        self, topology: Topology, images: Mapping[str, Image]
    ) -> contextlib.AbstractAsyncContextManager[SandboxNetwork]:
        return _deploy(topology, {"base": Image(), **images})

    async def diagnose(self) -> list[Check]:
        basics = {"kernel": diagnosis.kernel, "system packages": _packages, "subordinate ids": _ids}
        later: diagnosis.Probes = {"namespaces and limits": partial(diagnosis.limits, self), "disk": _disk}
        return await diagnosis.run(self, basics, later)


@contextlib.asynccontextmanager
async def _deploy(topology: Topology, named: Mapping[str, Image]) -> AsyncIterator[SandboxNetwork]:
    images.require_base()
    async with start_keeper() as keeper:
        network = SandboxNetwork(keeper, topology, {name: images.stack(image) for name, image in named.items()})
        await network.start()
        yield network


async def _packages() -> str:
    machine.require_packages()
    return "runc, iproute2, nftables and uidmap are installed"


async def _ids() -> str:
    return f"hosts' users start at {machine.identity().subuid}"


async def _disk() -> str:
    store, needed = machine.store(), DISK_MB_TO_PLAY if images.built(recipes.BASE) else DISK_MB_FOR_BASE
    if (free := shutil.disk_usage(store).free >> 20) < needed:
        raise NotReady(f"{store} has {free} MB free, and images need {needed}. Free some, or set TILTYARD_CACHE.")
    return f"{free / 1024:.1f} GB free in {store}"
