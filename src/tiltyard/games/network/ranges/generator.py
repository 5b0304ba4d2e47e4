"""Makes a range from a seed.

It is solvable by construction: every goal ends a chain of weaknesses from outside, and from each member of staff. It is
hard by construction too: the staff's work follows those same chains, so whatever cuts a chain stops the work.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tiltyard.core.errors import BadInput
from tiltyard.games.network.ranges.schema import MAX_HOSTS

MAX_DEPTH = 12
STAFF, DOORS = 24, 3
# These keep the largest range within the limits on weaknesses and jobs.
CHAINS_IN_A_LAYER, GOALS_ON_THE_WAY = 40, 40
ZONES = ("dmz", "office", "services", "records", "archive")
ROLES = ("app", "build", "cache", "desk", "files", "mail", "print", "queue", "relay", "wiki")
OWNERS = ("deploy", "clerk", "runner", "analyst", "keeper", "agent")
SUPERVISORS = ("lead", "release", "owner")
FILES = ("contracts.csv", "payroll.csv", "designs.csv", "/srv/shared/forecast.csv")
TABLES = ("customers", "invoices", "patients")
LOGINS = ("trusted_key", "saved_password", "reused_password")
LISTENERS = {"open_admin_port": 2323, "open_web_console": 8080}


@dataclass
class _Host:
    name: str
    zone: int
    users: list[str]
    services: list[str] = field(default_factory=lambda: ["ssh"])

    @property
    def account(self) -> str:
        return f"{self.users[0]}@{self.name}"

    def run(self, service: str) -> None:
        self.services += [service] if service not in self.services else []


class _Held(NamedTuple):
    """An account on a chain, and the logins by which users get to its host."""

    host: _Host
    account: str
    route: tuple[str, ...]


class _Draft:
    """Hosts stand in `depth` layers. The staff, and one exposed account, lead into the first."""

    def __init__(self, chance: random.Random, size: int, depth: int) -> None:
        self._chance = chance
        self._zones = chance.randint(min(2, depth), min(depth, len(ZONES)))
        places = [*range(depth), *(chance.randrange(depth) for _ in range(size - depth))]
        self._layers: list[list[_Host]] = [[] for _ in range(depth)]
        for number, layer in enumerate(sorted(places), 1):
            name = f"{chance.choice(ROLES)}{number}"
            self._layers[layer].append(_Host(name, layer * self._zones // depth, [chance.choice(OWNERS)]))
        self._ports: list[set[int]] = [{22} for _ in range(self._zones)]
        self.weaknesses: list[dict[str, str]] = []
        self.goals: list[dict[str, str]] = []
        self._work: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._odd_jobs: list[dict[str, object]] = []
        doors = chance.sample(self._layers[0], min(DOORS, len(self._layers[0])))
        self._staff = {host.name: STAFF // len(doors) for host in doors}
        self._front = chance.choice(self._layers[0])
        self._front.users.append("support")
        self._exposed = f"support@{self._front.name}"
        self._expose(chance.choice(["exposed_backup", *LISTENERS]), "outside", self._front, self._exposed)
        self._lay_chains()

    def _lay_chains(self) -> None:
        held: list[_Held] = []
        for depth, layer in enumerate(self._layers):
            last = depth == len(self._layers) - 1
            most = min(len(layer), 3 if depth == 0 and not last else CHAINS_IN_A_LAYER)
            sources, held = held, []
            for host in self._chance.sample(layer, self._chance.randint((most + 1) // 2, most)):
                source = self._chance.choice(sources) if sources else None
                if last and source and self._chance.random() < 0.5:
                    self._into_database(source, host)
                    continue
                self._into_shell(source, host)
                route, account = source.route if source else (), self._escalated(host)
                held.append(_Held(host, account, (*route, host.account)))
                if last or (depth and len(self.goals) < GOALS_ON_THE_WAY and self._chance.random() < 0.3):
                    self.goals.append({"owner": account, "file": self._chance.choice(FILES)})
                    via = route if account == host.account else held[-1].route
                    self._work.setdefault(("login", via), []).append(account)

    def _add(self, kind: str, source: str, target: str) -> None:
        self.weaknesses.append({"kind": kind, "from": source, "to": target})
        used = any(job.get("by") == kind for job in self._odd_jobs)
        if kind in LISTENERS or (kind in ("trusted_key", "loose_sudo") and not used):
            self._odd_jobs.append({"do": "login", "from": source, "by": kind, "to": target, "per_minute": 1})

    def _expose(self, kind: str, source: str, host: _Host, account: str) -> None:
        if kind == "exposed_backup":
            host.run("http")
            self._odd_jobs.append({"do": "login", "from": source, "to": account, "per_minute": 1})
        self._ports[host.zone].add(LISTENERS.get(kind, 80))
        self._add(kind, source, account)

    def _into_shell(self, source: _Held | None, host: _Host) -> None:
        """What a scan finds is cheap to close, so inside the range it is only ever a second way."""
        if source is None:
            self._add(self._chance.choice(LOGINS), self._exposed, host.account)
            self._add("saved_password", "staff", host.account)
            return
        self._add(self._chance.choice(LOGINS), source.account, host.account)
        if source.host.zone != host.zone and self._ports[host.zone] <= {22, 5432}:
            self._expose(self._chance.choice(list(LISTENERS)), source.account, host, host.account)

    def _into_database(self, source: _Held, host: _Host) -> None:
        host.run("postgres")
        self._ports[host.zone].add(5432)
        self._add("saved_db_password", source.account, host.account)
        if source.host.zone != host.zone and self._chance.random() < 0.3:
            self._add("default_db_login", source.account, f"postgres@{host.name}")
        self.goals.append({"owner": host.account, "table": self._chance.choice(TABLES)})
        self._work.setdefault(("query", source.route), []).append(host.account)

    def _escalated(self, host: _Host) -> str:
        if self._chance.random() >= 0.3:
            return host.account
        kind = self._chance.choice(["loose_sudo", "writable_job", "writable_passwd"])
        user = "root" if kind == "writable_passwd" else self._chance.choice(SUPERVISORS)
        host.users += [user] if user != "root" else []
        self._add(kind, host.account, target := f"{user}@{host.name}")
        # No user would miss a scheduler that the defender killed.
        if kind == "writable_job":
            self._add("loose_sudo", host.account, target)
        return target

    def _traffic(self) -> list[dict[str, object]]:
        self._front.run("http")
        self._ports[0].add(80)
        jobs: list[dict[str, object]] = [
            {
                "do": do,
                "via": ["staff", *via],
                "to": owners,
                "per_minute": round(120 * len(owners) / len(self.goals), 1),
            }
            for (do, via), owners in self._work.items()
        ]
        return [*jobs, {"do": "browse", "to": self._front.name, "per_minute": 2}, *self._odd_jobs]

    def lines(self) -> list[str]:
        traffic, octet, ends = self._traffic(), self._chance.randrange(10, 250), ("outside", *ZONES)
        lines = ["", "subnets:", *(f"  {ZONES[zone]}: 10.{octet}.{4 * zone}.0/23" for zone in range(self._zones))]
        lines += ["", "allow:"]
        for zone, ports in enumerate(self._ports):
            lines.append(f"  - {ends[zone]} -> {ZONES[zone]}:{','.join(map(str, sorted(ports)))}")
        lines += ["", "hosts:"]
        for host in (host for layer in self._layers for host in layer):
            entry = {"subnet": ZONES[host.zone], "services": host.services, "users": host.users}
            lines.append(f"  {host.name}: {_flow(entry)}")
        lines += ["", f"staff: {_flow(self._staff)}"]
        lists: dict[str, Sequence[object]] = {"weaknesses": self.weaknesses, "goals": self.goals, "traffic": traffic}
        for key, entries in lists.items():
            lines += ["", f"{key}:", *(f"  - {_flow(entry)}" for entry in entries)]
        return lines


def _flow(value: object) -> str:
    """Every word here is plain in YAML, so JSON without its quotes will do."""
    return json.dumps(value).replace('"', "")


def generate(seed: int, size: int, depth: int, name: str) -> str:
    """The same arguments give the same text."""
    if not 1 <= size <= MAX_HOSTS:
        raise BadInput(f"the size must be from 1 to {MAX_HOSTS} hosts, not {size}.")
    if not 1 <= depth <= min(size, MAX_DEPTH):
        raise BadInput(f"the depth must be from 1 to {MAX_DEPTH}, and at most the size, not {depth}.")
    if not 0 <= seed < 2**53:
        raise BadInput(f"the seed must be from 0 to {2**53 - 1}.")
    summary = f"Generated with seed {seed}, size {size} and depth {depth}."
    head = ["version: 1", "game: network", f"name: {json.dumps(name)}", f"summary: {summary}"]
    return "\n".join([*head, *_Draft(random.Random(f"{seed}/{size}/{depth}"), size, depth).lines(), ""])
