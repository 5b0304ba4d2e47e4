"""Finds and installs the system packages and id ranges that the runc deployer needs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable

from tiltyard.core.errors import NotReady
from tiltyard.sandbox import system
from tiltyard.sandbox.runc import machine

_TO_PLAY = {"runc": "runc", "ip": "iproute2", "nft": "nftables", "newuidmap": "uidmap"}


def missing_packages(*, to_build_base: bool) -> list[str]:
    programs = _TO_PLAY | ({"mmdebstrap": "mmdebstrap"} if to_build_base else {})
    return [package for program, package in programs.items() if not system.which(program)]


def require_packages() -> None:
    if missing := missing_packages(to_build_base=False):
        raise NotReady(f"these system packages are missing: {', '.join(missing)}. Run: tiltyard setup")


def install(confirm: Callable[[str], bool]) -> None:
    commands = []
    if missing := missing_packages(to_build_base=True):
        if not system.which("apt-get"):
            raise NotReady(f"this machine has no apt-get. Install these with its own tools: {', '.join(missing)}.")
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"]
        commands += [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *missing]]
    try:
        machine.identity()
    except NotReady:
        commands.append(machine.grant_command())
    if not commands:
        return
    commands = [["sudo", *command] for command in commands] if os.geteuid() else commands
    listing = "".join(f"\n  {shlex.join(command)}" for command in commands)
    if os.geteuid() and not system.which("sudo"):
        raise NotReady(f"sudo is not installed. Have root run these, then run `tiltyard setup` again:{listing}")
    if not confirm(f"Tiltyard needs to run:{listing}"):
        raise NotReady(f"nothing was installed. Run `tiltyard setup --yes`, or run these yourself:{listing}")
    for command in commands:
        done = subprocess.call(command, stdout=sys.__stderr__, env=os.environ | {"PATH": system.PATH})
        # One unreachable source fails the update, though the packages may come from another.
        if done and command[-1] != "update":
            raise NotReady(f"`{shlex.join(command)}` failed. Mend what it reports, and run `tiltyard setup` again.")
