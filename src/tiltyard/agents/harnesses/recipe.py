"""What differs from one harness to the next, as data and pure functions."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tiltyard.agents.software import NODE_RELEASE
from tiltyard.core.agent import EFFORTS, SOFTWARE, Endpoint
from tiltyard.core.models import Api, ModelAccess, Prices
from tiltyard.core.topology import Packages, Source

MODULES, PROGRAMS = f"{SOFTWARE}/npm/node_modules", f"{SOFTWARE}/conda/bin"
NODE = f"{PROGRAMS}/node"
ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x64"
# Longer than the longest `wait_for_notice`.
TOOL_SECONDS = 3700
# The output limit that Claude Code and OpenCode ask for when they do not know the model.
USUAL_OUTPUT = 32_000


def output_limit(prices: Prices | None) -> int | None:
    """The model's own limit, or one that leaves half of a small window for the prompt. None if neither applies."""
    if prices is None:
        return None
    half = (prices.context_window or 0) // 2
    return prices.max_output or (half if 0 < half < USUAL_OUTPUT else None)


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
class HarnessSettings:
    """`files` are keyed by absolute path."""

    files: Mapping[str, str]
    env: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """The command is `program`, `flags`, the settings' arguments, then `session`'s. The prompt is standard input.

    `session` is given the id to resume, or None for a first start. The program prints that id under `session_key`.
    `efforts_for` narrows `efforts` to those that the program passes on unchanged to one model.
    `package` is the program's name on npm. A Python program gives what it needs there, and its own code as `modules`.
    """

    name: str
    package: str | Packages
    release: str
    usual_model: str
    speaks: Api | None
    efforts: tuple[str, ...]
    program: tuple[str, ...]
    flags: tuple[str, ...]
    configure: Callable[[Wiring], HarnessSettings]
    session: Callable[[str | None], tuple[str, ...]]
    session_key: str
    conda: tuple[str, ...] = ()
    efforts_for: Callable[[ModelAccess], tuple[str, ...]] = lambda _: EFFORTS
    modules: Callable[[str], Mapping[Source, str]] = lambda _: {}

    def packages(self, release: str) -> Packages:
        if isinstance(self.package, Packages):
            return self.package
        return Packages(conda=(NODE_RELEASE, *self.conda), npm=(f"{self.package}@{release}",))
