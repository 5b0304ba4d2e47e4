"""What the runc deployer needs of this machine and this user: finding it, and installing what is missing."""

import functools
import os
import pwd
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.errors import NotReady
from tiltyard.sandbox import system
from tiltyard.sandbox.keeper.runc.oci import ID_COUNT

# Root has no subordinate range. This one lies above those that useradd and systemd hand out.
ROOT_RANGE = 0x7000_0000
OLDEST_CRUN = (1, 8)
_OPTIONAL = ("crun", "skopeo")
_TO_PLAY = {"runc": "runc", "ip": "iproute2", "nft": "nftables", "newuidmap": "uidmap"}


@dataclass(frozen=True)
class Identity:
    """The machine's ids for the keeper, and the first of those for hosts' users."""

    uid: int
    gid: int
    subuid: int
    subgid: int


def user_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def subordinate_ranges(kind: str) -> list[tuple[str, int, int]]:
    path = Path(f"/etc/sub{kind}")
    rows = [line.strip().split(":") for line in path.read_text().splitlines()] if path.exists() else []
    return [(row[0], int(row[1]), int(row[2])) for row in rows if len(row) == 3 and (row[1] + row[2]).isdigit()]


def grant_command() -> list[str]:
    """The command that gives this user a range which nobody else has."""
    ends = [start + count for kind in ("uid", "gid") for _, start, count in subordinate_ranges(kind)]
    first = max([100_000, *ends])
    span = f"{first}-{first + ID_COUNT - 1}"
    return ["usermod", "--add-subuids", span, "--add-subgids", span, user_name()]


def identity() -> Identity:
    if os.geteuid() == 0:
        return Identity(ROOT_RANGE, ROOT_RANGE, ROOT_RANGE + 1, ROOT_RANGE + 1)
    firsts = []
    for kind in ("uid", "gid"):
        owners = (user_name(), str(os.geteuid()))
        usable = [start for owner, start, count in subordinate_ranges(kind) if owner in owners and count >= ID_COUNT]
        if not usable:
            raise NotReady(
                f"{user_name()} has no range of {ID_COUNT} ids in /etc/sub{kind}. "
                f"Run `tiltyard setup`, or: sudo {' '.join(grant_command())}"
            )
        firsts.append(usable[0])
    return Identity(os.geteuid(), os.getegid(), *firsts)


def store() -> Path:
    """The folder of image layers. Their files are owned by hosts' ids, so each id range has its own."""
    ids = identity()
    return system.cache(f"layers-{ids.subuid}", ids.uid, ids.gid)


def _setting(name: str) -> str:
    path = Path("/proc/sys", name)
    return path.read_text().strip() if path.exists() else ""


def cure_for(failure: str) -> str:
    """What to do about a keeper that printed `failure` and did not start."""
    if os.geteuid() and _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces here. Run Tiltyard with sudo, or allow them: "
            "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    if _setting("user/max_user_namespaces") == "0" or "No space left" in failure:
        return "The limit on namespaces is reached. Raise it: sudo sysctl user.max_user_namespaces=15000"
    if os.geteuid() and _setting("kernel/unprivileged_userns_clone") == "0":
        return "User namespaces are switched off. Allow them: sudo sysctl kernel.unprivileged_userns_clone=1"
    if "mount proc" in failure or Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        return "A default container forbids this. Start it with --privileged, or use a virtual machine."
    return "Tiltyard needs Linux 5.14 or later with user namespaces. `tiltyard doctor` checks each part."


@functools.cache
def runtime() -> str:
    """The program that starts hosts. crun takes half the time, and runc serves where crun is missing or old."""
    version = re.findall(r"\d+", system.output_of(system.which("crun") or "crun", "--version"))[:2]
    return "crun" if tuple(map(int, version)) >= OLDEST_CRUN else "runc"


def missing_packages(*, to_build_base: bool) -> list[str]:
    programs = _TO_PLAY | ({"mmdebstrap": "mmdebstrap"} if to_build_base else {})
    return [package for program, package in programs.items() if not system.which(program)]


def require_packages() -> None:
    if missing := missing_packages(to_build_base=False):
        raise NotReady(f"these system packages are missing: {', '.join(missing)}. Run: tiltyard setup")


def require_program(name: str, purpose: str) -> str:
    if not (found := system.which(name)):
        raise NotReady(f"{purpose} needs {name}. Run `tiltyard setup`, or: sudo apt-get install {name}")
    return found


def install(confirm: Callable[[str], bool]) -> None:
    optional = [program for program in _OPTIONAL if not system.which(program)]
    try:
        _install(confirm, [*missing_packages(to_build_base=True), *optional])
    except NotReady:
        # A machine that has all the rest is ready. The checks that follow say what it does without.
        if missing_packages(to_build_base=True) or not _has_ids():
            raise
    runtime.cache_clear()


def _has_ids() -> bool:
    try:
        identity()
    except NotReady:
        return False
    return True


def _install(confirm: Callable[[str], bool], missing: list[str]) -> None:
    commands = []
    if missing:
        if not system.which("apt-get"):
            raise NotReady(f"this machine has no apt-get. Install these with its own tools: {', '.join(missing)}.")
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"]
        commands += [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *missing]]
    if not _has_ids():
        commands.append(grant_command())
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
