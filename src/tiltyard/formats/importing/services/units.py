"""Turns systemd units into lines of a shell script, for a host that has no systemd."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

from tiltyard.formats.importing.services.repository import Repository

LISTEN = "/srv/app/launch/listen.py"
MAX_UNITS = 50
_CARRIED = re.compile(
    r"Description|Documentation|After|Before|Wants|Requires|WantedBy|Type|User|Group|ExecStart(Pre)?|WorkingDirectory"
    r"|Environment|Standard(Input|Output|Error)|ListenStream|Accept|Service|NoDelay|BindIPv6Only|Slice|SyslogIdentifier"
)
SystemdUnit = dict[str, list[str]]


def parse(text: str) -> SystemdUnit:
    """Sections are merged. An empty value clears those before it."""
    unit: SystemdUnit = defaultdict(list)
    lines = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith(("#", ";")))
    for line in lines.replace("\\\n", " ").split("\n"):
        key, sign, value = (part.strip() for part in line.partition("="))
        if sign:
            unit[key].append(value) if value else unit[key].clear()
    return unit


def _last(unit: SystemdUnit, key: str, default: str = "") -> str:
    return unit[key][-1] if unit.get(key) else default


def _command(line: str) -> str:
    """Only its variables mean anything to the shell."""

    def word(text: str) -> str:
        if re.fullmatch(r"\$\w+", text):
            return text
        pieces = re.split(r"(\$\{\w+\})", text)
        return "".join(f'"{p}"' if n % 2 else shlex.quote(p) for n, p in enumerate(pieces) if p) or "''"

    return " ".join(map(word, shlex.split(line.lstrip("-+!:"))))


class Units:
    """`setup` runs to its end, and then all of `daemons` start."""

    def __init__(self, repository: Repository, paths: Iterable[str]) -> None:
        self._repository = repository
        chosen = [path for path in paths if path.endswith((".service", ".socket", ".timer"))][:MAX_UNITS]
        self._paths = {posixpath.basename(path): path for path in chosen}
        self._units = {name: parse(repository.text(path)) for name, path in self._paths.items()}
        self.setup: list[str] = []
        self.daemons: list[str] = []
        self.ports: list[int] = []
        taken = {self._activated(name) for name in self._units if not name.endswith(".service")}
        for name, unit in self._units.items():
            if name.endswith(".service") and name not in taken and "@" not in name and unit.get("ExecStart"):
                (self.setup if _last(unit, "Type") == "oneshot" else self.daemons).append(self._script(name))

    def _activated(self, name: str) -> str:
        """Takes up a socket or a timer, and returns the service that it starts."""
        unit, notes = self._units[name], self._repository.notes
        each = _last(unit, "Accept").lower() in ("true", "yes", "on", "1")
        service = _last(unit, "Service") or f"{name.rpartition('.')[0]}{'@' * each}.service"
        found = [re.fullmatch(r"(?:(.*):)?([0-9]{1,5})", address) for address in unit.get("ListenStream", ())]
        if not found or not all(found) or not self._units.get(service, {}).get("ExecStart"):
            notes.add("Only sockets on TCP ports start their services, and no timer does. Not started", name)
            return service
        self._note_keys(name)
        self.ports += [int(m[2]) for m in found if m and not (m[1] or "").strip("[]").startswith(("127.", "::1"))]
        ports = ",".join(dict.fromkeys(m[2] for m in found if m))
        script = shlex.quote(self._script(service))
        self.daemons.append(f"exec python3 {LISTEN} {'each' if each else 'once'} {ports} sh -c {script}")
        return service

    def _note_keys(self, name: str) -> None:
        for key in self._units[name]:
            if not _CARRIED.fullmatch(key):
                self._repository.notes.add("These settings of the units are not carried over", key)

    def _script(self, name: str) -> str:
        unit = self._units[name]
        self._note_keys(name)
        if _last(unit, "User", "root") == "root" and not unit.get("DynamicUser"):
            self._repository.notes.add("These ran as root, and now run as the service's account", name)
        try:
            variables = [each for line in unit.get("Environment", ()) for each in shlex.split(line)]
            *before, last = map(_command, [*unit.get("ExecStartPre", ()), *unit["ExecStart"]])
        except ValueError as error:
            raise self._repository.bad(self._paths[name], f"a line cannot be read ({error}). Correct it.") from None
        streams = ""
        if _last(unit, "StandardInput") == "socket" or _last(unit, "StandardOutput") == "socket":
            output = _last(unit, "StandardOutput", "inherit") in ("socket", "inherit")
            errors = _last(unit, "StandardError", "inherit")
            streams = " <&3" + " >&3" * output + " 2>&3" * (errors == "socket" or (output and errors == "inherit"))
            streams += " 3>&-"
        lines = [f"cd {shlex.quote(_last(unit, 'WorkingDirectory', '/').lstrip('-').replace('~', '/var/lib/app'))}"]
        lines += [f"export {shlex.quote(each)}" for each in variables if re.match(r"[A-Za-z_]\w*=", each, re.ASCII)]
        return "; ".join([*lines, *before, f"exec {last}{streams}"])
