"""What differs from one harness to the next, as data and pure functions."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tiltyard.core.agent import SOFTWARE, Endpoint
from tiltyard.core.models import Api, ModelAccess
from tiltyard.core.topology import Packages

MODULES, PROGRAMS = f"{SOFTWARE}/npm/node_modules", f"{SOFTWARE}/conda/bin"
NODE = f"{PROGRAMS}/node"
ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x64"
# Longer than the longest `wait_for_notice`.
TOOL_SECONDS = 3700


@dataclass(frozen=True)
class Wiring:
    """Where a harness finds its model and its tools. The gateway's key is also the MCP server's bearer token."""

    access: ModelAccess
    effort: str | None
    gateway: Endpoint
    mcp_url: str

    @property
    def mcp_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.gateway.key}"}


@dataclass(frozen=True)
class Settings:
    """`files` are keyed by absolute path."""

    files: Mapping[str, str]
    env: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """The command is `program`, `flags`, the settings' arguments, then `session`'s. The prompt is standard input.

    `session` is given the id to resume, or None for a first start. The program prints that id under `session_key`.
    """

    name: str
    package: str
    release: str
    speaks: Api | None
    efforts: tuple[str, ...]
    program: tuple[str, ...]
    flags: tuple[str, ...]
    configure: Callable[[Wiring], Settings]
    session: Callable[[str | None], tuple[str, ...]]
    session_key: str
    conda: tuple[str, ...] = ()

    def packages(self, release: str) -> Packages:
        return Packages(conda=("nodejs=22.22.3", *self.conda), npm=(f"{self.package}@{release}",))
