"""What runc is told about a host and about each process in it."""

import resource
from typing import Any

from ..host import BOOT, CAPABILITIES, DEVICES, ENVIRONMENT, MASKED, OPEN_FILES, SMALL_MOUNTS
from ..seccomp import PROFILE

# A host's user and group 0..65535 are the keeper's 1..65536, so a host's root is never the keeper.
ID_SHIFT, ID_COUNT = 1, 65536
# It waits for the end of its input, which comes when the host is wired up.
_GATE = ["/bin/sh", "-c", 'read _; exec </dev/null; [ -x "$0" ] && "$0" & exec "$1" -P', BOOT]


def process(argv: list[str], user: int, cwd: str, env: dict[str, str], rlimits: dict[str, int]) -> dict[str, Any]:
    held = CAPABILITIES if user == 0 else []
    limits = {"CORE": 0, "NOFILE": min(OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1])} | rlimits
    return {
        "args": argv,
        "cwd": cwd,
        "user": {"uid": user, "gid": user},
        "env": [f"{name}={value}" for name, value in (ENVIRONMENT | env).items()],
        "capabilities": {"bounding": CAPABILITIES, "effective": held, "permitted": held},
        "rlimits": [{"type": f"RLIMIT_{name}", "soft": value, "hard": value} for name, value in limits.items()],
    }


def container(
    name: str, root: str, shown: dict[str, str], first: dict[str, Any], sealed: bool, chroots: dict[str, str]
) -> dict[str, Any]:
    """`chroots` gives, for each folder that gets a /proc and a /dev of its own, the folder to show as that /dev."""
    ids = [{"containerID": 0, "hostID": ID_SHIFT, "size": ID_COUNT}]
    namespaces = ["user", "pid", "mount", "ipc", "uts", "cgroup", *(["network"] if sealed else [])]
    mounts = [_mount("/dev", "tmpfs", f"nosuid,{SMALL_MOUNTS['/dev']}")]
    for folder, devices in chroots.items():
        mounts += [
            _bind(devices, f"{folder}/dev"),
            *(_bind(f"/dev/{each}", f"{folder}/dev/{each}") for each in DEVICES),
        ]
    for folder in (tops := ("", *chroots)):
        mounts += [
            _mount(f"{folder}/proc", "proc", "nosuid,nodev,noexec"),
            _mount(f"{folder}/dev/pts", "devpts", f"nosuid,noexec,{SMALL_MOUNTS['/dev/pts']}"),
            _mount(f"{folder}/dev/shm", "tmpfs", f"nosuid,nodev,{SMALL_MOUNTS['/dev/shm']}"),
        ]
    return {
        "ociVersion": "1.0.2",
        "hostname": name,
        "root": {"path": root},
        "process": first,
        "mounts": [*mounts, *(_bind(source, path) for path, source in shown.items())],
        "linux": {
            "uidMappings": ids,
            "gidMappings": ids,
            "namespaces": [{"type": kind} for kind in namespaces],
            "seccomp": PROFILE,
            "maskedPaths": [folder + path for folder in tops for path in MASKED],
            "readonlyPaths": [f"{folder}/proc/sys" for folder in tops],
        },
    }


def first_command(init: str, sealed: bool) -> list[str]:
    """A builder has nothing to wait for, and its image may have no shell."""
    return [*_GATE, init] if sealed else [init, "-P"]


def _bind(source: str, path: str) -> dict[str, Any]:
    return _mount(path, "bind", "bind") | {"source": source}


def _mount(path: str, kind: str, options: str) -> dict[str, Any]:
    return {"destination": path, "type": kind, "source": kind, "options": options.split(",")}
