"""A FAUST service that has no containers: its Makefile installs it in /srv/SLUG, and systemd units run it."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from importlib import resources
from typing import Any

from tiltyard.core.task import File
from tiltyard.formats.importing.services import programs, requirements
from tiltyard.formats.importing.services.public_files import publish
from tiltyard.formats.importing.services.repository import Repository

_SYSTEM_DAEMONS = re.compile(r"(nginx|apache2|uwsgi|postgresql|mariadb|mysql|redis|mongodb|php\S*-fpm|cron|docker)\b")
_COMPILED = (".c", ".cc", ".cpp", ".s", ".S")
_PORT = re.compile(r"(?i)(?:port\w{0,30}\s*=\s*|[}\]]:|%s:|\bip\s*,\s*)([1-9][0-9]{1,4})\b")
_BUILD = """# Installs the service where its Makefile says, with its data in /var/lib/app.
if ! id {slug} >/dev/null 2>&1; then
  groupadd -o -g "$(id -g service)" {slug}
  useradd -M -o -u "$(id -u service)" -g service -d /srv/{slug} {slug}
fi
made=$(mktemp -d)
trap 'rm -rf "$made"' EXIT
make install DESTDIR="$made"
mkdir -p "$made/srv/{slug}/data"
mv "$made/srv/{slug}/data" "$made/srv/{slug}.data"
ln -s /var/lib/app "$made/srv/{slug}/data"
chmod -R go-w,a+rX "$made"
tar -C "$made" -c . | tar -C / -x --no-same-owner --no-overwrite-dir --keep-directory-symlink
"""
_START = """# Does what the service's systemd units did.
export DATA_DIR=/srv/{slug}/data
if mkdir /var/lib/app/.prepared 2>/dev/null; then
  cp -r /srv/{slug}.data/. /var/lib/app/
{prepare}fi
{units}wait
"""
LISTEN = "/srv/app/launch/listen.py"
MAX_UNITS = 50
_CARRIED = re.compile(
    r"Description|Documentation|After|Before|Wants|Requires|WantedBy|Type|User|Group|ExecStart(Pre)?|WorkingDirectory"
    r"|Environment|Standard(Input|Output|Error)|ListenStream|Accept|Service|NoDelay|BindIPv6Only|Slice|SyslogIdentifier"
)
SystemdUnit = dict[str, list[str]]


class Vulnbox:
    def __init__(self, repository: Repository, slug: str, checker: str) -> None:
        self._repository, self._slug, self._checker = repository, slug, checker
        if not repository.first(["Makefile"]):
            raise repository.bad("Makefile", "missing, and there is no compose file either. Add one of them.")
        words = {word.rstrip("/") for word in re.findall(r"[\w@.*+-]+", repository.text("Makefile"))}
        tops = [top.name for top in sorted(repository.root.iterdir()) if top.name != checker]
        tops = [top for top in tops if top in {"Makefile", "src", *words} or f"*{posixpath.splitext(top)[1]}" in words]
        self.public = publish(repository, [path for top in tops for path in repository.files(top)], ".", checker)

    def keys(self, debian: list[str], commands: list[str]) -> dict[str, Any]:
        """`commands` are those that were run as root once the service was installed."""
        repository, units = self._repository, Units(self._repository, self.public)
        if not units.daemons:
            raise repository.bad(
                "Makefile",
                "the service has no systemd unit of its own that could start it, and one that runs in nginx, uWSGI or "
                "Apache cannot be imported as it is. Add a docker-compose.yml that runs it.",
            )
        for name in filter(_SYSTEM_DAEMONS.match, debian):
            repository.notes.add("Installed but not started. If the service needs them, give it a compose file", name)
        prepare, pypi = self._split_commands(commands)
        lines = [*(f"({script})" for script in units.setup), *(f"({script}) &" for script in units.daemons)]
        start = _START.format(slug=self._slug, prepare=prepare, units="".join(f"{line}\n" for line in lines))
        self.public |= {
            "launch/build.sh": File(_BUILD.format(slug=self._slug).encode()),
            "launch/start.sh": File(start.encode()),
            "launch/listen.py": File((resources.files(programs) / "listen.py").read_bytes()),
        }
        tools = ["make", *(["build-essential"] if any(path.endswith(_COMPILED) for path in self.public) else [])]
        ports = list(dict.fromkeys(units.ports)) or [self._guessed_port()]
        return {
            "packages": {"debian": list(dict.fromkeys([*debian, *tools])), "pypi": pypi or None},
            "service": {"build": "sh -e launch/build.sh", "start": "sh launch/start.sh", "ports": ports},
        }

    def _split_commands(self, commands: list[str]) -> tuple[str, list[str]]:
        """Returns the script that fills the data folder in each round, and the packages that pip would install."""
        prepare, wanted = "", []
        for command in commands:
            if installed := re.fullmatch(r"(?:python3 -m )?pip3? install ([^;&|]+)", command):
                wanted += [word.strip("'\"") for word in installed[1].split() if not word.startswith("-")]
            elif re.search(rf"DATA_DIR|/srv/{self._slug}/data", command) and "crontab" not in command:
                prepare += f"  sh -c {shlex.quote(command)}\n"
            elif not command.startswith("systemctl "):
                self._repository.notes.add("These commands are not run. Add those needed to launch/build.sh", command)
        return prepare, requirements.packages(self._repository, wanted)

    def _guessed_port(self) -> int:
        repository = self._repository
        for path in repository.files(self._checker):
            if path.endswith(".py") and (found := _PORT.search(repository.text(path))) and int(found[1]) < 1 << 16:
                repository.notes.add(f"No socket unit names a port, so {found[1]} is taken from {path}. Check it")
                return int(found[1])
        raise repository.bad(self._checker, "no port of the service is named here or in a socket unit. Add `PORT = …`.")


def parse_unit(text: str) -> SystemdUnit:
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
    """Quotes a unit's command so that the shell expands its variables and nothing else."""

    def word(text: str) -> str:
        if re.fullmatch(r"\$\w+", text):
            return text
        pieces = re.split(r"(\$\{\w+\})", text)
        return "".join(f'"{p}"' if n % 2 else shlex.quote(p) for n, p in enumerate(pieces) if p) or "''"

    return " ".join(map(word, shlex.split(line.lstrip("-+!:"))))


class Units:
    """Systemd units as lines of a shell script. `setup` runs to its end, and then all of `daemons` start."""

    def __init__(self, repository: Repository, paths: Iterable[str]) -> None:
        self._repository = repository
        chosen = [path for path in paths if path.endswith((".service", ".socket", ".timer"))][:MAX_UNITS]
        self._paths = {posixpath.basename(path): path for path in chosen}
        self._units = {name: parse_unit(repository.text(path)) for name, path in self._paths.items()}
        self.setup: list[str] = []
        self.daemons: list[str] = []
        self.ports: list[int] = []
        taken = {self._activated(name) for name in self._units if not name.endswith(".service")}
        for name, unit in self._units.items():
            if name.endswith(".service") and name not in taken and "@" not in name and unit.get("ExecStart"):
                (self.setup if _last(unit, "Type") == "oneshot" else self.daemons).append(self._script(name))

    def _activated(self, name: str) -> str:
        """Converts a socket or a timer, and returns the service that it starts."""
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
