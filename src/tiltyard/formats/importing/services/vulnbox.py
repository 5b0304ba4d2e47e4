"""A FAUST service that has no containers: its Makefile installs it in /srv/SLUG, and systemd units run it."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from importlib import resources
from typing import Any

from tiltyard.core.task import File
from tiltyard.formats.importing.services import known_packages, machine, programs, requirements
from tiltyard.formats.importing.services.programs import units as systemd
from tiltyard.formats.importing.services.programs.units import last, parse_unit
from tiltyard.formats.importing.services.public_files import publish
from tiltyard.formats.importing.services.repository import Repository

_SYSTEM_DAEMONS = re.compile(r"(nginx|apache2|uwsgi|postgresql|mariadb|mysql|redis|mongodb|php\S*-fpm|docker)\b")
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
_INSTALL = """# Does what the contest's package of the service did.
set -e
export DATA_DIR=/srv/{slug}/data
make install DESTDIR="$PWD/dist_root"
chmod -R go-w dist_root
tar -C dist_root -c . | tar -C / -x --no-same-owner --no-overwrite-dir --keep-directory-symlink
mkdir -p "$DATA_DIR"
chown {slug}: "$DATA_DIR"
"""
_OF_THE_KERNEL = re.compile(r"\b(sysctl|modprobe|mount|ip6?tables|nft|chattr|docker|crontab)\b")
_WEB_SETTINGS = re.compile(r"(?i)nginx|apache|\.conf$")
_LISTENS = re.compile(rb"(?im)^[^#\n]*?\blisten[ \t]+(?:\[::\]:|0\.0\.0\.0:|\*:)?([0-9]{1,5})(?![\w.:])")
_CARRIED_IN_MACHINE = re.compile(r"Restart(Sec)?|(Runtime|State|Logs)Directory|EnvironmentFile|ConditionPathExists")
LISTEN = "/srv/app/launch/listen.py"
MAX_UNITS = 50
_CARRIED = re.compile(
    r"Description|Documentation|After|Before|Wants|Requires|WantedBy|Type|User|Group|ExecStart(Pre)?|WorkingDirectory"
    r"|Environment|Standard(Input|Output|Error)|ListenStream|Accept|Service|NoDelay|BindIPv6Only|Slice|SyslogIdentifier"
)


class Vulnbox:
    def __init__(self, repository: Repository, slug: str, checker: str) -> None:
        self._repository, self._slug, self._checker = repository, slug, checker
        if not repository.first(["Makefile"]):
            raise repository.bad("Makefile", "missing, and there is no compose file either. Add one of them.")
        words = {word.rstrip("/") for word in re.findall(r"[\w@.*+-]+", repository.text("Makefile"))} - {"*", ".git"}
        tops = [top.name for top in sorted(repository.root.iterdir()) if top.name != checker]
        tops = [top for top in tops if top in {"Makefile", "src", *words} or f"*{posixpath.splitext(top)[1]}" in words]
        self.public = publish(repository, [path for top in tops for path in repository.files(top)], ".", checker)

    def keys(self, debian: list[str], commands: list[str]) -> dict[str, Any]:
        """`commands` are those that were run as root once the service was installed."""
        repository, units = self._repository, Units(self._repository, self.public)
        debian = [known_packages.in_debian_12(name) for name in debian]
        tools = ["make", *(["build-essential"] if any(path.endswith(_COMPILED) for path in self.public) else [])]
        debian = list(dict.fromkeys([*debian, *tools]))
        if not units.daemons and not any(map(_SYSTEM_DAEMONS.match, debian)):
            problem = "the service has no systemd unit that could start it, and `install.debian_packages` names no "
            raise repository.bad("Makefile", f"{problem}web server. Add one of them, or a docker-compose.yml.")
        whole = bool(units.as_root) or any(map(_SYSTEM_DAEMONS.match, debian))
        for key in units.dropped:
            if not (whole and _CARRIED_IN_MACHINE.fullmatch(key)):
                repository.notes.add("These settings of the units are not carried over", key)
        if whole:
            if not any(command.startswith("systemctl enable") for command in commands):
                commands = [*commands, *(f"systemctl enable {shlex.quote(name)} || true" for name in units.wanted)]
            return self._whole_machine(debian, commands, units.ports)
        prepare, pypi = self._split_commands(commands)
        lines = [*(f"({script})" for script in units.setup), *(f"({script}) &" for script in units.daemons)]
        start = _START.format(slug=self._slug, prepare=prepare, units="".join(f"{line}\n" for line in lines))
        self.public |= {
            "launch/build.sh": File(_BUILD.format(slug=self._slug).encode()),
            "launch/start.sh": File(start.encode()),
            "launch/listen.py": File((resources.files(programs) / "listen.py").read_bytes()),
        }
        ports = list(dict.fromkeys(units.ports)) or [self._guessed_port()]
        return {
            "packages": {"debian": debian, "pypi": pypi or None},
            "service": {"build": "sh -e launch/build.sh", "start": "sh launch/start.sh", "ports": ports},
        }

    def _whole_machine(self, debian: list[str], commands: list[str], ports: list[int]) -> dict[str, Any]:
        """For a service that needs root, or daemons of the system, each under its own account."""
        repository, slug = self._repository, self._slug
        for command in filter(_OF_THE_KERNEL.search, commands):
            repository.notes.add("These commands need a machine of their own, and are not run", command)
        run = [command for command in commands if not _OF_THE_KERNEL.search(command)]
        script = _INSTALL.format(slug=slug) + "".join(f"{command}\n" for command in run)
        debian += ["python3-pip"] * ("python3-pip" not in debian and any("pip" in command for command in run))
        if any(name.startswith("docker") for name in debian):
            repository.notes.add("The service starts containers of its own, which it cannot do here")
        configurations = (file.content for path, file in self.public.items() if _WEB_SETTINGS.search(path))
        ports = [*ports, *(int(port) for content in configurations for port in _LISTENS.findall(content))]
        ports = [port for port in dict.fromkeys(ports) if 0 < port < 1 << 16] or [self._guessed_port()]
        box = machine.ContestMachine(slug, f"useradd --system --user-group --home-dir /srv/{slug} {slug}", debian)
        self.public["install-service.sh"] = File(script.encode())
        self.public |= box.files(repository, self.public, ["install-service.sh"])
        return {"service": box.service(ports[:16], team_file=True)}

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
        self.as_root: list[str] = []
        self.dropped: list[str] = []
        self.wanted = [name for name, unit in self._units.items() if unit.get("WantedBy") and "@." not in name]
        taken = {self._activated(name) for name in self._units if not name.endswith(".service")}
        for name, unit in self._units.items():
            if name.endswith(".service") and name not in taken and "@" not in name and unit.get("ExecStart"):
                (self.setup if last(unit, "Type") == "oneshot" else self.daemons).append(self._script(name))

    def _activated(self, name: str) -> str:
        """Converts a socket or a timer, and returns the service that it starts."""
        unit, notes = self._units[name], self._repository.notes
        service, addresses = systemd.activated(name, unit), systemd.tcp_addresses(unit)
        if not addresses or not self._units.get(service, {}).get("ExecStart"):
            notes.add("Only sockets on TCP ports start their services, and no timer does. Not started", name)
            return service
        self._note_keys(name)
        self.ports += [port for host, port in addresses if not host.startswith(("127.", "::1"))]
        words = [*systemd.listen_arguments(unit), "sh", "-c", self._script(service)]
        self.daemons.append(f"exec python3 {LISTEN} {shlex.join(words)}")
        return service

    def _note_keys(self, name: str) -> None:
        self.dropped += [key for key in self._units[name] if not _CARRIED.fullmatch(key)]

    def _script(self, name: str) -> str:
        unit = self._units[name]
        self._note_keys(name)
        if last(unit, "User", "root") == "root" and not unit.get("DynamicUser"):
            self.as_root.append(name)
        try:
            return systemd.script(unit, "/var/lib/app")
        except ValueError as error:
            raise self._repository.bad(self._paths[name], f"a line cannot be read ({error}). Correct it.") from None
