"""Finds the Docker engine, and says whether it can enforce what hosts need."""

import functools
import os
import re
import shutil
from collections.abc import Callable
from typing import Any, TypeVar

import anyio

from tiltyard.core.deployer import Completed, Isolation
from tiltyard.core.errors import NotReady
from tiltyard.sandbox import system
from tiltyard.sandbox.keeper.docker.engine import Engine, EngineRefused

T = TypeVar("T")
OLDEST = (20, 10, 10)
_LIMITS = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "CPU"}


def find() -> Engine:
    """As the docker command does: by DOCKER_HOST, then by the current context."""
    address = os.environ.get("DOCKER_HOST") or _context() or "unix:///var/run/docker.sock"
    if not address.startswith("unix://"):
        raise NotReady(
            f"the Docker engine at {address} is not on a local socket, so its hosts cannot be watched from outside. "
            "Run Tiltyard on the engine's machine, with DOCKER_HOST=unix:///var/run/docker.sock."
        )
    return Engine(address.removeprefix("unix://"))


@functools.cache
def _context() -> str:
    return system.output_of("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")


async def use(engine: Engine, work: Callable[[], T], *, abandon: bool = False) -> T:
    """Runs blocking calls to the engine. Set `abandon` only for a wait that ends when its container is removed."""
    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=abandon)
    except EngineRefused as refusal:
        raise NotReady(f"{refusal}. Run: tiltyard doctor --backend docker") from refusal
    except OSError as error:
        denied = isinstance(error, PermissionError)
        cure = "Join the docker group, or use sudo." if denied else "Install and start Docker, or set DOCKER_HOST."
        raise NotReady(f"cannot use the Docker engine at {engine.path}: {error.strerror or error}. {cure}") from error


async def command(engine: Engine, *arguments: str, stdin: bytes = b"") -> Completed:
    """Pulling and Dockerfiles are left to the docker command, which knows the user's logins and builder."""
    if not (program := shutil.which("docker")):
        raise NotReady(f"`docker {arguments[0]}` is needed, and the docker command is not on PATH. Install it.")
    env = {name: value for name, value in os.environ.items() if name != "DOCKER_CONTEXT"}
    argv, env["DOCKER_HOST"] = [program, *arguments], f"unix://{engine.path}"
    done = await anyio.run_process(argv, input=stdin or b"\n", env=env, check=False)
    return Completed(done.returncode, done.stdout, done.stderr)


def isolation(version: dict[str, Any], info: dict[str, Any], kernel: str) -> Isolation:
    """Takes the engine's /version and /info. Raises NotReady, naming each rule that it cannot enforce."""
    security = {option.split(",")[0].removeprefix("name=") for option in info.get("SecurityOptions") or ()}
    release = tuple(map(int, re.findall(r"\d+", version["Version"])[:3]))
    faults = {
        "the system call filter, which needs 20.10.10 or later. Upgrade it": release < OLDEST,
        "watching hosts from outside, since it runs on another kernel, as Docker Desktop does. Run Tiltyard there, "
        "or use Docker Engine": info.get("KernelVersion") != kernel,
        "the firewall between hosts, which needs an engine that runs as root with no userns-remap. Use such an engine, "
        "or the runc back end": bool(security & {"rootless", "userns"}),
        "the system call filter, since it has no seccomp. Use a build that has": "seccomp" not in security,
        "hosts that share its kernel, since it has no runtime named runc": "runc" not in (info.get("Runtimes") or ()),
    }
    for key, limit in _LIMITS.items():
        faults[f"the limit on {limit}. Enable that cgroup controller"] = not info.get(key)
    if found := [fault for fault, holds in faults.items() if holds]:
        raise NotReady("\n".join(f"Docker {version['Version']} cannot enforce {fault}." for fault in found))
    swap = () if info.get("SwapLimit") else ("Swap is not limited, so a host can go past its memory into swap.",)
    return Isolation(
        backend="docker",
        level=f"Docker {version['Version']} containers and seccomp, with no user namespace",
        limits=f"cgroup v{info.get('CgroupVersion', 1)}",
        warnings=swap,
    )
