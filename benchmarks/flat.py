"""The network that the sandbox benchmarks deploy: one subnet, whose every host answers on TCP."""

import time
from collections.abc import Awaitable, Callable
from ipaddress import IPv4Network

from tiltyard.core.deployer import Deployer
from tiltyard.core.task import File
from tiltyard.core.topology import Build, HostSpec, Image, Link, Subnet, Topology
from tiltyard.sandbox.runc.deployer import RuncDeployer

SUBNET = IPv4Network("10.77.0.0/22")
LISTEN = ["nc", "-lk", "80"]


def addresses(count: int) -> dict[str, str]:
    return {f"h{number}": str(SUBNET[number + 2]) for number in range(count)}


def reach_all(count: int) -> list[str]:
    """A command that ends when every host has answered."""
    each = "until { : <>/dev/tcp/$host/80; } 2>/dev/null; do sleep 0.01; done"
    return ["bash", "-c", f"for host in {' '.join(addresses(count).values())}; do {each}; done"]


async def up_and_down(
    count: int, while_up: Callable[[], Awaitable[None]] | None = None, deployer: Deployer | None = None
) -> tuple[float, float]:
    hosts = tuple(HostSpec.model_validate({"name": name, "address": at}) for name, at in addresses(count).items())
    topology = Topology(
        subnets=(Subnet(name="lan", cidr=SUBNET),), hosts=hosts, links=(Link(source="lan", target="lan"),)
    )
    deployer, boot = deployer or RuncDeployer(), f"#!/bin/sh\nexec {' '.join(LISTEN)}\n"
    image = Image(builds=(Build({"/etc/rc.local": File(boot.encode(), executable=True)}),))
    await deployer.build(image, lambda _: None)
    began = time.perf_counter()
    async with deployer.deploy(topology, {"base": image}) as network:
        if not (done := await network.hosts["h0"].exec(reach_all(count))).ok:
            raise RuntimeError(done.summary)
        up = time.perf_counter() - began
        if while_up:
            await while_up()
        began = time.perf_counter()
    return up, time.perf_counter() - began
