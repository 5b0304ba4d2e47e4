"""The part of the Docker Engine API that the keeper and the referee use.

Paths carry no version, since every engine from API 1.41 on serves these calls alike and new ones refuse old versions.
"""

import contextlib
import encodings.idna  # noqa: F401 - http.client imports it on first use, which is too late
import errno
import http.client
import json
import socket
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

from ..host import CAPABILITIES, OPEN_FILES
from ..seccomp import PROFILE

# Docker 20.10 ignores the profile's default error, and glibc starts no thread if clone3 fails with any other.
_NO_CLONE3 = {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": errno.ENOSYS}
_SECCOMP = "seccomp=" + json.dumps(PROFILE | {"syscalls": [*PROFILE["syscalls"], _NO_CLONE3]})
_PERIOD_US = 100_000


class EngineRefused(OSError):
    """The engine answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Docker says: {message}")
        self.status = status


def container(image: str, argv: list[str], **settings: object) -> dict[str, Any]:
    """Nothing of the image's own runs, and the container has no network until it is given one."""
    return {
        "Image": image,
        "Entrypoint": argv,
        "Cmd": [],
        "User": "0:0",
        "WorkingDir": "/",
        "Healthcheck": {"Test": ["NONE"]},
        "NetworkDisabled": settings.get("NetworkMode", "none") == "none",
        "HostConfig": {"NetworkMode": "none", "Runtime": "runc", "Init": False, "LogConfig": {"Type": "none"}}
        | settings,
    }


def confined(limits: dict[str, Any]) -> dict[str, Any]:
    """The settings of a container that runs a task's or an agent's code."""
    return {
        "CapDrop": ["ALL"],
        "CapAdd": [name.removeprefix("CAP_") for name in CAPABILITIES],
        "SecurityOpt": [_SECCOMP],
        "CgroupnsMode": "private",
        "IpcMode": "private",
        "Memory": limits["memory_mb"] << 20,
        "MemorySwap": limits["memory_mb"] << 20,
        "PidsLimit": limits["processes"],
        "CpuPeriod": _PERIOD_US,
        "CpuQuota": int(limits["cpus"] * _PERIOD_US),
        "Ulimits": [{"Name": name, "Soft": n, "Hard": n} for name, n in {"core": 0, "nofile": OPEN_FILES}.items()],
    }


class Engine:
    """Each call has a connection of its own, so threads can share this."""

    def __init__(self, path: str) -> None:
        self.path = path

    @contextlib.contextmanager
    def stream(
        self, method: str, path: str, body: Any = None, /, **query: object
    ) -> Iterator[http.client.HTTPResponse]:
        """`body` is a dict, or else a tar file as bytes or a reader."""
        kind = "json" if isinstance(body, dict) else "x-tar"
        address = f"{urllib.parse.quote(path, safe='/:@')}?{urllib.parse.urlencode(query)}"
        with contextlib.closing(http.client.HTTPConnection("docker", blocksize=1 << 20)) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(self.path)
            try:
                # An engine that refuses an upload hangs up at once, and its reason is still there to read.
                with contextlib.suppress(BrokenPipeError):
                    sent = json.dumps(body) if kind == "json" else body
                    connection.request(method, address, sent, {"Content-Type": f"application/{kind}"})
                with connection.getresponse() as response:
                    if response.status >= 300:
                        raise EngineRefused(response.status, _message(response.read(4000)))
                    yield response
            except http.client.HTTPException as error:
                raise OSError(f"the Docker engine broke off its answer: {error!r}") from error

    def call(self, method: str, path: str, body: Any = None, /, **query: object) -> Any:
        """The engine's JSON answer, or the last one if it streams several."""
        with self.stream(method, path, body, **query) as response:
            lines = response.read().splitlines()
        return json.loads(lines[-1]) if lines else None

    def image(self, reference: str) -> dict[str, Any] | None:
        try:
            return dict(self.call("GET", f"/images/{reference}/json"))
        except EngineRefused as refusal:
            if refusal.status == 404:
                return None
            raise

    def create(self, name: str, description: dict[str, Any]) -> None:
        self.call("POST", "/containers/create", description, name=name)

    def start(self, name: str, description: dict[str, Any]) -> dict[str, Any]:
        """Returns what the engine knows of the running container."""
        self.create(name, description)
        self.call("POST", f"/containers/{name}/start")
        return dict(self.call("GET", f"/containers/{name}/json"))

    def containers(self, prefix: str) -> dict[str, dict[str, Any]]:
        listed = self.call("GET", "/containers/json", all=1, filters=json.dumps({"name": [prefix]}))
        return {name[1:]: found for found in listed for name in found["Names"] or () if name[1:].startswith(prefix)}

    def remove(self, name: str) -> None:
        """With its volumes. It returns when the container is gone, even if the engine was already removing it."""
        for _ in range(600):
            try:
                self.call("DELETE", f"/containers/{name}", force=1, v=1)
                return
            except EngineRefused as refusal:
                if refusal.status == 404:
                    return
                last = refusal
                time.sleep(0.05)
        raise last


def _message(answer: bytes) -> str:
    try:
        return str(json.loads(answer)["message"])
    except (ValueError, KeyError, TypeError):
        return answer.decode(errors="replace").strip()
