"""A range with every pattern expanded: its hosts, who may connect to whom, and its weaknesses and goals."""

import contextlib
import fnmatch
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from itertools import chain, combinations
from typing import Literal, NamedTuple

from tiltyard.core.errors import unknown
from tiltyard.core.validation import Location
from tiltyard.games.network.facts import OUTSIDE, MappedHost, MappedRule, MappedWeakness
from tiltyard.games.network.ranges.schema import MAX_HOSTS, MAX_STAFF, HostEntry, RangeSchema
from tiltyard.games.network.ranges.weakness_kinds import Kind

RESERVED_NAMES = frozenset({OUTSIDE, "any", "attacker", "defender", "users", "localhost"})
_SYSTEM_USERS = (
    "backup bin daemon games irc list lp mail man news nobody none postgres proxy public spare sshd sync sys"
)
SYSTEM_USERS = frozenset([*_SYSTEM_USERS.split(), "uucp", "www-data", "current_user", "session_user", "current_role"])
MAX_NAME = 48
STAFF = "staff"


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
    """`remote_staff` are those of the `staff` who can log in from outside."""

    subnets: Mapping[str, IPv4Network]
    hosts: Mapping[str, MappedHost]
    rules: tuple[MappedRule, ...]
    kinds: Mapping[str, Kind]
    weaknesses: tuple[Weakness, ...]
    goals: tuple[Data, ...]
    job_groups: tuple[JobGroup, ...]
    staff: tuple[Account, ...]
    remote_staff: tuple[Account, ...]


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


class Mistake(Exception):
    def __init__(self, cause: str, *location: str | int) -> None:
        self.cause, self.location = cause, location


@contextlib.contextmanager
def at(*location: str | int) -> Iterator[None]:
    """Adds this location in the task's file to an error that is raised inside."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(mistake.cause, *location, *mistake.location) from None


def free_addresses(cidr: IPv4Network, taken: set[str]) -> Iterator[str]:
    """From the tenth address up, then the low ones. The first is the router's."""
    last = cidr.num_addresses - 1
    for index in chain(range(10, last), range(2, min(10, last))):
        if (address := str(cidr[index])) not in taken:
            yield address


class Inventory:
    """A range's subnets, hosts and accounts, and the patterns that name them."""

    def __init__(self, schema: RangeSchema) -> None:
        self.subnets = schema.subnets
        self.groups = _groups(schema.hosts)
        self._check_names()
        self.hosts = self._place(schema.hosts)
        self.staff: list[Account] = []
        for pattern, count in schema.staff.items():
            with at(STAFF, pattern):
                for name in self.named(pattern):
                    self._hire(name, count)

    def _hire(self, name: str, count: int) -> None:
        host, first = self.hosts[name], len(self.staff) + 1
        users = [f"{STAFF}{number}" for number in range(first, first + count)]
        if len(self.staff) + count > MAX_STAFF:
            raise Mistake(f"a range has at most {MAX_STAFF} staff, and this entry passes that.")
        if any(account.host == name for account in self.staff):
            raise Mistake(f"{name} has staff already. Name it once.")
        if taken := [user for user in users if user in host.users]:
            raise Mistake(f'{name} has a user "{taken[0]}", which is the name of one of its staff. Rename the user.')
        self.staff += [Account(user, name) for user in users]
        self.hosts[name] = host.model_copy(update={"users": (*host.users, *users)})

    def _check_names(self) -> None:
        for (one, first), (other, second) in combinations(self.subnets.items(), 2):
            if first.overlaps(second):
                raise Mistake(f"{other} ({second}) overlaps {one} ({first}). Change one.", "subnets", other)
        named: list[tuple[str, Location]] = [(name, ("subnets", name)) for name in self.subnets]
        for group, members in self.groups.items():
            named += [(name, ("hosts", group)) for name in dict.fromkeys([group, *members])]
        seen: set[str] = set()
        for name, location in named:
            if name in RESERVED_NAMES:
                raise Mistake(f'the name "{name}" is reserved. Choose another.', *location)
            if name in seen:
                raise Mistake(f'two hosts or subnets are named "{name}". Rename one.', *location)
            if len(name) > MAX_NAME:
                raise Mistake(f'"{name}" is longer than {MAX_NAME} characters. Shorten it.', *location)
            seen.add(name)

    def _place(self, entries: Mapping[str, HostEntry]) -> dict[str, MappedHost]:
        hosts: dict[str, MappedHost] = {}
        taken: set[str] = set()
        for group, entry in sorted(entries.items(), key=lambda item: item[1].address is None):
            with at("hosts", group):
                if entry.subnet not in self.subnets:
                    raise Mistake(unknown("subnet", entry.subnet, self.subnets), "subnet")
                if system := [user for user in entry.users if user in SYSTEM_USERS or user.startswith("pg_")]:
                    raise Mistake(f'the system has a use for the name "{system[0]}". Choose another.', "users")
                users = tuple(user for user in dict.fromkeys(entry.users) if user != "root")
                services = tuple(dict.fromkeys(entry.services))
                for index, name in enumerate(self.groups[group]):
                    taken.add(address := self._address(entry, index, taken))
                    hosts[name] = MappedHost(
                        name=name, subnet=entry.subnet, address=address, services=services, users=users
                    )
        return {name: hosts[name] for members in self.groups.values() for name in members}

    def _address(self, entry: HostEntry, index: int, taken: set[str]) -> str:
        cidr = self.subnets[entry.subnet]
        if entry.address is None:
            if found := next(free_addresses(cidr, taken), None):
                return found
            raise Mistake(f"the subnet {entry.subnet} ({cidr}) is full. Widen it.")
        if not int(cidr[1]) < int(entry.address) + index < int(cidr[-1]):
            raise Mistake(f"the address must be from {cidr[2]} to {cidr[-2]}, for every host of a count.", "address")
        if (address := str(IPv4Address(int(entry.address) + index))) in taken:
            raise Mistake(f"another host has the address {address}. Change one.", "address")
        return address

    def named(self, pattern: str) -> list[str]:
        """The hosts that a name, a counted entry's name or a glob stands for."""
        if pattern in self.hosts:
            return [pattern]
        if found := self.groups.get(pattern) or fnmatch.filter(self.hosts, pattern):
            return found
        raise Mistake(unknown("host", pattern, self.groups))

    def ends(self, pattern: str) -> list[str]:
        """One end of a firewall rule."""
        if pattern == OUTSIDE or pattern in self.subnets:
            return [pattern]
        try:
            return self.named(pattern)
        except Mistake:
            raise Mistake(unknown("subnet or host", pattern, [OUTSIDE, *self.subnets, *self.groups])) from None

    def accounts(self, patterns: Sequence[str], *, outside: bool = False, database: bool = False) -> list[Account]:
        """`database` admits PostgreSQL's superuser, which has no shell."""
        found: dict[Account, None] = {}
        for pattern in dict.fromkeys(map(str.strip, patterns)):
            user, separator, hosts = pattern.partition("@")
            if pattern == OUTSIDE and outside:
                found[ENTRANCE] = None
                continue
            if pattern == STAFF:
                if not self.staff:
                    raise Mistake("the range has no staff. Add some, as in `staff: {HOST: 24}`.")
                found |= dict.fromkeys(self.staff)
                continue
            if not separator:
                raise Mistake(f'"{pattern}" is not an account. Write USER@HOST{" or outside" * outside}.')
            for name in self.named(hosts):
                known = users_of(self.hosts[name], database=database)
                if user not in known:
                    raise Mistake(f"on {name}, {unknown('user', user, known)}")
                found[Account(user, name)] = None
        if not found:
            raise Mistake("name at least one account, as USER@HOST.")
        return list(found)


def users_of(host: MappedHost, *, database: bool = False) -> list[str]:
    return ["root", *host.users, *(["postgres"] if database and "postgres" in host.services else [])]


def _groups(entries: Mapping[str, HostEntry]) -> dict[str, list[str]]:
    groups, total = {}, 0
    for name, entry in entries.items():
        if (total := total + (entry.count or 1)) > MAX_HOSTS:
            raise Mistake(f"a range has at most {MAX_HOSTS} hosts, and this entry passes that.", "hosts", name)
        groups[name] = [f"{name}-{number}" for number in range(1, entry.count + 1)] if entry.count else [name]
    return groups
