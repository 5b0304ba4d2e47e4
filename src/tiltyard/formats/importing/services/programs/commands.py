"""The commands that an installation script expects of a contest's machine.

A defender's edit repeats the installation with no network. So packages are installed only the first time, and what
`wget` and `curl` fetched then is kept.
"""

import hashlib
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import boot, snapshots

FOLDER = snapshots.STORE / "commands"
WANTED = boot.UNITS / "multi-user.target.wants"


def _real(name: str) -> str:
    return shutil.which(name, path=boot.PATH) or name


def _is_repeated() -> bool:
    return snapshots.INSTALLED.exists()


def packages(name: str, words: list[str]) -> int:
    """RENAMED lists the packages that Debian 12 knows by another name, as OLD=NEW."""
    if _is_repeated():
        return 0
    renamed = dict(each.split("=") for each in os.environ.get("RENAMED", "").split())
    (since := snapshots.STORE / "since").touch()
    # File times advance in steps.
    time.sleep(0.02)
    status = subprocess.call([_real(name), *(renamed.get(word, word) for word in words)])
    snapshots.add_to_clean(since)
    return status


def download(name: str, words: list[str]) -> int:
    if not any(re.match(r"\w+://(?!localhost|127\.)", word) for word in words):
        return subprocess.call([_real(name), *words])
    kept = snapshots.STORE / hashlib.sha256(repr([name, os.getcwd(), words]).encode()).hexdigest()
    if not kept.exists():
        before = _files_near(words)
        if (done := subprocess.run([_real(name), *words], stdout=subprocess.PIPE, check=False)).returncode:
            return done.returncode
        made = {path: Path(path).read_bytes() for path, _ in _files_near(words) - before}
        kept.write_bytes(pickle.dumps((done.stdout, made)))
    output, made = pickle.loads(kept.read_bytes())
    for path, content in made.items():
        Path(path).write_bytes(content)
    sys.stdout.buffer.write(output)
    return 0


def _files_near(words: list[str]) -> set[tuple[str, int]]:
    """Where a download may go: the current folder, or a file that an argument names."""
    named = (re.sub(r"^(--[\w-]+=|-[A-Za-z]*?[oO])", "", word) for word in words)
    return {(path, os.stat(path).st_ctime_ns) for path in (*os.listdir(), *named) if os.path.isfile(path)}


def systemctl(_: str, words: list[str]) -> int:
    """Nothing runs until the machine boots, except a system daemon that the script starts for itself."""
    action, *names = [word for word in words if not word.startswith("-")] or [""]
    for given in names:
        name = given if re.search(r"\.(service|socket|timer|target|path)$", given) else f"{given}.service"
        # An alias is a link to the unit.
        name = found.resolve().name if (found := boot.unit_file(name)) and "@" not in name else name
        script = re.split(r"@|\.service$", name)[0]
        if action in ("disable", "mask"):
            for link in (*boot.UNITS.glob(f"*.wants/{name}"), *Path("/etc/rc2.d").glob(f"S??{script}")):
                link.unlink()
        elif boot.has_script(name):
            if action in ("start", "stop", "restart") and (status := boot.daemon(script, action).wait()):
                return status
        elif action == "enable" and not found:
            sys.exit(f"systemctl: there is no unit {name}")
        elif action == "enable" and found and not os.path.lexists(WANTED / name):
            WANTED.mkdir(parents=True, exist_ok=True)
            (WANTED / name).symlink_to(found)
    return 0


def add_service(name: str, words: list[str]) -> int:
    command, folder, description = [*words, ""][:3]
    user = os.environ["SERVICENAME"]
    unit = f"{user}{os.environ.get('SERVICESUFFIX', '')}.service"
    lines = ["[Unit]", f"Description={description}", "[Service]", "Type=simple", f"ExecStart={command}"]
    lines += [f"WorkingDirectory={folder}", f"User={user}", f"Group={user}"]
    more = sys.stdin.read() if name.endswith("advanced") else ""
    (boot.UNITS / unit).write_text("\n".join([*lines, more]))
    return systemctl(name, ["enable", unit])


def add_location(_: str, words: list[str]) -> int:
    """Puts standard input in the server that listens on `--port`."""
    given = " ".join(words)
    port = found[1] if (found := re.search(r"--port[ =](\d+)", given)) else "80"
    site = Path(next((word for word in words if "/" in word), "/etc/nginx/sites-available/default"))
    location, pattern = sys.stdin.read(), rf"(?m)^\s*listen\s+(\S*:)?{port}\b[^;]*;"
    text, count = re.subn(pattern, lambda line: f"{line[0]}\n{location}", site.read_text(), count=1)
    site.write_text(text)
    return 0 if count else sys.exit(f"{site} has no server on port {port}")


def shared_folder(_: str, words: list[str]) -> int:
    """The contest also made it append-only, with a file system that a host cannot mount."""
    Path(words[0]).mkdir(parents=True, exist_ok=True)
    Path(words[0]).chmod(0o1770)
    return 0


COMMANDS: dict[str, Callable[[str, list[str]], int]] = {
    **dict.fromkeys(("apt", "apt-get"), packages),
    **dict.fromkeys(("curl", "wget"), download),
    **dict.fromkeys(("service-add-simple", "service-add-advanced"), add_service),
    # A script asks whether it is in Docker to learn whether it must start a database itself.
    **dict.fromkeys(("cronjob-add", "cronjob-add-root", "detect-docker"), lambda *_: 0),
    "make-append-only": shared_folder,
    "nginx-location-add": add_location,
    "systemctl": systemctl,
}


def provide() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    above, package = str(Path(__file__).parents[1]), Path(__file__).parent.name
    for name in COMMANDS:
        lines = ["#!/usr/bin/python3 -IB", "import sys", f"sys.path.insert(0, {above!r})"]
        lines += [f"from {package}.commands import COMMANDS", f"sys.exit(COMMANDS[{name!r}]({name!r}, sys.argv[1:]))"]
        (FOLDER / name).write_text("\n".join([*lines, ""]))
        (FOLDER / name).chmod(0o755)
