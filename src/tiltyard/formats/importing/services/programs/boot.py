"""Stands in for systemd: starts the system's daemons and the service's enabled units, and stays until SIGTERM.

Databases come first, then units that run once, then the other units and daemons, and web servers last. So when a port
answers, what is behind it is up. Timers and cron are not started: they only remove old data, as each round does.
"""

import contextlib
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import units
from .units import SystemdUnit, last

UNITS = Path("/etc/systemd/system")
UNIT_FOLDERS = (UNITS, Path("/usr/local/lib/systemd/system"), Path("/lib/systemd/system"))
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
BACK_END_SECONDS = 8
_DATABASES = re.compile(r"postgresql|mariadb|mysql|redis-server|memcached")
_WEB_SERVERS = re.compile(r"nginx|apache2|lighttpd|haproxy")
_UNWANTED = re.compile(r"(ana)?cron|dbus|exim4|sysstat|sudo|x11-common|rsync|systemd-.*|e2scrub.*|getty.*|remote-fs")
_FOLDERS = {"RuntimeDirectory": "/run", "StateDirectory": "/var/lib", "LogsDirectory": "/var/log"}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def unit_file(name: str) -> Path | None:
    template = re.sub(r"@[^.]*", "@", name)
    return next(
        (folder / each for each in (name, template) for folder in UNIT_FOLDERS if (folder / each).exists()), None
    )


def read_unit(name: str) -> SystemdUnit:
    files = [*filter(None, [unit_file(name)]), *sorted((UNITS / f"{name}.d").glob("*.conf"))]
    instance = name.rpartition(".")[0].partition("@")[2]
    known = {"i": instance, "I": instance, "n": name, "t": "/run", "S": "/var/lib", "%": "%"}
    text = "\n".join(file.read_text(errors="replace") for file in files)
    return units.parse_unit(re.sub(r"%([iIntS%])", lambda found: known[found[1]], text))


def has_script(name: str) -> bool:
    """Debian's daemons come with a script that starts them without systemd."""
    return Path("/etc/init.d", re.split(r"@|\.s[a-z]+$", name)[0]).is_file()


def enabled_units() -> list[str]:
    """With those that they ask for."""
    pending, found = sorted(link.name for link in UNITS.glob("*.wants/*")), []
    while pending:
        name = pending.pop(0)
        own = name.endswith((".service", ".socket")) and not _UNWANTED.fullmatch(name.rpartition(".")[0])
        if own and name not in found and unit_file(name) and not has_script(name):
            found.append(name)
            unit = read_unit(name)
            pending += " ".join([*unit["Wants"], *unit["Requires"]]).split()
    return found


def conditions_hold(unit: SystemdUnit) -> bool:
    return all(os.path.exists(path.lstrip("|!")) != ("!" in path[:2]) for path in unit["ConditionPathExists"])


def prepared(unit: SystemdUnit) -> list[str]:
    """Makes the unit's folders, and returns the command that runs it under its account."""
    user = last(unit, "User", "nobody" if units.is_on(unit, "DynamicUser") else "root")
    if units.is_on(unit, "DynamicUser") and user not in {each.pw_name for each in pwd.getpwall()}:
        user = "nobody"
    account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    variables = {"PATH": PATH, "HOME": account.pw_dir, "USER": account.pw_name, "LANG": "C.UTF-8"}
    for key, top in _FOLDERS.items():
        for name in " ".join(unit[key]).split():
            os.makedirs(folder := f"{top}/{name}", exist_ok=True)
            shutil.chown(folder, account.pw_uid, account.pw_gid)
            variables[key.upper().replace("DIRECTORY", "_DIRECTORY")] = folder
    for path in (Path(each.lstrip("-")) for each in unit["EnvironmentFile"]):
        given = units.parse_unit(path.read_text() if path.exists() else "")
        variables |= {name: last(given, name).strip("\"'") for name in given}
    exports = "".join(f"export {shlex.quote(f'{name}={value}')}; " for name, value in variables.items())
    ids = ["--reuid", account.pw_name, "--regid", last(unit, "Group", str(account.pw_gid)), "--init-groups"]
    return ["setpriv", *ids, "sh", "-c", exports + units.script(unit, account.pw_dir)]


@dataclass
class UnitProcess:
    name: str
    unit: SystemdUnit
    argv: list[str]
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        self.process = subprocess.Popen(self.argv, env={"PATH": PATH}, start_new_session=True)
        return self.process

    def tend(self) -> bool:
        """Whether anything of it may still be running."""
        forks = last(self.unit, "Type") == "forking"
        if not self.process or (status := self.process.poll()) is None or (forks and not status):
            return bool(self.process)
        say(f"{self.name} ended with status {status}")
        policy, self.process = last(self.unit, "Restart", "no"), None
        return bool((policy == "always" or (status and policy != "no")) and self.start())


def unit_processes() -> list[UnitProcess]:
    read = {name: read_unit(name) for name in enabled_units()}
    sockets = {units.activated(name, unit): unit for name, unit in read.items() if name.endswith(".socket")}
    found = []
    for name in dict.fromkeys([*(name for name in read if name.endswith(".service")), *sockets]):
        unit, listen = read_unit(name), []
        if name in sockets and not units.tcp_addresses(sockets[name]):
            say(f"{name} is not started, as only a socket on a TCP port can start a service")
        elif unit["ExecStart"] and conditions_hold(unit):
            if name in sockets:
                listen = [sys.executable, str(Path(__file__).with_name("listen.py"))]
                listen += units.listen_arguments(sockets[name])
            found.append(UnitProcess(name, unit, [*listen, *prepared(unit)]))
    return sorted(found, key=lambda each: len(set(read) & set(" ".join(each.unit["After"]).split())))


def daemon(name: str, action: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([f"/etc/init.d/{name}", action], env={"PATH": PATH, "LANG": "C.UTF-8"})


def start_daemons(names: list[str]) -> None:
    for name, process in [(name, daemon(name, "start")) for name in names]:
        if status := process.wait():
            say(f"{name} did not start: status {status}")


def back_end_sockets() -> list[Path]:
    sites = (file.read_text(errors="replace") for file in Path("/etc/nginx/sites-enabled").glob("*") if file.is_file())
    return [Path(path) for text in sites for path in re.findall(r"(?m)^[^#\n]*unix:/*(/[^\s;:]+)", text)]


def forget_last_boot() -> None:
    for path in [*Path("/run").rglob("*"), *back_end_sockets()]:
        if path.is_socket() or (path.name.endswith("pid") and path.is_file()):
            path.unlink()


def boot(daemons: list[str], running: list[UnitProcess]) -> None:
    first, web = (list(filter(kind.fullmatch, daemons)) for kind in (_DATABASES, _WEB_SERVERS))
    forget_last_boot()
    start_daemons(first)
    every = unit_processes()
    for each in every:
        if last(each.unit, "Type") != "oneshot":
            running.append(each)
        elif status := each.start().wait():
            say(f"{each.name} ended with status {status}")
    for each in running:
        each.start()
    start_daemons([name for name in daemons if name not in (*first, *web)])
    deadline = time.monotonic() + BACK_END_SECONDS
    while web and time.monotonic() < deadline and not all(path.exists() for path in back_end_sockets()):
        time.sleep(0.05)
    start_daemons(web)


def main() -> str:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    daemons = [link.name[3:] for link in sorted(Path("/etc/rc2.d").glob("S*"))]
    daemons = [name for name in daemons if not _UNWANTED.fullmatch(name)]
    running: list[UnitProcess] = []
    try:
        boot(daemons, running)
        while sum(each.tend() for each in running) or daemons:
            time.sleep(1)
    finally:
        for each in running:
            with contextlib.suppress(ProcessLookupError):
                if each.process:
                    os.killpg(each.process.pid, signal.SIGTERM)
        for process in [daemon(name, "stop") for name in filter(_DATABASES.fullmatch, daemons)]:
            process.wait()
    return "nothing of the service is running"


if __name__ == "__main__":
    sys.exit(main())
