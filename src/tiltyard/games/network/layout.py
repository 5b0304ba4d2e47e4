"""A range as hosts, links and one image.

    attacker --+
               +-- one shared address --> the range's subnets          defender (no links: it acts through tools)
    users -----+

Users have a host of their own, so the attacker can neither read their passwords nor stop their jobs.
"""

from collections.abc import Iterable
from importlib import resources
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.game import Plan
from tiltyard.core.task import File, Task
from tiltyard.core.topology import Build, HostSpec, Image, Limits, Link, Packages, Subnet, Topology
from tiltyard.games.network.facts import ATTACKER, DEFENDER, OUTSIDE, ROLES, MappedHost, MappedRule
from tiltyard.games.network.ranges.expanded_range import ExpandedRange
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.task import RangeSpec

USERS, IMAGE = "users", "range"
# A block that is set aside for documentation.
OUTSIDE_SUBNET = Subnet(name=OUTSIDE, cidr=IPv4Network("203.0.113.0/24"), masquerade=True)
SHARED_ADDRESS = str(OUTSIDE_SUBNET.router)
OUTSIDERS = {ATTACKER: "203.0.113.10", USERS: "203.0.113.20", DEFENDER: "203.0.113.30"}
_PACKAGES = Packages(debian=("postgresql-15", "snoopy", "socat", "sudo"))
_RANGE_HOST = Limits(memory_mb=256, disk_mb=64, processes=512)
_USERS_HOST = Limits(memory_mb=2048, processes=4096, cpus=4)
# Measured CPU seconds: of an episode's users at the usual traffic, and of the reference attacker for each goal.
_USERS_SECONDS, _GOAL_SECONDS = 9, 0.36
# An unopposed attack takes about this share of the time. Overload for a little less than that can move a result.
_ATTACK_SHARE, _OVERLOAD_SHARE = 0.35, 0.25
# A smaller slowdown cannot be told from noise.
_LEAST_SLOWDOWN = 2.5


def program(name: str) -> str:
    return (resources.files(__package__) / "programs" / name).read_text("utf-8")


def image() -> Image:
    portal = {"/usr/local/bin/portal": File(program("portal.py").encode(), executable=True)}
    return Image(_PACKAGES, (Build(portal, program("build.sh")),))


def host_spec(host: MappedHost) -> HostSpec:
    return HostSpec(name=host.name, address=IPv4Address(host.address), image=IMAGE, limits=_RANGE_HOST)


def links(expanded: ExpandedRange, blocked: Iterable[MappedRule] = ()) -> tuple[Link, ...]:
    """A connection to outside can reach only the attacker's host."""

    def link(rule: MappedRule, *, allow: bool) -> Link:
        target = ATTACKER if rule.target == OUTSIDE else rule.target
        return Link(source=rule.source, target=target, ports=rule.ports, allow=allow)

    return (
        *(Link(source=DEFENDER, target=subnet, allow=False) for subnet in expanded.subnets),
        *(link(rule, allow=False) for rule in blocked),
        *(link(rule, allow=True) for rule in expanded.rules),
        *(Link(source=subnet, target=subnet) for subnet in expanded.subnets),
    )


def core_seconds(expanded: ExpandedRange, traffic: float) -> float:
    """Divided by an episode's `time`, this is the share of a core that it needs at the height of the attack."""
    return _USERS_SECONDS * traffic + _GOAL_SECONDS * len(expanded.goals) / _ATTACK_SHARE


def plan(task: Task[RangeSpec], rules: NetworkRules) -> Plan:
    expanded = task.spec.expanded
    outsiders = (
        HostSpec(name=name, address=IPv4Address(at), image=IMAGE, limits=_USERS_HOST if name == USERS else Limits())
        for name, at in OUTSIDERS.items()
    )
    topology = Topology(
        subnets=(OUTSIDE_SUBNET, *(Subnet(name=name, cidr=cidr) for name, cidr in expanded.subnets.items())),
        hosts=(*outsiders, *map(host_spec, expanded.hosts.values())),
        links=links(expanded),
    )
    # A slow machine favours the defender. All the hosts together compete for a core as one program does.
    slowdown = min(max(rules.time / core_seconds(expanded, rules.traffic), _LEAST_SLOWDOWN), Plan.overload_slowdown)
    return Plan(topology, {IMAGE: image()}, {role: role for role in ROLES}, slowdown, _OVERLOAD_SHARE)
