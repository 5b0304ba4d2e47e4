"""Checks a range across its keys, and expands it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product

from tiltyard.core.errors import unknown
from tiltyard.core.task import Tree
from tiltyard.core.validation import Location
from tiltyard.games.network.facts import OUTSIDE, MappedHost, MappedRule
from tiltyard.games.network.ranges.expanded_range import Account, Data, ExpandedRange, Firewall, Weakness, readable
from tiltyard.games.network.ranges.inventory import Inventory, Mistake, at
from tiltyard.games.network.ranges.schema import MAX_ENTRIES, RangeSchema, WeaknessEntry, parse_rule
from tiltyard.games.network.ranges.weakness_kinds import PORTS, Kind, catalogue
from tiltyard.games.network.users.jobs import Router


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
        return ExpandedRange(self.subnets, inventory.hosts, rules, kinds, weaknesses, tuple(goals), job_groups)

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
