"""The keeper as a router. Each host has its own link to it, so every packet passes the firewall.

There are no bridges and no ARP: neighbours are fixed, which also keeps a large network within the kernel's default
neighbour table. A host has routes to the topology's subnets and no default route.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from . import children, linux

_ROUTER_MAC, _HOST_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"


def _set(name: str, value: int) -> None:
    with open(f"/proc/sys/net/{name}", "w") as setting:
        setting.write(str(value))


def _without_ipv6() -> None:
    with contextlib.suppress(FileNotFoundError):
        _set("ipv6/conf/default/disable_ipv6", 1)


def become_router() -> None:
    _set("ipv4/ip_forward", 1)
    _set("ipv4/conf/all/rp_filter", 1)
    _set("ipv4/conf/default/rp_filter", 1)
    _without_ipv6()
    children.run(["ip", "link", "set", "lo", "up"])


@contextlib.contextmanager
def inside(namespace: int) -> Iterator[None]:
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        linux.enter(namespace)
        yield
    finally:
        linux.enter(home)
        os.close(home)


def reserve_ports(namespace: int, below: int) -> None:
    """Reserves low ports for root. Docker does not, so any user could take the place of sshd or the referee."""
    with inside(namespace):
        _set("ipv4/ip_unprivileged_port_start", below)


def connect(cable: str, pid: int, namespace: int, place: dict[str, Any]) -> None:
    address, router = place["address"], place["router"]
    with inside(namespace):
        _without_ipv6()
    outer = [
        f"link add {cable} address {_ROUTER_MAC} up type veth peer name eth0 address {_HOST_MAC} netns {pid}",
        f"neigh add {address} lladdr {_HOST_MAC} dev {cable} nud permanent",
        f"route replace {address}/32 dev {cable}",
    ]
    children.run(["ip", "-batch", "-"], "\n".join(outer))
    inner = [
        f"addr add {address}/{place['prefix']} dev eth0 noprefixroute",
        "link set eth0 up",
        f"neigh add {router} lladdr {_ROUTER_MAC} dev eth0 nud permanent",
        *(f"route add {subnet} via {router} dev eth0 onlink" for subnet in place["subnets"]),
    ]
    with inside(namespace):
        children.run(["ip", "-batch", "-"], "\n".join(inner))
