"""The small network that the conformance cases share, and their way of stating a claim."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from ipaddress import IPv4Address, IPv4Network

import anyio

from tiltyard.core.deployer import Deployer, Host, Network
from tiltyard.core.errors import HostError
from tiltyard.core.topology import HostSpec, Limits, Link, Subnet, Topology

ConformanceCase = Callable[[Deployer], Awaitable[None]]
ADDRESSES = {"a": "10.9.1.2", "b": "10.9.1.3", "c": "10.9.2.2"}
SUBNETS = (Subnet(name="near", cidr=IPv4Network("10.9.1.0/24")), Subnet(name="far", cidr=IPv4Network("10.9.2.0/24")))
SMALL = Limits(memory_mb=128, disk_mb=16, processes=64, cpus=0.25)


def spec(name: str, limits: Limits | None = None, image: str = "base") -> HostSpec:
    return HostSpec(name=name, address=IPv4Address(ADDRESSES[name]), limits=limits or Limits(), image=image)


def deployed(
    deployer: Deployer, names: str = "abc", *links: Link, limits: Limits | None = None
) -> contextlib.AbstractAsyncContextManager[Network]:
    return deployer.deploy(Topology(subnets=SUBNETS, hosts=tuple(spec(n, limits) for n in names), links=links), {})


@contextlib.asynccontextmanager
async def one_host(deployer: Deployer, limits: Limits | None = None) -> AsyncIterator[Host]:
    async with deployed(deployer, "a", limits=limits) as network:
        yield network.hosts["a"]


def expect(holds: object, claim: str) -> None:
    """Not `assert`, which Python can be told to skip."""
    if not holds:
        raise AssertionError(claim)


def same(found: object, wanted: object) -> None:
    expect(found == wanted, f"expected {wanted!r}, found {found!r}"[:500])


async def refused(attempt: Awaitable[object], claim: str) -> None:
    with contextlib.suppress(HostError):
        await attempt
        raise AssertionError(claim)


async def sh(host: Host, script: str, user: int = 0) -> str:
    done = await host.exec(["sh", "-ec", script], user=user)
    expect(done.ok, f"`{script}` failed, {done.summary}")
    return done.stdout.decode().strip()


async def succeeds(host: Host, script: str, user: int = 0) -> bool:
    return (await host.exec(["sh", "-ec", script], user=user)).ok


async def eventually(holds: Callable[[], Awaitable[object]], claim: str) -> None:
    for _ in range(600):
        if await holds():
            return
        await anyio.sleep(0.05)
    raise AssertionError(claim)


async def serve(host: Host, *ports: int) -> None:
    """Listeners that append all that they hear to /tmp/heard."""
    for port in ports:
        await sh(
            host, f"nc -lk {port} >>/tmp/heard 2>&1 </dev/null & until nc -zn 127.0.0.1 {port}; do sleep .02; done"
        )


async def reaches(host: Host, address: str, port: int) -> bool:
    return await succeeds(host, f"nc -zn -w 2 {address} {port}")
