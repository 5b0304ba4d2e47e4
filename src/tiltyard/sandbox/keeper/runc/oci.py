"""What runc is told about a host and about each process in it."""

import resource
from typing import Any

from ..host import BOOT, CAPABILITIES, ENVIRONMENT, MASKED, OPEN_FILES, SMALL_MOUNTS
from ..seccomp import PROFILE

# A host's user and group 0..65535 are the keeper's 1..65536, so a host's root is never the keeper.
ID_SHIFT, ID_COUNT = 1, 65536
# It waits for the end of its input, which comes when the host is wired up.
INIT = ["/bin/sh", "-c", 'read _; exec </dev/null; [ -x "$0" ] && "$0" & exec /usr/bin/catatonit -P']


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


def container(name: str, root: str, shown: dict[str, str], sealed: bool, rlimits: dict[str, int]) -> dict[str, Any]:
    ids = [{"containerID": 0, "hostID": ID_SHIFT, "size": ID_COUNT}]
    namespaces = ["user", "pid", "mount", "ipc", "uts", "cgroup", *(["network"] if sealed else [])]
    return {
        "ociVersion": "1.0.2",
        "hostname": name,
        "root": {"path": root},
        "process": process([*INIT, BOOT if sealed else ""], 0, "/", {}, rlimits),
        "mounts": [
            _mount("/proc", "proc", "nosuid,nodev,noexec"),
            _mount("/dev", "tmpfs", f"nosuid,{SMALL_MOUNTS['/dev']}"),
            _mount("/dev/pts", "devpts", f"nosuid,noexec,{SMALL_MOUNTS['/dev/pts']}"),
            _mount("/dev/shm", "tmpfs", f"nosuid,nodev,{SMALL_MOUNTS['/dev/shm']}"),
            *(_mount(path, "bind", "bind") | {"source": source} for path, source in shown.items()),
        ],
        "linux": {
            "uidMappings": ids,
            "gidMappings": ids,
            "namespaces": [{"type": kind} for kind in namespaces],
            "seccomp": PROFILE,
            "maskedPaths": MASKED,
            "readonlyPaths": ["/proc/sys"],
        },
    }


def _mount(path: str, kind: str, options: str) -> dict[str, Any]:
    return {"destination": path, "type": kind, "source": kind, "options": options.split(",")}
