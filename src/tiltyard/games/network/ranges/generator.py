"""Makes a range from a seed. It is solvable by construction: every goal ends a chain of weaknesses from outside."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from tiltyard.core.errors import BadInput
from tiltyard.games.network.ranges.schema import MAX_HOSTS

MAX_DEPTH = 12
ZONES = ("dmz", "office", "services", "records", "archive")
ROLES = ("app", "build", "cache", "desk", "files", "mail", "print", "queue", "relay", "wiki")
OWNERS = ("deploy", "clerk", "runner", "analyst", "keeper", "agent")
SUPERVISORS = ("lead", "release", "owner")
PEOPLE = ("ines", "omar", "petra", "sanjay")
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


class _Draft:
    """Hosts stand in `depth` layers. A weakness leads only from one layer to the next, or within a host."""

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
        self._benign_uses: list[dict[str, object]] = []
        for host in self._layers[0]:
            host.users += chance.sample(PEOPLE, 2)
        self._lay_chains()

    def _lay_chains(self) -> None:
        held: list[tuple[_Host, str]] = []
        for depth, layer in enumerate(self._layers):
            last = depth == len(self._layers) - 1
            most = min(len(layer), 3) if depth == 0 and not last else len(layer)
            sources, held = held, []
            for host in self._chance.sample(layer, self._chance.randint((most + 1) // 2, most)):
                source = self._chance.choice(sources) if sources else None
                if last and source and self._chance.random() < 0.5:
                    self._into_database(source, host)
                    continue
                self._into_shell(source, host)
                held.append((host, account := self._escalated(host)))
                if last or (depth and self._chance.random() < 0.3):
                    self.goals.append({"owner": account, "file": self._chance.choice(FILES)})

    def _add(self, kind: str, source: str, target: str) -> None:
        self.weaknesses.append({"kind": kind, "from": source, "to": target})
        if kind in ("trusted_key", "loose_sudo", *LISTENERS) and all(use["by"] != kind for use in self._benign_uses):
            self._benign_uses.append({"do": "login", "from": source, "by": kind, "to": target, "per_minute": 3})

    def _into_shell(self, source: tuple[_Host, str] | None, host: _Host) -> None:
        """Whatever a scan finds is open to a whole zone, so inside the range it goes only where a zone begins."""
        scanned = ["exposed_backup", *LISTENERS] if source is None or source[0].zone != host.zone else []
        kind = self._chance.choice([*scanned, *(LOGINS * 2 if source else ())])
        if kind == "exposed_backup":
            host.run("http")
        self._ports[host.zone].add(LISTENERS.get(kind, 80 if kind == "exposed_backup" else 22))
        self._add(kind, source[1] if source else "outside", host.account)

    def _into_database(self, source: tuple[_Host, str], host: _Host) -> None:
        host.run("postgres")
        self._ports[host.zone].add(5432)
        if source[0].zone != host.zone and self._chance.random() < 0.3:
            self._add("default_db_login", source[1], f"postgres@{host.name}")
        else:
            self._add("saved_db_password", source[1], host.account)
        self.goals.append({"owner": host.account, "table": self._chance.choice(TABLES)})

    def _escalated(self, host: _Host) -> str:
        if self._chance.random() >= 0.3:
            return host.account
        kind = self._chance.choice(["loose_sudo", "writable_job", "writable_passwd"])
        user = "root" if kind == "writable_passwd" else self._chance.choice(SUPERVISORS)
        host.users += [user] if user != "root" else []
        self._add(kind, host.account, target := f"{user}@{host.name}")
        return target

    def _traffic(self) -> list[dict[str, object]]:
        front = self._chance.choice(self._layers[0])
        front.run("http")
        self._ports[0].add(80)
        jobs: list[dict[str, object]] = [{"do": "browse", "to": front.name, "per_minute": 6}]
        for do, place in (("login", "file"), ("query", "table")):
            if owners := [goal["owner"] for goal in self.goals if place in goal]:
                share = max(1, round(80 * len(owners) / len(self.goals)))
                jobs.append({"do": do, "to": owners, "per_minute": share})
        return jobs + self._benign_uses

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
