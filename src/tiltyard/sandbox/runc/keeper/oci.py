"""What runc is told about a host and about each process in it."""

import resource
from typing import Any

from .linux import ID_COUNT, ID_SHIFT
from .seccomp import PROFILE

# Enough for sshd, several users and setuid programs. Without NET_RAW and NET_ADMIN a host cannot forge a packet.
_KEPT = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETGID SETPCAP SETUID SYS_CHROOT"
CAPABILITIES = [f"CAP_{name}" for name in _KEPT.split()]
# It waits for the end of its input, which comes when the host is wired up.
INIT = ["/bin/sh", "-c", 'read _; exec </dev/null; [ -x "$0" ] && "$0" & exec /usr/bin/catatonit -P']
BOOT = "/etc/rc.local"
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
OPEN_FILES = 8192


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
            _mount("/dev", "tmpfs", "nosuid,mode=755,size=64k,nr_inodes=128"),
            _mount("/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5,max=32"),
            _mount("/dev/shm", "tmpfs", "nosuid,nodev,mode=1777,size=16m,nr_inodes=1024"),
            *(_mount(path, "bind", "bind") | {"source": source} for path, source in shown.items()),
        ],
        "linux": {
            "uidMappings": ids,
            "gidMappings": ids,
            "namespaces": [{"type": kind} for kind in namespaces],
            "seccomp": PROFILE,
            "maskedPaths": ["/proc/cmdline", "/proc/kallsyms", "/proc/keys", "/proc/timer_list"],
            "readonlyPaths": ["/proc/sys"],
        },
    }


def _mount(path: str, kind: str, options: str) -> dict[str, Any]:
    return {"destination": path, "type": kind, "source": kind, "options": options.split(",")}
