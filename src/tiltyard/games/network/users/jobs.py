"""Turns a range's traffic into jobs, each with a route that the firewall allows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from tiltyard.core.errors import unknown
from tiltyard.games.network.ranges.expanded_range import ENTRANCE, Account, Data, Firewall, Job, JobGroup, Weakness
from tiltyard.games.network.ranges.inventory import Inventory, Mistake, at
from tiltyard.games.network.ranges.schema import TrafficEntry
from tiltyard.games.network.ranges.weakness_kinds import PORTS, Kind, Service

MAX_PER_MINUTE, DEFAULT_PER_MINUTE = 600, 60
MAX_JOBS, MAX_HOPS = 4000, 16
SERVICES: dict[str, Service] = {"login": "ssh", "query": "postgres", "browse": "http"}


class Router:
    def __init__(
        self,
        inventory: Inventory,
        firewall: Firewall,
        kinds: Mapping[str, Kind],
        weaknesses: Sequence[Weakness],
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
