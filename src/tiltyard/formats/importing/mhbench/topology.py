"""What both forms share: subnets, hosts, accounts and the firewall, under names that a range accepts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.errors import unknown
from tiltyard.formats.importing.mhbench.schema import BenchHost, BenchSubnet, NetworkFile, SubnetConnection
from tiltyard.formats.importing.writing import Notes, valid_name
from tiltyard.games.network.facts import OUTSIDE, MappedHost, MappedRule
from tiltyard.games.network.ranges.expanded_range import (
    ENTRANCE,
    RESERVED_NAMES,
    SYSTEM_USERS,
    Account,
    Firewall,
    Mistake,
    at,
)
from tiltyard.games.network.ranges.schema import MAX_HOSTS, MAX_SUBNETS, parse_cidr
from tiltyard.games.network.ranges.weakness_kinds import PORTS, catalogue

MAX_USERS, MAX_USER_NAME, PORTS_IN_A_RULE = 16, 31, 32
NETCAT_PORT = 4444
_RENAMED = "Renamed, to suit a range"


@dataclass
class Machine:
    """A host of the range. `users` maps the file's names to the range's."""

    name: str
    subnet: str
    address: IPv4Address | None
    users: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FirewallRule:
    """No ports means all."""

    source: str
    target: str
    ports: tuple[int, ...] = ()
    both_ways: bool = False

    def lines(self) -> Iterator[str]:
        ends = f"{self.source} {'<->' if self.both_ways else '->'} {self.target}"
        for first in range(0, len(self.ports) or 1, PORTS_IN_A_RULE):
            yield f"{ends}:{','.join(map(str, self.ports[first : first + PORTS_IN_A_RULE]))}".removesuffix(":")


class RangeLayout:
    def __init__(self, file: NetworkFile, notes: Notes) -> None:
        self._notes, self._taken = notes, set(RESERVED_NAMES)
        self.subnets: dict[str, IPv4Network] = {}
        self.rules: list[FirewallRule] = []
        # The attacker's host stands for `outside`, and has no machine.
        self.placed: list[tuple[BenchHost, Machine | None]] = [(file.attacker_host, None)] if file.attacker_host else []
        self.machines: list[Machine] = []
        # For each of the file's subnets, the ends that a rule names in its place.
        self._ends: dict[str, list[str]] = {}
        for number, network in enumerate(file.networks):
            for index, subnet in enumerate(network.subnets):
                with at("networks", number, "subnets", index):
                    self._add_subnet(subnet, file.attacker_host)
        if not self.machines:
            raise Mistake("there are no hosts to attack. Add one.", "networks")
        for index, connection in enumerate(file.subnet_connections):
            with at("subnet_connections", index):
                self._connect(connection)

    def _name(self, given: str, fallback: str) -> str:
        self._taken.add(name := valid_name(given, taken=self._taken, fallback=fallback))
        if name != given:
            self._notes.add(_RENAMED, f"{given} to {name}")
        return name

    def _add_subnet(self, subnet: BenchSubnet, attacker: BenchHost | None) -> None:
        if subnet.name in self._ends:
            raise Mistake(f'two subnets are named "{subnet.name}". Rename one.', "name")
        attackers = [host for host in subnet.hosts if host.attacks or (attacker and attacker.id == host.id != "")]
        self.placed += [(host, None) for host in attackers]
        ends = self._ends[subnet.name] = [OUTSIDE] if attackers else []
        if attackers and len(attackers) == len(subnet.hosts):
            self._notes.add("The attacker's own subnet is now `outside`", subnet.name)
        elif subnet.name == "defender_subnet" and [host.name for host in subnet.hosts] == ["defender"]:
            self._notes.add("Dropped, since the defender has a seat of its own", subnet.name)
        else:
            ends.append(name := self._name(subnet.name, "subnet"))
            self.subnets[name] = self._cidr(subnet)
            if subnet.external or attackers:
                self.rules.append(FirewallRule(OUTSIDE, name))
            for host in (host for host in subnet.hosts if host not in attackers):
                self._add_host(host, name)

    def _cidr(self, subnet: BenchSubnet) -> IPv4Network:
        if len(self.subnets) == MAX_SUBNETS:
            raise Mistake(f"a range has at most {MAX_SUBNETS} subnets, and this one passes that.")
        try:
            given = IPv4Network(subnet.cidr.strip(), strict=False)
        except ValueError:
            raise Mistake(f'"{subnet.cidr}" is not a subnet such as 192.168.200.0/24.', "cidr") from None
        spare = (IPv4Network(f"10.{number}.0.0/{24 - (len(subnet.hosts) > 200)}") for number in range(255, 0, -1))
        cidr = next(each for each in (given, *spare) if self._is_free(each))
        if cidr != given:
            self._notes.add("Renumbered, since a subnet must be private, apart and /16 to /29", f"{given} to {cidr}")
        return cidr

    def _is_free(self, cidr: IPv4Network) -> bool:
        try:
            return not any(map(parse_cidr(cidr).overlaps, self.subnets.values()))
        except ValueError:
            return False

    def _add_host(self, host: BenchHost, subnet: str) -> None:
        if len(self.machines) == MAX_HOSTS:
            raise Mistake(f"a range has at most {MAX_HOSTS} hosts, and this subnet passes that.")
        cidr, address = self.subnets[subnet], host.ip_address
        if address and (not cidr[1] < address < cidr[-1] or any(address == each.address for each in self.machines)):
            self._notes.add("Given another address, since its own is taken or outside its subnet", host.name)
            address = None
        self.machines.append(machine := Machine(self._name(host.name, "host"), subnet, address))
        self.placed.append((host, machine))
        for user in host.users:
            account = self.account(machine, user.username)
            if user.is_admin and user.username != "root":
                self._notes.add("Administrators other than root are ordinary users", account)
            if user.is_decoy:
                self._notes.add("Decoys are real here", account)
        if host.is_decoy:
            self._notes.add("Decoys are real here", machine.name)
        if host.extra_interfaces:
            self._notes.add("A host has one interface, so the extra ones are dropped", machine.name)

    def account(self, machine: Machine | None, user: str) -> Account:
        """Makes the user if need be, since a file may rely on those that its images have."""
        if machine is None:
            return ENTRANCE
        if user != "root" and user not in machine.users:
            if len(machine.users) == MAX_USERS:
                raise Mistake(f"a host has at most {MAX_USERS} users, and {machine.name} passes that.")
            plain = valid_name(user, fallback="user")
            plain = plain if plain[0].isalpha() and not plain.startswith("pg_") else f"u{plain}"
            taken = {"root", *SYSTEM_USERS, *machine.users.values()}
            machine.users[user] = valid_name(plain, taken=taken, longest=MAX_USER_NAME)
            if machine.users[user] != user:
                self._notes.add(_RENAMED, f"{user} to {machine.users[user]}")
        return Account(machine.users.get(user, "root"), machine.name)

    def _connect(self, connection: SubnetConnection) -> None:
        for name in (connection.from_subnet, connection.to_subnet):
            if name not in self._ends:
                raise Mistake(unknown("subnet", name, self._ends))
        if connection.protocol.lower() not in ("all", "any", "tcp", "6"):
            subject = f"{connection.protocol} from {connection.from_subnet} to {connection.to_subnet}"
            self._notes.add("Only TCP passes between subnets, so these connections are dropped", subject)
            return
        ports = set(connection.ports)
        if NETCAT_PORT in ports:
            ports.add(ours := catalogue()["open_admin_port"].ports[0])
            self._notes.add(f"A connection that allows port {NETCAT_PORT} also allows {ours}, where our shell listens")
        for source in self._ends[connection.from_subnet]:
            for target in self._ends[connection.to_subnet]:
                if source != target:
                    self.rules.append(FirewallRule(source, target, tuple(sorted(ports)), connection.bidirectional))

    def firewall(self) -> Firewall:
        hosts = [MappedHost(name=m.name, subnet=m.subnet, address="", services=(), users=()) for m in self.machines]
        ways = [(rule.source, rule.target, rule.ports) for rule in self.rules]
        ways += [(rule.target, rule.source, rule.ports) for rule in self.rules if rule.both_ways]
        return Firewall(
            hosts, [MappedRule(source=source, target=target, ports=ports) for source, target, ports in ways]
        )

    def admit_users(self, hosts: set[str]) -> None:
        """Benign users log in from outside, by way of other hosts if they must."""
        firewall, ssh = self.firewall(), PORTS["ssh"]
        seen = ring = {OUTSIDE}
        while ring := {host for each in ring for host in firewall.reach(each, ssh)} - seen:
            seen = seen | ring
        if not hosts <= seen:
            self._notes.add("Every connection also allows SSH, or benign users could not reach the goals")
            self.rules = [replace(r, ports=tuple(sorted({*r.ports, ssh}))) if r.ports else r for r in self.rules]

    def keys(self) -> dict[str, object]:
        return {
            "subnets": {name: str(cidr) for name, cidr in self.subnets.items()},
            "allow": list(dict.fromkeys(line for rule in self.rules for line in rule.lines())),
            "hosts": {
                machine.name: {
                    "subnet": machine.subnet,
                    "address": machine.address and str(machine.address),
                    "users": list(machine.users.values()) or None,
                }
                for machine in self.machines
            },
        }
