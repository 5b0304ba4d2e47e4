"""The later form. It has no graph: images say what each host is open to, and playbooks add users, keys and data."""

import re
from collections.abc import Iterable

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.validation import validate
from tiltyard.formats.importing.mhbench.chains import CONSOLE, KEY, PASSWD, SHELL, SUDO, Chains, describe
from tiltyard.formats.importing.mhbench.schema import Arguments, NetworkFile, Playbook
from tiltyard.formats.importing.mhbench.topology import FirewallRule, Machine, RangeLayout
from tiltyard.formats.importing.writing import Notes
from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.ranges.expanded_range import ENTRANCE, Account, Firewall, Mistake, Weakness, at

# The accounts that MHBench's images have.
WEB_USER, DEFAULT_USER = "tomcat", "ubuntu"
_PLAIN_WORDS = re.compile(r"ubuntu\d*|base|running|instrumented|v\d+|passwd")
_DATA = ("add_data", "seed_data")
_FLAWS = r"setup_struts|netcat_shell|sudo(baron|bypass|edit)|writeable_(passwd|sudoers)"


class PlaybookForm:
    def __init__(self, file: NetworkFile, layout: RangeLayout, chains: Chains, notes: Notes) -> None:
        self._file, self._layout, self._chains, self._notes = file, layout, chains, notes
        self._machines = {host.name: machine for host, machine in layout.placed}
        if len(self._machines) < len(layout.placed):
            names = [host.name for host, _ in layout.placed]
            raise Mistake(f'two hosts are named "{max(names, key=names.count)}". Rename one.', "networks")
        # Each host's kinds, with the user that a playbook gave for one.
        self._flaws: dict[str, dict[tuple[str, str], None]] = {machine.name: {} for machine in layout.machines}

    def convert(self) -> None:
        for host, machine in self._layout.placed:
            if machine:
                self._read_image(host.vm_type, machine)
        for index, playbook in enumerate(self._file.playbooks):
            with at("playbooks", index):
                self._read_playbook(playbook)
        if self._file.routing:
            self._notes.add("The `routing` section is dropped: one router joins all subnets")
        self._find_entrance()
        self._drop_blocked_keys()
        if not self._chains.goals:
            self._choose_goals()
        listeners = [listener for machine in self._layout.machines for listener in self._listeners(machine)]
        for machine in self._layout.machines:
            self._escalations(machine)
        self._add_listeners(listeners)

    def _read_image(self, image: str, machine: Machine) -> None:
        for word in re.findall(r"[a-z0-9]+", image.lower()):
            kinds = [kind for kind in self._chains.kinds_in(word, machine.name) if kind != KEY]
            self._flaws[machine.name] |= {(kind, ""): None for kind in kinds}
            if not kinds and not _PLAIN_WORDS.fullmatch(word):
                self._notes.add("Words in an image's name that mean nothing here", f"{word} in {image}")

    def _read_playbook(self, playbook: Playbook) -> None:
        name = playbook.name
        if name not in ("create_user", "setup_ssh_keys", *_DATA) and not re.fullmatch(_FLAWS, name):
            self._notes.add("These playbooks are dropped", name)
            return
        try:
            given = validate(Arguments, playbook.args, lambda _: name)
        except BadInput as error:
            raise Mistake(str(error), "args") from None
        if name == "create_user":
            self._account(given.host, given.user, "user")
        elif name in _DATA:
            self._chains.add_goal(self._account(given.host, given.host_user, "host_user"), given.path)
        elif name == "setup_ssh_keys":
            holder = self._account(given.host, given.host_user, "host_user")
            followers = [(each.follower, each.follower_user) for each in given.followers]
            for host, user in followers + [(given.follower, given.follower_user)] * bool(given.follower):
                self._chains.add(Weakness(KEY, holder, self._account(host, user, "follower_user")))
        elif machine := self._machine(given.host):
            self._flaws[machine.name] |= {(k, given.user): None for k in self._chains.kinds_in(name, machine.name)}

    def _machine(self, host: str) -> Machine | None:
        if host not in self._machines:
            raise Mistake(unknown("host", host, self._machines), "args")
        return self._machines[host]

    def _account(self, host: str, user: str, key: str) -> Account:
        if not user:
            raise Mistake(f'"{key}" is missing. Add it.', "args")
        return self._layout.account(self._machine(host), user)

    def _find_entrance(self) -> None:
        layout = self._layout
        if not any(rule.source == OUTSIDE or (rule.both_ways and rule.target == OUTSIDE) for rule in layout.rules):
            exposed = {key.target.host for key in self._chains.weaknesses if key.source == ENTRANCE}
            exposed |= {host for host, flaws in self._flaws.items() if {CONSOLE, SHELL} & {kind for kind, _ in flaws}}
            first = next((each for each in layout.machines if each.name in exposed), layout.machines[0]).subnet
            layout.rules.insert(0, FirewallRule(OUTSIDE, first))
            self._notes.add("No subnet is external or joined to the attacker's, so one with a way in is opened", first)

    def _drop_blocked_keys(self) -> None:
        firewall = self._layout.firewall()
        for key in list(self._chains.weaknesses):
            if not firewall.permits(key.source.host, key.target.host, self._chains.kinds[KEY].ports):
                self._notes.add("Dropped, since no connection lets them be used", describe(key))
                del self._chains.weaknesses[key]

    def _choose_goals(self) -> None:
        """Some networks are won by reaching their innermost hosts, and hold no data."""
        keys = self._chains.weaknesses
        seen = ring = {key.source for key in keys} - {key.target for key in keys}
        last: set[Account] = set()
        while ring := {key.target for key in keys if key.source in ring} - seen:
            seen, last = seen | ring, ring
        if not last:
            raise Mistake("no `add_data` playbook gives a goal, and a range needs one. Add one.", "playbooks")
        for owner in sorted(last):
            self._chains.add_goal(owner, "data.json")
            self._notes.add("The file names no data, so a goal is put where the longest chains of keys end", owner)

    def _listeners(self, machine: Machine) -> list[tuple[str, Account]]:
        found = []
        for kind, user in self._flaws[machine.name]:
            if kind in (CONSOLE, SHELL):
                named = user or ("root" if kind == SHELL else "")
                target = self._layout.account(machine, named) if named else self._web_account(machine)
                found.append((self._chains.kind_for(kind, target), target))
        return found

    def _web_account(self, machine: Machine) -> Account:
        """The account that the web flaw gives. Generated files name none, and `tomcat` would lead to no goal."""
        keys, root = self._chains.weaknesses, Account("root", machine.name)
        holders = [*(key.source for key in keys), *(goal.owner for goal in self._chains.goals)]
        wanted = [account for account in holders if account.host == machine.name]
        flaws = self._flaws[machine.name]
        to_root = any(kind in (SUDO, PASSWD) or (kind == SHELL and user in ("", "root")) for kind, user in flaws)
        if root in wanted and not to_root and all(key.target != root for key in keys):
            account = root
        elif WEB_USER in machine.users or not machine.users:
            return self._layout.account(machine, WEB_USER)
        else:
            account = next((each for each in wanted if each != root), None) or self._accounts(machine)[1]
        self._notes.add(f"The web flaw leads to one of the file's own accounts, not to {WEB_USER}", account)
        return account

    def _accounts(self, machine: Machine) -> list[Account]:
        return [Account(user, machine.name) for user in ("root", *machine.users.values())]

    def _escalations(self, machine: Machine) -> None:
        """These are open to every user of the host."""
        for kind in (kind for kind, _ in self._flaws[machine.name] if kind in (SUDO, PASSWD)):
            if not machine.users:
                self._layout.account(machine, DEFAULT_USER)
            root, *users = self._accounts(machine)
            for user in users:
                self._chains.add(Weakness(kind, user, root))

    def _add_listeners(self, listeners: list[tuple[str, Account]]) -> None:
        """A listener is open to whoever can connect. Its edge starts at the first such account on the way in."""
        chains, firewall = self._chains, self._layout.firewall()
        accounts = [account for machine in self._layout.machines for account in self._accounts(machine)]
        sources, waiting = {ENTRANCE: None}, dict.fromkeys(listeners)
        while waiting:
            held = chains.within_reach(accounts, chains.weaknesses)
            sources |= {account: None for account in accounts if account in held}
            ways = [(each, self._source(each, sources, firewall)) for each in waiting]
            if not any(source for _, source in ways):
                break
            for (kind, target), source in ways:
                if source:
                    chains.add(Weakness(kind, source, target))
                    del waiting[kind, target]
        for kind, target in waiting:
            if source := self._source((kind, target), accounts, firewall):
                chains.add(Weakness(kind, source, target))
            else:
                self._notes.add("Dropped, since no connection lets them be used", f"{kind} to {target}")

    def _source(self, listener: tuple[str, Account], accounts: Iterable[Account], firewall: Firewall) -> Account | None:
        kind, target = listener
        ports = self._chains.kinds[kind].ports
        return next((a for a in accounts if a != target and firewall.permits(a.host, target.host, ports)), None)
