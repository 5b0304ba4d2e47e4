"""The `containers` command for a container that is edited in place: edits are copied in, and no image is rebuilt."""

import os
import pickle
import shutil
import socket
import stat
import subprocess
import sys
import time
from typing import Any

from . import resident, trees, updating
from .settings import ORIGINAL, SOURCE, STATE, Container
from .supervising import listening
from .trees import Changes, Entry

SSHD = "/usr/sbin/sshd"
# The defender logs in to the host, so the container's own server is only the sign that the entrypoint has finished.
_NO_SSHD = Entry(stat.S_IFREG | 0o755, f"#!/bin/sh\ntouch {resident.DONE} 2>/dev/null\nexit 0\n".encode(), "0:0")
# For an entrypoint that stays in the foreground, and may go on preparing the service once that listens.
SETTLE_SECONDS = 20


def install(container: Container, places: dict[str, Any]) -> None:
    """Also links each of the container's places under /srv to its source, so that those paths work on the host."""
    for source, path in places["vendor"].items():
        there, here = container.root + path, f"{SOURCE}/{source}"
        if os.path.exists(there) and os.path.realpath(there) == there:
            os.makedirs(os.path.dirname(here), exist_ok=True)
            if os.path.isdir(there):
                shutil.copytree(there, here, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy2(there, here)
            subprocess.run(["chmod", "-R", "u+w,go-w", here], check=True)
    updating.install([container], {})
    for target, source in sorted(places["copies"].items()):
        if target.startswith("/srv/") and os.path.realpath(target) == target and not os.path.exists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(os.path.normpath(f"{SOURCE}/{source}"), target)


def start(container: Container, ports: list[int], address: str) -> None:
    """Returns when the entrypoint has done its work. The service need not be listening by then."""
    hosts = f"127.0.0.1 localhost\n{address} {socket.gethostname()} {container.name}\n".encode()
    files: Changes = {
        "/etc/hosts": Entry(stat.S_IFREG | 0o644, hosts, "0:0"),
        resident.DONE: None,
        resident.FAILED: None,
    }
    has_sshd = 22 not in ports and os.path.lexists(container.root + SSHD)
    trees.write(container.root, (files | ({SSHD: _NO_SSHD} if has_sshd else {})).items())
    resident.start(container)
    quiet_at = time.monotonic()
    while not os.path.lexists(container.root + resident.DONE):
        if os.path.lexists(container.root + resident.FAILED):
            raise ValueError("its entrypoint failed")
        if not set(ports) <= listening():
            quiet_at = time.monotonic()
        elif not has_sshd or time.monotonic() > quiet_at + SETTLE_SECONDS:
            return
        time.sleep(0.1)


def _state() -> dict[str, Changes]:
    """Changes to the original source: those `carried` into the container, and the last with which it was `good`."""
    if not os.path.exists(STATE):
        return {"carried": {}, "good": {}}
    with open(STATE, "rb") as file:
        state: dict[str, Changes] = pickle.load(file)
    return state


def _note(**changes: Changes) -> None:
    with open(f"{STATE}.new", "wb") as file:
        pickle.dump(_state() | changes, file)
    os.replace(f"{STATE}.new", STATE)


def _edits() -> Changes:
    return trees.changes(trees.read(ORIGINAL), trees.read(SOURCE))


def carry(container: Container, copies: dict[str, str], edits: Changes) -> int:
    """Makes the container's copies hold `edits`, and counts the paths changed. What it has made itself stays."""
    before = _state()["carried"]
    original = {p: trees.entry_at(f"{ORIGINAL}/{p}") for p in {*before, *edits} if os.path.lexists(f"{ORIGINAL}/{p}")}
    changes = trees.changes(trees.changed(original, before), trees.changed(original, edits))
    wanted = [
        (f"{target}/{os.path.relpath(path, source)}", entry)
        for target, source in sorted(copies.items())
        for path, entry in changes.items()
        if source == "." or f"{path}/".startswith(f"{source}/")
    ]
    trees.write(container.root, wanted)
    _note(carried=edits)
    return len(wanted)


def load(saved: bytes) -> None:
    edits, good = pickle.loads(saved) if saved else ({}, {})
    trees.write(SOURCE, ((path, entry and entry._replace(owner="0:0")) for path, entry in edits.items()))
    _note(good=good)


def main(given: dict[str, Any], arguments: list[str]) -> int | None:
    """Returns None for a command that is not one of these."""
    (container,), places = given["containers"], given["in_place"]
    match arguments:
        case ["install"]:
            install(container, places)
        case ["start", address]:
            start(container, given["ports"], address)
        case ["ask"]:
            status, output = resident.ask(sys.stdin.buffer.read())
            sys.stdout.buffer.write(output)
            return status
        case ["carry", which]:
            print(carry(container, places["copies"], _state()["good"] if which == "good" else _edits()))
        case ["keep"]:
            _note(good=_state()["carried"])
        case ["save"]:
            pickle.dump((_edits(), _state()["good"]), sys.stdout.buffer)
        case ["load"]:
            load(sys.stdin.buffer.read())
        case _:
            return None
    return 0
