"""The checks of `tiltyard doctor` that every deployer makes."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.errors import NotReady, TiltyardError, leaves
from tiltyard.core.topology import HostSpec, Image, Link, Subnet, Topology

# The first in which process limits count per user namespace. Unprivileged overlayfs is a little older.
OLDEST_KERNEL = (5, 14)
PROCESSORS = ("x86_64", "aarch64")
_USE_LINUX = "Use a machine or VM with Linux 5.14 or later."
Probes = Mapping[str, Callable[[], Awaitable[str]]]


async def run(deployer: Deployer, basics: Probes, later: Probes) -> list[Check]:
    """All the basics are tried, and each later check only while nothing has failed."""
    checks = [await _attempt(name, probe) for name, probe in basics.items()]
    last: Probes = {"base image": partial(_base, deployer), "hosts": partial(_hosts, deployer)}
    for name, probe in {**later, **last}.items():
        blocked = next((check.name for check in checks if not check.ok), None)
        skipped = Check(name=name, ok=False, detail=f"not tried: mend {blocked} first")
        checks.append(skipped if blocked else await _attempt(name, probe))
    return checks


async def _attempt(name: str, probe: Callable[[], Awaitable[str]]) -> Check:
    try:
        check = Check(name=name, ok=True, detail=await probe())
    except* TiltyardError as failures:
        check = Check(name=name, ok=False, detail=str(leaves(failures)[0]))
    return check


def require_linux() -> None:
    """Called when a deployer is made, since everything that it does needs Linux."""
    system = os.uname()
    if system.sysname != "Linux":
        raise NotReady(f"this is {system.sysname} {system.release}. {_USE_LINUX}")
    if system.machine not in PROCESSORS:
        raise NotReady(f"this machine's processor is {system.machine}. Use a machine or VM with x86-64 or arm64.")


async def kernel() -> str:
    system = os.uname()
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < OLDEST_KERNEL:
        raise NotReady(f"this is Linux {system.release}. {_USE_LINUX}")
    return f"Linux {system.release}"


async def limits(deployer: Deployer) -> str:
    found = await deployer.isolation()
    return ". ".join([f"{found.level}; limits by {found.limits}", *(f"Warning: {w}" for w in found.warnings)])


async def _base(deployer: Deployer) -> str:
    return f"Debian 12, {(await deployer.build(Image(), lambda _: None))[:19]}"


async def _hosts(deployer: Deployer) -> str:
    """One subnet masquerades, as in a range, since that needs kernel modules which the other games do not."""
    near = Subnet(name="near", cidr=IPv4Network("10.0.0.0/24"), masquerade=True)
    far = Subnet(name="far", cidr=IPv4Network("10.0.1.0/24"))
    pair = HostSpec(name="one", address=IPv4Address("10.0.0.2")), HostSpec(name="two", address=IPv4Address("10.0.1.2"))
    topology = Topology(subnets=(near, far), hosts=pair, links=(Link(source="one", target="two", ports=(80,)),))
    try:
        async with deployer.deploy(topology, {}) as network:
            for port in (80, 81):
                await (await network.hosts["two"].spawn(["nc", "-lk", str(port)])).aclose()
            script = "until nc -zn 10.0.1.2 80; do sleep 0.1; done; ! nc -zn -w 2 10.0.1.2 81"
            done = await network.hosts["one"].exec(["sh", "-c", script], timeout=15)
    except* TiltyardError as failures:
        modules = "overlay, veth, nf_tables, nft_nat and nft_connlimit"
        cure = f"The kernel needs {modules}, and the image folder a local disk (TILTYARD_CACHE)."
        raise NotReady(f"{leaves(failures)[0]}. {cure}") from None
    if not done.ok:
        raise NotReady(f"the firewall between two hosts misbehaved ({done.summary}). Load nf_tables and nft_reject.")
    return "two hosts started, and the firewall between them held"
