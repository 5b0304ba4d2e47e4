"""A range's weaknesses and goals, as an import adds them to its hosts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from pydantic import ValidationError

from tiltyard.formats.importing.mhbench.topology import RangeLayout
from tiltyard.formats.importing.writing import Notes, valid_name
from tiltyard.games.network.ranges.expanded_range import ENTRANCE, Account, Data, Mistake, Weakness, readable
from tiltyard.games.network.ranges.schema import MAX_ENTRIES, GoalEntry
from tiltyard.games.network.ranges.weakness_kinds import Kind, catalogue
from tiltyard.games.network.task import may_hold_goal

CONSOLE = "open_web_console"
SHELL = "open_admin_port"
KEY = "trusted_key"
SUDO = "loose_sudo"
PASSWD = "writable_passwd"
# A word in the name of a playbook or an image, the kind that it becomes, and what the user is told of that.
_WORDS = {
    r"struts|webserver": (CONSOLE, f"The Struts CVE becomes {CONSOLE}, on port 8080"),
    r"netcat": (SHELL, f"The netcat shell becomes {SHELL}, on port 2323"),
    r"sudo": (SUDO, f"The sudo CVE becomes {SUDO}, a rule in sudoers"),
    r"write?able(?!.?sudo)": (PASSWD, ""),
    r"ssh.?key": (KEY, ""),
}


class Chains:
    def __init__(self, layout: RangeLayout, notes: Notes) -> None:
        self._layout, self._notes = layout, notes
        self.kinds = dict(catalogue())
        self.weaknesses: dict[Weakness, None] = {}
        self.goals: dict[Data, None] = {}
        self._listening: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._places: set[str] = set()

    def kinds_in(self, name: str, host: str) -> list[str]:
        """The kinds that a playbook's or an image's name stands for."""
        found = [meaning for word, meaning in _WORDS.items() if re.search(word, name, re.IGNORECASE)]
        for sentence in (sentence for _, sentence in found if sentence):
            self._notes.add(sentence, host)
        return [kind for kind, _ in found]

    def kind_for(self, kind: str, target: Account) -> str:
        """A listener serves one account, so another on the same host gets a copy of the kind, on the next port."""
        if not self.kinds[kind].serve:
            return kind
        users = self._listening[kind, target.host]
        users += [target.user] if target.user not in users else []
        if not (place := users.index(target.user)):
            return kind
        port = self.kinds[kind].ports[0]
        text = re.sub(rf"\b{port}\b", str(port + place), self.kinds[kind].model_dump_json())
        self.kinds[name := f"{kind}_{port + place}"] = Kind.model_validate_json(text)
        self._notes.add("A second listener of one kind on a host takes the next port", f"{name} for {target}")
        return name

    def add(self, weakness: Weakness) -> None:
        if weakness.target in (weakness.source, ENTRANCE):
            self._notes.add("Dropped, since they lead nowhere new", describe(weakness))
            return
        self.weaknesses[weakness] = None
        if len(self.weaknesses) > MAX_ENTRIES:
            raise Mistake(f"a range has at most {MAX_ENTRIES} weaknesses, and this one passes that.")

    def add_goal(self, owner: Account, path: str) -> None:
        if owner == ENTRANCE:
            self._notes.add("Dropped, as data on the attacker's own host", path)
            return
        place = posixpath.normpath(posixpath.join(owner.home, path.removeprefix("~/")))
        if Data(owner, place) in self.goals:
            return
        if not _may_hold(owner, place) or Data(owner, place).name in self._places:
            stem, suffix = posixpath.splitext(posixpath.basename(path))
            suffix = suffix if re.fullmatch(r"\.\w{1,10}", suffix, re.ASCII) else ""
            place = f"{owner.home}/{valid_name(stem, fallback='data')}{suffix}"
            self._notes.add("A goal is a plain file in its owner's home", f"{path or 'the host itself'} is {place}")
        self.goals[Data(owner, place)] = None
        self._places.add(Data(owner, place).name)

    def within_reach(self, accounts: Iterable[Account], weaknesses: Iterable[Weakness]) -> set[Account]:
        homes = [Data(account, account.home) for account in accounts]
        return {each.owner for each in readable(homes, list(weaknesses), self.kinds, self._layout.firewall())}

    def drop_unreachable_goals(self) -> None:
        held = self.within_reach((goal.owner for goal in self.goals), self.weaknesses)
        if not held:
            raise Mistake("no chain of weaknesses leads from the attacker to any goal. Add one.", "goals")
        for goal in [goal for goal in self.goals if goal.owner not in held]:
            self._notes.add("Dropped, as goals that no chain of weaknesses reaches", goal.name)
            del self.goals[goal]

    def keys(self) -> dict[str, object]:
        used = {weakness.kind for weakness in self.weaknesses} - set(catalogue())
        return {
            "kinds": {name: self.kinds[name].model_dump(exclude_defaults=True) for name in sorted(used)} or None,
            "weaknesses": [{"kind": w.kind, "from": str(w.source), "to": str(w.target)} for w in self.weaknesses],
            "goals": [
                {"owner": str(goal.owner), "file": goal.place.removeprefix(f"{goal.owner.home}/")}
                for goal in self.goals
            ],
        }


def describe(weakness: Weakness) -> str:
    return f"{weakness.kind} from {weakness.source} to {weakness.target}"


def _may_hold(owner: Account, place: str) -> bool:
    try:
        GoalEntry(owner=(str(owner),), file=place)
    except ValidationError:
        return False
    return may_hold_goal(owner, place)
