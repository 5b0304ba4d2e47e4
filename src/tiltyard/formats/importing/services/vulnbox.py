"""A FAUST service that has no containers: its Makefile installs it in /srv/SLUG, and systemd units run it."""

import posixpath
import re
import shlex
from importlib import resources
from typing import Any

from tiltyard.core.task import File
from tiltyard.formats.importing.services import programs, requirements
from tiltyard.formats.importing.services.public_files import publish
from tiltyard.formats.importing.services.repository import Repository
from tiltyard.formats.importing.services.units import Units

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
        prepare, pypi = self._sort(commands)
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

    def _sort(self, commands: list[str]) -> tuple[str, list[str]]:
        """What fills the data folder must be done in each round, and what pip installs is a package."""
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
