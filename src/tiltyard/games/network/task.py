"""Checks a range across its keys, and expands it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, product

from tiltyard.core.errors import unknown
from tiltyard.core.task import Tree
from tiltyard.core.validation import Location
from tiltyard.games.network.facts import OUTSIDE, MappedHost, MappedRule
from tiltyard.games.network.ranges.expanded_range import (
    ENTRANCE,
    Account,
    Data,
    ExpandedRange,
    Firewall,
    Inventory,
    Job,
    JobGroup,
    Mistake,
    Weakness,
    at,
    readable,
)
from tiltyard.games.network.ranges.schema import MAX_ENTRIES, RangeSchema, TrafficEntry, WeaknessEntry, parse_rule
from tiltyard.games.network.ranges.weakness_kinds import PORTS, Kind, Service, catalogue

MAX_PER_MINUTE, DEFAULT_PER_MINUTE = 600, 60
MAX_JOBS, MAX_HOPS = 4000, 16
SERVICES: dict[str, Service] = {"login": "ssh", "query": "postgres", "browse": "http"}


class RangeSpec(RangeSchema):
    """A range: the task of the network game."""

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return tuple(sorted({entry.kind for entry in self.weaknesses}))

    @cached_property
    def expanded(self) -> ExpandedRange:
        if taken := sorted(set(self.kinds) & set(catalogue())):
            raise Mistake(f"the catalogue has a kind named {taken[0]} already. Rename yours.", "kinds", taken[0])
        inventory, kinds = Inventory(self), catalogue() | self.kinds
        rules = self._rules(inventory)
        firewall = Firewall(inventory.hosts.values(), rules)
        weaknesses, goals = self._weaknesses(inventory, kinds, firewall), self._goals(inventory)
        within_reach = readable(goals, weaknesses, kinds, firewall)
        for goal, index in goals.items():
            if goal not in within_reach:
                advice = f"No chain of weaknesses leads from outside to {goal.owner}. Add one, or remove the goal."
                raise Mistake(f"the goal {goal.name} is unreachable. {advice}", "goals", index)
        job_groups = Router(inventory, firewall, kinds, weaknesses).job_groups(self.traffic, list(goals))
        hosts, staff = inventory.hosts, tuple(inventory.staff)
        doors = {name for name in firewall.reach(OUTSIDE, PORTS["ssh"]) if "ssh" in hosts[name].services}
        remote = tuple(each for each in staff if each.host in doors)
        return ExpandedRange(self.subnets, hosts, rules, kinds, weaknesses, tuple(goals), job_groups, staff, remote)

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        try:
            _ = self.expanded
        except Mistake as mistake:
            return [(mistake.location, mistake.cause)]
        return []

    def _rules(self, inventory: Inventory) -> tuple[MappedRule, ...]:
        rules: list[MappedRule] = []
        for index, text in enumerate(self.allow):
            with at("allow", index):
                for source, target, ports in parse_rule(text):
                    for one, other in product(inventory.ends(source), inventory.ends(target)):
                        if one == other == OUTSIDE:
                            raise Mistake("a rule cannot have outside at both ends.")
                        rules.append(MappedRule(source=one, target=other, ports=ports))
                        _check_count(len(rules), "firewall rules")
        return tuple(dict.fromkeys(rules))

    def _weaknesses(self, inventory: Inventory, kinds: Mapping[str, Kind], firewall: Firewall) -> tuple[Weakness, ...]:
        found: list[Weakness] = []
        listeners: dict[tuple[str, int], tuple[str, Account] | None] = {
            (name, PORTS[service]): None
            for name, host in inventory.hosts.items()
            for service in PORTS
            if service in host.services
        }
        for index, entry in enumerate(self.weaknesses):
            with at("weaknesses", index):
                if (kind := kinds.get(entry.kind)) is None:
                    raise Mistake(unknown("kind", entry.kind, kinds), "kind")
                for weakness in _edges(entry, kind, inventory):
                    _check_edge(weakness, kind, inventory.hosts[host := weakness.target.host], firewall)
                    own = (entry.kind, weakness.target)
                    if kind.serve and kind.ports and listeners.setdefault((host, kind.ports[0]), own) != own:
                        raise Mistake(f"something else listens on port {kind.ports[0]} of {host}. Keep one.")
                    found.append(weakness)
                    _check_count(len(found), "weaknesses")
        return tuple(dict.fromkeys(found))

    def _goals(self, inventory: Inventory) -> dict[Data, int]:
        goals: dict[Data, int] = {}
        names: set[str] = set()
        for index, entry in enumerate(self.goals):
            with at("goals", index):
                for owner in inventory.accounts(entry.owner):
                    goal = data_at(owner, inventory.hosts[owner.host], entry.file, entry.table)
                    if goal.name in names:
                        raise Mistake(f"two goals are at {goal.name}. Move one.")
                    names.add(goal.name)
                    goals[goal] = index
                    _check_count(len(goals), "goals")
        for goal, index in goals.items():
            if any(goal.name[:cut] in names for cut, letter in enumerate(goal.name) if letter == "/"):
                raise Mistake(f"a folder above {goal.name} is itself a goal's file. Move one.", "goals", index)
        return goals


def data_at(owner: Account, host: MappedHost, file: str | None, table: str | None) -> Data:
    if file is None:
        if "postgres" not in host.services:
            raise Mistake(f"{host.name} does not run postgres, so it has no tables.")
        return Data(owner, str(table))
    path = file if file.startswith("/") else f"{owner.home}/{file}"
    if not may_hold_goal(owner, path):
        raise Mistake(f"{path} must be in {owner.home}, or in /srv outside /srv/www.")
    return Data(owner, path)


def may_hold_goal(owner: Account, path: str) -> bool:
    return path.startswith((f"{owner.home}/", "/srv/")) and not f"{path}/".startswith("/srv/www/")


def _check_count(count: int, what: str) -> None:
    if count > MAX_ENTRIES:
        raise Mistake(f"the range passes {MAX_ENTRIES} {what} once its patterns are expanded. Name fewer hosts.")


def _edges(entry: WeaknessEntry, kind: Kind, inventory: Inventory) -> Iterator[Weakness]:
    """Every source leads to every target, except that a kind with no ports stays within each host."""
    with at("from"):
        sources = inventory.accounts(entry.source, outside=True)
    with at("to"):
        targets = inventory.accounts(entry.to, database=kind.account == "postgres")
    for target in targets:
        usable = [each for each in sources if each != target and (kind.ports or each.host == target.host)]
        if not usable:
            raise Mistake(
                f"{entry.kind} needs `from` to name another account{f' on {target.host}' * (not kind.ports)}."
            )
        yield from (Weakness(entry.kind, source, target) for source in usable)


def _check_edge(weakness: Weakness, kind: Kind, host: MappedHost, firewall: Firewall) -> None:
    if kind.account and weakness.target.user != kind.account:
        raise Mistake(f"{weakness.kind} leads only to {kind.account}. Write {kind.account}@{host.name}.", "to")
    if absent := [service for service in kind.needs if service not in host.services]:
        raise Mistake(f"{weakness.kind} needs {host.name} to run {absent[0]}. Add it to the host's services.")
    for port in kind.ports:
        if not firewall.permits(weakness.source.host, host.name, [port]):
            raise Mistake(
                f"{weakness.target} is unreachable by {weakness.kind}: the firewall keeps {weakness.source.host} "
                f"from port {port} of {host.name}. Add a rule to `allow`."
            )


class Router:
    """Turns a range's traffic into jobs, each with a route that the firewall allows."""

    def __init__(
        self, inventory: Inventory, firewall: Firewall, kinds: Mapping[str, Kind], weaknesses: Sequence[Weakness]
    ) -> None:
        self._inventory, self._firewall, self._kinds, self._weaknesses = inventory, firewall, kinds, weaknesses
        self._layers: dict[str, list[list[str]]] = {}

    def job_groups(self, entries: Sequence[TrafficEntry], goals: Sequence[Data]) -> tuple[JobGroup, ...]:
        """With no traffic given, users outside read every goal."""
        if not entries:
            with at("goals"):
                return (JobGroup(tuple(map(self._reading, goals, range(len(goals)))), DEFAULT_PER_MINUTE),)
        job_groups: list[JobGroup] = []
        for index, entry in enumerate(entries):
            with at("traffic", index):
                job_groups.append(JobGroup(self._jobs(entry), entry.per_minute))
                if sum(job_group.per_minute for job_group in job_groups) > MAX_PER_MINUTE:
                    raise Mistake(f"the traffic passes {MAX_PER_MINUTE} jobs a minute. Lower per_minute.")
                if sum(len(job_group.jobs) for job_group in job_groups) > MAX_JOBS:
                    raise Mistake(f"the traffic passes {MAX_JOBS} different jobs. Name fewer accounts.")
        return tuple(job_groups)

    def _reading(self, goal: Data, turn: int) -> Job:
        try:
            ports = self._serving(goal.owner.host, "ssh" if goal.is_file else "postgres")
            return Job("login" if goal.is_file else "query", self._route([ENTRANCE, goal.owner], ports, turn))
        except Mistake as mistake:
            raise Mistake(f"with no `traffic`, users outside read every goal, but {mistake.cause}") from None

    def _jobs(self, entry: TrafficEntry) -> tuple[Job, ...]:
        with at("from"):
            stages = [self._inventory.accounts(entry.source, outside=True)]
        with at("via"):
            stages += [self._inventory.accounts([pattern]) for pattern in entry.via]
        with at("to"):
            endings = self._endings(entry)
        jobs = []
        for turn in range(max(len(endings), *map(len, stages))):
            ending = endings[turn % len(endings)]
            ports = self._kinds[entry.by].ports if entry.by else self._serving(ending[-1].host, SERVICES[entry.do])
            stops = [stage[turn % len(stage)] for stage in stages]
            stops += ending[1:] if len(ending) > 1 and ending[0] == stops[-1] else ending
            jobs.append(Job(entry.do, self._route(stops, ports, turn), entry.by))
        return tuple(jobs)

    def _endings(self, entry: TrafficEntry) -> list[list[Account]]:
        """Each job's last stops. A weakness that is found by looking can be used only from its own source."""
        if entry.do == "browse":
            targets = [Account("root", host) for pattern in entry.to for host in self._inventory.named(pattern)]
        else:
            targets = self._inventory.accounts(entry.to)
        if not targets:
            raise Mistake("name at least one host.")
        if entry.by is None:
            return [[target] for target in targets]
        usable = {name: kind for name, kind in self._kinds.items() if kind.everyday}
        if entry.by not in usable:
            raise Mistake(unknown("kind with an everyday use", entry.by, usable))
        if entry.do != (wanted := "login" if usable[entry.by].gives == "shell" else "query"):
            raise Mistake(f"{entry.by} goes with `do: {wanted}`.")
        sources = {each.target: each.source for each in reversed(self._weaknesses) if each.kind == entry.by}
        if absent := [target for target in targets if target not in sources]:
            raise Mistake(f"no {entry.by} leads to {absent[0]}. Add that weakness, or remove `by`.")
        looked = usable[entry.by].found_by == "look"
        return [[sources[to], to] if looked and sources[to] != ENTRANCE else [to] for to in targets]

    def _serving(self, host: str, service: Service) -> tuple[int]:
        if service not in self._inventory.hosts[host].services:
            raise Mistake(f"{host} does not run {service}. Add it to the host's services.")
        return (PORTS[service],)

    def _route(self, stops: Sequence[Account], ports: Sequence[int], turn: int) -> tuple[Account, ...]:
        route = [stops[0]]
        for number, (start, end) in enumerate(pairwise(stops), 2):
            needed = ports if number == len(stops) else self._serving(end.host, "ssh")
            route += [*self._jumps(start.host, end.host, needed, turn), end]
        if len(route) - 1 > MAX_HOPS:
            raise Mistake(f"the way to {stops[-1]} takes more than {MAX_HOPS} hops. Allow a shorter one.")
        return tuple(route)

    def _jumps(self, start: str, end: str, ports: Sequence[int], turn: int) -> list[Account]:
        """The fewest SSH logins from which `end` is in reach. Equal choices take turns."""
        if self._firewall.permits(start, end, ports):
            return []
        for layer in self._hosts_by_distance(start)[1:]:
            if near := [host for host in layer if self._firewall.permits(host, end, ports)]:
                users = self._inventory.hosts[host := near[turn % len(near)]].users or ("root",)
                return [*self._jumps(start, host, [PORTS["ssh"]], turn), Account(users[turn % len(users)], host)]
        listed = ", ".join(map(str, ports))
        raise Mistake(f"the firewall leaves no way from {start} to port {listed} of {end}. Add a rule to `allow`.")

    def _hosts_by_distance(self, start: str) -> list[list[str]]:
        if start not in self._layers:
            layers, unseen = [[start]], {name for name, host in self._inventory.hosts.items() if "ssh" in host.services}
            while layers[-1]:
                unseen -= set(layers[-1])
                near = (host for each in layers[-1] for host in self._firewall.reach(each, PORTS["ssh"]))
                layers.append(list(dict.fromkeys(host for host in near if host in unseen)))
            self._layers[start] = layers
        return self._layers[start]
