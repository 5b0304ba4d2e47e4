"""Runs a service's installation scripts as a contest's machine did: `install SOURCE SCRIPT...`

They expect a fresh machine and move their source away. So they get a copy of it, and when a defender's edit repeats
this step, the earlier installation is first undone.
"""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from . import commands, snapshots
from .snapshots import CLEAN, INSTALLED

WORK, ROOT = Path("/opt/build"), Path("/")
ENDING_SECONDS = 20
_SUBREAPER = 36


def prepare_machine() -> None:
    """The base image's ssh server is not the service's."""
    commands.systemctl("systemctl", ["disable", "ssh"])
    Path("/.dockerenv").touch()
    # Or sudo waits for a name server that a host does not have.
    Path("/etc/sudoers.d").mkdir(exist_ok=True)
    Path("/etc/sudoers.d/vulnbox").write_text("Defaults !fqdn\n")
    commands.provide()
    snapshots.mirror(ROOT, CLEAN)


def run_scripts(source: str, scripts: list[str]) -> str:
    """Returns which failed."""
    environment = os.environ | {
        "PATH": f"{commands.FOLDER}:{os.environ['PATH']}",
        "DEBIAN_FRONTEND": "noninteractive",
        "PIP_BREAK_SYSTEM_PACKAGES": "1",
        **({"PIP_NO_INDEX": "1"} if INSTALLED.exists() else {}),
    }
    shutil.rmtree(WORK, ignore_errors=True)
    shutil.copytree(source, WORK, symlinks=True)
    try:
        for script in scripts:
            if status := subprocess.call(["bash", script], cwd=WORK, env=environment, stdin=subprocess.DEVNULL):
                return f"{script} failed with status {status}, after the output above"
        return ""
    finally:
        end_leftovers()
        shutil.rmtree(WORK)


def end_leftovers() -> None:
    """A database that a script started must have written everything out."""
    children, deadline = Path(f"/proc/self/task/{os.getpid()}/children"), time.monotonic() + ENDING_SECONDS
    with contextlib.suppress(ChildProcessError, FileNotFoundError):
        for pid in children.read_text().split():
            os.kill(int(pid), signal.SIGTERM)
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.05)


def for_ipv4(site: str) -> str:
    """Some contests' networks were IPv6 alone, and nginx takes `[::]` to mean no more than that."""

    def moved(line: re.Match[str]) -> str:
        twin = re.search(rf"(?m)^[^#\n]*\blisten\s+(0\.0\.0\.0:|\*:)?{line[1]}\b", site)
        return line[0] if twin else f"listen {line[1]}{re.sub(r' +ipv6only=o(n|ff)', '', line[2])};"

    return re.sub(r"\blisten\s+\[::\]:(\d+)([^;]*);", moved, site)


def suit_nginx() -> None:
    top = Path("/etc/nginx")
    for path in (top / "nginx.conf", *top.glob("sites-enabled/*"), *top.glob("conf.d/*")):
        if path.is_file():
            old = path.read_text(errors="surrogateescape")
            # One worker for each core of a large machine would use up the host's memory.
            if (new := for_ipv4(old).replace("worker_processes auto", "worker_processes 2")) != old:
                path.write_text(new, errors="surrogateescape")


def main(source: str, *scripts: str) -> str | None:
    ctypes.CDLL(None).prctl(_SUBREAPER, 1, 0, 0, 0)
    repeated = INSTALLED.exists()
    snapshots.undo() if repeated else prepare_machine()
    if failure := run_scripts(source, list(scripts)):
        if repeated:
            snapshots.mirror(INSTALLED, ROOT)
        return failure
    suit_nginx()
    snapshots.keep_data() if repeated else snapshots.mirror(ROOT, INSTALLED)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
