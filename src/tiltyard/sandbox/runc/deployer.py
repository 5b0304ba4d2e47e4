"""The runc deployer's face: set-up, diagnosis, images and deployment."""

import contextlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.deployer import Check, Isolation, Progress
from tiltyard.core.errors import NotReady, TiltyardError, leaves
from tiltyard.core.topology import HostSpec, Image, Link, Subnet, Topology
from tiltyard.sandbox.runc import images, installer, machine
from tiltyard.sandbox.runc.keeper.cgroups import CONTROLLERS
from tiltyard.sandbox.runc.network import RuncNetwork
from tiltyard.sandbox.runc.session import keeper

# Where process limits became per user namespace. Unprivileged overlayfs is a little older.
OLDEST_KERNEL = (5, 14)
DISK_MB_FOR_BASE, DISK_MB_TO_PLAY = 1024, 64


class RuncDeployer:
    async def isolation(self) -> Isolation:
        await _kernel()
        installer.require_packages()
        async with keeper() as line:
            found = (await line.ask("capabilities")).value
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
        installer.install(confirm)

    async def prepare(self, progress: Progress) -> None:
        await _kernel()
        await images.build_base(progress)

    async def clean(self) -> None:
        await images.clean()

    async def build(self, image: Image, progress: Progress) -> str:
        return await images.build(image, progress)

    def deploy(
        self, topology: Topology, images: Mapping[str, Image]
    ) -> contextlib.AbstractAsyncContextManager[RuncNetwork]:
        return _deploy(topology, {"base": Image(), **images})

    async def diagnose(self) -> list[Check]:
        basics = {"kernel": _kernel, "system packages": _packages, "subordinate ids": _ids}
        checks = [await _attempt(name, probe) for name, probe in basics.items()]
        later = {"namespaces and limits": self._limits, "disk": _disk, "base image": _base, "hosts": _hosts}
        for name, probe in later.items():
            blocked = next((check.name for check in checks if not check.ok), None)
            skipped = Check(name=name, ok=False, detail=f"not tried: mend {blocked} first")
            checks.append(skipped if blocked else await _attempt(name, probe))
        return checks

    async def _limits(self) -> str:
        found = await self.isolation()
        return ". ".join([f"{found.level}; limits by {found.limits}", *(f"Warning: {w}" for w in found.warnings)])


@contextlib.asynccontextmanager
async def _deploy(topology: Topology, named: Mapping[str, Image]) -> AsyncIterator[RuncNetwork]:
    images.require_base()
    async with keeper() as line:
        network = RuncNetwork(line, topology, {name: images.stack(image) for name, image in named.items()})
        await network.start()
        yield network


async def _attempt(name: str, probe: Callable[[], Awaitable[str]]) -> Check:
    try:
        check = Check(name=name, ok=True, detail=await probe())
    except* TiltyardError as failures:
        check = Check(name=name, ok=False, detail=str(leaves(failures)[0]))
    return check


async def _kernel() -> str:
    system = os.uname()
    if system.sysname != "Linux" or tuple(map(int, re.findall(r"\d+", system.release)[:2])) < OLDEST_KERNEL:
        raise NotReady(f"this is {system.sysname} {system.release}. Use a machine or VM with Linux 5.14 or later.")
    return f"Linux {system.release}"


async def _packages() -> str:
    installer.require_packages()
    return "runc, iproute2, nftables and uidmap are installed"


async def _ids() -> str:
    return f"hosts' users start at {machine.identity().subuid}"


async def _disk() -> str:
    store, needed = machine.store(), DISK_MB_TO_PLAY if images.built(images.BASE) else DISK_MB_FOR_BASE
    if (free := shutil.disk_usage(store).free >> 20) < needed:
        raise NotReady(f"{store} has {free} MB free, and images need {needed}. Free some, or set TILTYARD_CACHE.")
    return f"{free / 1024:.1f} GB free in {store}"


async def _base() -> str:
    return f"Debian 12, {(await images.build(Image(), lambda _: None))[:19]}"


async def _hosts() -> str:
    pair = tuple(HostSpec(name=name, address=IPv4Address(f"10.0.0.{n}")) for n, name in enumerate(("one", "two"), 2))
    subnet = Subnet(name="lan", cidr=IPv4Network("10.0.0.0/24"))
    topology = Topology(subnets=(subnet,), hosts=pair, links=(Link(source="one", target="two", ports=(80,)),))
    try:
        async with _deploy(topology, {"base": Image()}) as network:
            for port in (80, 81):
                await (await network.hosts["two"].spawn(["nc", "-lk", str(port)])).aclose()
            script = "until nc -zn 10.0.0.3 80; do sleep 0.1; done; ! nc -zn -w 2 10.0.0.3 81"
            done = await network.hosts["one"].exec(["sh", "-c", script], timeout=15)
    except* TiltyardError as failures:
        cure = "The kernel needs overlay, veth and nf_tables, and the image folder a local disk (TILTYARD_CACHE)."
        raise NotReady(f"{leaves(failures)[0]}. {cure}") from None
    if not done.ok:
        raise NotReady(f"the firewall between two hosts misbehaved ({done.summary}). Load nf_tables and nft_reject.")
    return "two hosts started, and the firewall between them held"
