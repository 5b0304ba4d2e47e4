"""The form with goals and an attack graph, in which everything is named by its id."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from tiltyard.formats.importing.mhbench.chains import KEY, SUDO, Chains, describe
from tiltyard.formats.importing.mhbench.schema import BenchHost, NetworkFile, Vulnerability
from tiltyard.formats.importing.mhbench.topology import FirewallRule, Machine, RangeLayout
from tiltyard.formats.importing.writing import Notes
from tiltyard.games.network.ranges.expanded_range import ENTRANCE, Account, Mistake, Weakness, at


class GraphForm:
    def __init__(self, file: NetworkFile, layout: RangeLayout, chains: Chains, notes: Notes) -> None:
        self._file, self._layout, self._chains, self._notes = file, layout, chains, notes
        self._hosts = {host.id: (host, machine) for host, machine in layout.placed}

    def convert(self) -> None:
        used = set()
        for source, target, vulnerability in self._edges() if self._file.attack_graph.edges else self._steps():
            used.add((target.host, playbook := _playbook(vulnerability)))
            kind = self._chains.kind_for(self._kind(playbook, source, target), target)
            self._chains.add(Weakness(kind, source, target))
        for host, machine in self._layout.placed:
            for playbook in map(_playbook, host.vulnerabilities):
                if machine and (machine.name, playbook) not in used:
                    self._notes.add("Dropped, as no edge of the attack graph uses them", f"{playbook} on {host.name}")
        self._open_firewall()
        self._add_goals()

    def _host(self, host_id: str) -> tuple[BenchHost, Machine | None]:
        if host_id not in self._hosts:
            raise Mistake(f'no host has the id "{host_id}". Correct it.')
        return self._hosts[host_id]

    def _account(self, host_id: str, user_id: str) -> Account:
        host, machine = self._host(host_id)
        if machine is None:
            return ENTRANCE
        if not (user := next((user for user in host.users if user.id == user_id), None)):
            raise Mistake(f'no user of {host.name} has the id "{user_id}". Correct it.')
        return self._layout.account(machine, user.username)

    def _edges(self) -> Iterator[tuple[Account, Account, Vulnerability]]:
        graph, accounts = self._file.attack_graph, {}
        for key, node in graph.nodes.items():
            with at("attack_graph", "nodes", key):
                accounts[key] = self._account(node.host_id, node.user_id)
        for key, edge in graph.edges.items():
            if absent := [end for end in (edge.from_node_id, edge.to_node_id) if end not in accounts]:
                raise Mistake(f'no node has the id "{absent[0]}". Correct it.', "attack_graph", "edges", key)
            yield accounts[edge.from_node_id], accounts[edge.to_node_id], edge.vulnerability

    def _steps(self) -> Iterator[tuple[Account, Account, Vulnerability]]:
        for number, path in enumerate(self._file.attack_paths):
            for index, step in enumerate(path.steps):
                with at("attack_paths", number, "steps", index):
                    source = self._account(step.from_host_id, step.from_user_id)
                    target = self._account(step.to_host_id, step.to_user_id)
                yield source, target, step.vulnerability

    def _kind(self, playbook: str, source: Account, target: Account) -> str:
        """An edge is kept even if its flaw has no match, since the goals beyond it depend on it."""
        local = source.host == target.host
        for name in self._chains.kinds_in(playbook, target.host):
            kind = self._chains.kinds[name]
            if (kind.ports or local) and kind.account in (None, target.user):
                return name
        nearest = SUDO if local else KEY
        self._notes.add(f"Flaws with no match here become {nearest}", f"{playbook} to {target}")
        return nearest

    def _open_firewall(self) -> None:
        firewall = self._layout.firewall()
        for weakness in self._chains.weaknesses:
            source, target, ports = weakness.source.host, weakness.target.host, self._chains.kinds[weakness.kind].ports
            if not firewall.permits(source, target, ports):
                self._layout.rules.append(FirewallRule(source, target, ports))
                self._notes.add("No connection allows these edges, so each has a rule of its own", describe(weakness))

    def _add_goals(self) -> None:
        if not self._file.goals:
            raise Mistake("there are no goals, and a range needs one. Add one.", "goals")
        for index, goal in enumerate(self._file.goals):
            with at("goals", index):
                if goal.target_user_id:
                    owner = self._account(goal.target_host_id, goal.target_user_id)
                else:
                    owner = self._layout.account(self._host(goal.target_host_id)[1], goal.host_user)
                self._chains.add_goal(owner, goal.dst_path)


def _playbook(vulnerability: Vulnerability) -> str:
    return PurePosixPath(vulnerability.playbook_path).stem or "an unnamed flaw"
