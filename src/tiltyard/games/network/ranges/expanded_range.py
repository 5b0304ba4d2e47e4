"""A range with every pattern expanded: its hosts, who may connect to whom, and its weaknesses and goals."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Literal, NamedTuple

from tiltyard.games.network.facts import OUTSIDE, MappedHost, MappedRule, MappedWeakness
from tiltyard.games.network.ranges.weakness_kinds import Kind


class Account(NamedTuple):
    user: str
    host: str

    def __str__(self) -> str:
        return OUTSIDE if self.host == OUTSIDE else f"{self.user}@{self.host}"

    @property
    def home(self) -> str:
        return "/root" if self.user == "root" else f"/home/{self.user}"


ENTRANCE = Account("root", OUTSIDE)


class Weakness(NamedTuple):
    kind: str
    source: Account
    target: Account

    def mapped(self) -> MappedWeakness:
        return MappedWeakness(kind=self.kind, source=str(self.source), target=str(self.target))


class Data(NamedTuple):
    """A goal, or fake data. `place` is an absolute path, or else a table."""

    owner: Account
    place: str

    @property
    def is_file(self) -> bool:
        return self.place.startswith("/")

    @property
    def name(self) -> str:
        return f"{self.owner.host}:{self.place}"


class Job(NamedTuple):
    """`stops` starts where the job does. All hops are SSH logins but the last, which `do` and `by` decide."""

    do: Literal["login", "query", "browse"]
    stops: tuple[Account, ...]
    by: str | None = None

    @property
    def name(self) -> str:
        last = self.stops[-1]
        return f"{self.do} {last.host if self.do == 'browse' else last}" + (f" by {self.by}" if self.by else "")


class JobGroup(NamedTuple):
    """The jobs of one `traffic` entry, which run in rotation."""

    jobs: tuple[Job, ...]
    per_minute: float


class Firewall:
    """Hosts in one subnet reach each other. Anything else needs a rule."""

    def __init__(self, hosts: Iterable[MappedHost], rules: Sequence[MappedRule]) -> None:
        self._members: dict[str, list[str]] = defaultdict(list)
        self._names = {OUTSIDE: [OUTSIDE]}
        for host in hosts:
            self._names[host.name] = [host.name, host.subnet]
            self._members[host.subnet].append(host.name)
            self._members[host.name].append(host.name)
        self._rules: dict[str, list[MappedRule]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.source].append(rule)
        self._known: dict[tuple[str, int], dict[str, None]] = {}

    def reach(self, source: str, port: int) -> Mapping[str, None]:
        """The hosts that `source` may connect to, in a fixed order."""
        if (source, port) not in self._known:
            names = self._names[source]
            allowed = [rule.target for name in names for rule in self._rules[name] if port in (rule.ports or [port])]
            ends = dict.fromkeys([names[-1], *allowed])
            self._known[source, port] = dict.fromkeys(host for end in ends for host in self._members.get(end, ()))
        return self._known[source, port]

    def permits(self, source: str, target: str, ports: Iterable[int]) -> bool:
        return all(target in self.reach(source, port) for port in ports)


@dataclass(frozen=True)
class ExpandedRange:
    subnets: Mapping[str, IPv4Network]
    hosts: Mapping[str, MappedHost]
    rules: tuple[MappedRule, ...]
    kinds: Mapping[str, Kind]
    weaknesses: tuple[Weakness, ...]
    goals: tuple[Data, ...]
    job_groups: tuple[JobGroup, ...]


def user_id(host: MappedHost | None, user: str) -> int:
    return 0 if host is None or user == "root" else 1000 + host.users.index(user)


def readable(
    goals: Iterable[Data], weaknesses: Sequence[Weakness], kinds: Mapping[str, Kind], firewall: Firewall
) -> set[Data]:
    """The goals that some chain of weaknesses leads to from outside. Root may become anyone on its own host."""
    held: dict[str, set[Account]] = {"shell": {ENTRANCE}, "sql": set()}
    by_host: dict[str, list[Weakness]] = defaultdict(list)
    for weakness in weaknesses:
        by_host[weakness.source.host].append(weakness)
    exposed = {(each.kind, each.target) for each in weaknesses if kinds[each.kind].found_by == "scan"}
    pending = [ENTRANCE]
    while pending:
        at = pending.pop()
        seen = {(kind, to) for kind, to in exposed if firewall.permits(at.host, to.host, kinds[kind].ports)}
        exposed -= seen
        near = {(each.kind, each.target) for each in by_host[at.host] if at.user in (each.source.user, "root")}
        for kind, target in seen | near:
            if target not in held[gives := kinds[kind].gives]:
                held[gives].add(target)
                pending += [target] if gives == "shell" else []

    def within_reach(goal: Data) -> bool:
        by_shell = held["shell"] & {goal.owner, Account("root", goal.owner.host)}
        return bool(by_shell or (not goal.is_file and held["sql"] & {goal.owner, Account("postgres", goal.owner.host)}))

    return set(filter(within_reach, goals))
