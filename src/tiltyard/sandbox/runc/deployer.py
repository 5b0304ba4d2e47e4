"""The runc deployer: set-up, diagnosis, images and deployment."""

import contextlib
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import Any

from tiltyard.core.deployer import Check, Isolation, Progress
from tiltyard.core.errors import NotReady
from tiltyard.core.topology import Image, Topology
from tiltyard.core.values import sha256
from tiltyard.sandbox import diagnosis, recipes, system
from tiltyard.sandbox.keeper.runc.cgroups import CONTROLLERS, find_parents
from tiltyard.sandbox.network import SandboxNetwork
from tiltyard.sandbox.runc import machine, seccomp_filter
from tiltyard.sandbox.runc.images import built_root, described
from tiltyard.sandbox.runc.layers import built, digests
from tiltyard.sandbox.runc.session import start_keeper
from tiltyard.sandbox.runc.stacking import build_base

DISK_MB_FOR_BASE, DISK_MB_TO_PLAY = 1024, 64
_probed: dict[tuple[tuple[str, str], ...], dict[str, Any]] = {}


class RuncDeployer:
    def __init__(self) -> None:
        diagnosis.require_linux()

    async def _capabilities(self) -> dict[str, Any]:
        """Asking takes a keeper of its own. The answer holds for as long as the same cgroups can be used."""
        if (parents := tuple(find_parents().items())) not in _probed:
            async with start_keeper() as keeper:
                _probed[parents] = (await keeper.ask("capabilities")).value
        return _probed[parents]

    async def isolation(self) -> Isolation:
        await diagnosis.kernel()
        machine.require_packages()
        found = await self._capabilities()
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
        await build_base(progress)

    async def clean(self) -> None:
        async with start_keeper() as keeper:
            await keeper.ask("remove", names=[path.name for path in machine.store().iterdir()])

    async def build(self, image: Image, progress: Progress) -> str:
        return sha256(digests((await built_root(image, progress)).layers))

    async def origins(self, image: Image) -> Mapping[str, str]:
        return (await built_root(image, lambda _: None)).origins

    @contextlib.asynccontextmanager
    async def deploy(self, topology: Topology, images: Mapping[str, Image]) -> AsyncIterator[SandboxNetwork]:
        stacks = {name: await described(image) for name, image in {"base": Image(), **images}.items()}
        async with start_keeper() as keeper:
            network = SandboxNetwork(keeper, topology, stacks)
            await network.start()
            yield network

    async def diagnose(self) -> list[Check]:
        basics = {"kernel": diagnosis.kernel, "system packages": _packages, "subordinate ids": _ids}
        later: diagnosis.Probes = {"namespaces and limits": partial(diagnosis.limits, self), "disk": _disk}
        return await diagnosis.run(self, basics, later)


async def _packages() -> str:
    machine.require_packages()
    seccomp_filter.compiled()
    said = [f"runc, iproute2, nftables, uidmap and libseccomp are installed, and {machine.runtime()} starts the hosts"]
    if machine.runtime() != "crun":
        said.append("They start sooner with crun {}.{} or later".format(*machine.OLDEST_CRUN))
    if not system.which("skopeo"):
        said.append(
            "Warning: no image can be pulled without skopeo. Run `tiltyard setup`, or: sudo apt-get install skopeo"
        )
    return ". ".join(said)


async def _ids() -> str:
    return f"hosts' users start at {machine.identity().subuid}"


async def _disk() -> str:
    store, needed = machine.store(), DISK_MB_TO_PLAY if built(recipes.BASE) else DISK_MB_FOR_BASE
    if (free := shutil.disk_usage(store).free >> 20) < needed:
        raise NotReady(f"{store} has {free} MB free, and images need {needed}. Free some, or set TILTYARD_CACHE.")
    return f"{free / 1024:.1f} GB free in {store}"
