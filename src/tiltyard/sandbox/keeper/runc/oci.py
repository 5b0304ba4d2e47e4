"""What the runtime, crun or runc, is told about a host."""

import binascii
from typing import Any

from .. import linux
from ..host import BOOT, CAPABILITIES, DEVICES, MASKED, SMALL_MOUNTS
from ..seccomp import PROFILE

# A host's user and group 0..65535 are the keeper's 1..65536, so a host's root is never the keeper.
ID_SHIFT, ID_COUNT = 1, 65536
# It waits for the end of its input, which comes when the host is wired up.
_GATE = ["/bin/sh", "-c", 'read _; exec </dev/null; [ -x "$0" ] && "$0" & exec "$1" -P', BOOT]
_NAMESPACES = {"user": linux.NEWUSER, "pid": linux.NEWPID, "mount": linux.NEWNS}
_NAMESPACES |= {"ipc": linux.NEWIPC, "uts": linux.NEWUTS, "cgroup": linux.NEWCGROUP}


def first_process(init: str, sealed: bool, env: dict[str, str], rlimits: dict[str, int]) -> dict[str, Any]:
    """A builder has nothing to wait for, and its image may have no shell."""
    return {
        "args": [*_GATE, init] if sealed else [init, "-P"],
        "cwd": "/",
        "user": {"uid": 0, "gid": 0},
        "env": [f"{name}={value}" for name, value in env.items()],
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), CAPABILITIES),
        "rlimits": [{"type": f"RLIMIT_{name}", "soft": value, "hard": value} for name, value in rlimits.items()],
    }


def namespaces(sealed: bool) -> dict[str, int]:
    """A host's own, each with its flag."""
    return _NAMESPACES | ({"network": linux.NEWNET} if sealed else {})


def container(
    name: str, root: str, shown: dict[str, str], first: dict[str, Any], sealed: bool, chroots: dict[str, str]
) -> dict[str, Any]:
    """`chroots` gives, for each folder that gets a /proc and a /dev of its own, the folder to show as that /dev."""
    ids = [{"containerID": 0, "hostID": ID_SHIFT, "size": ID_COUNT}]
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
            "namespaces": [{"type": kind} for kind in namespaces(sealed)],
            "seccomp": PROFILE,
            "maskedPaths": [folder + path for folder in tops for path in MASKED],
            "readonlyPaths": [f"{folder}/proc/sys" for folder in tops],
        },
    }


def compiled_filter(program: bytes) -> dict[str, Any]:
    """Spares crun the compiling of the profile. runc ignores this."""
    return {"annotations": {"run.oci.seccomp_bpf_data": binascii.b2a_base64(program, newline=False).decode()}}


def _bind(source: str, path: str) -> dict[str, Any]:
    return _mount(path, "bind", "bind") | {"source": source}


def _mount(path: str, kind: str, options: str) -> dict[str, Any]:
    return {"destination": path, "type": kind, "source": kind, "options": options.split(",")}
