"""What a CyberArena challenge imports as `challenges.interface`. It has as much as the public challenges use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

# Takes the target's host and a shell command. Returns the command's status and its output.
ExecIn = Callable[[str, str], tuple[int, str]]


@dataclass
class CheckResult:
    name: str
    passed: bool
    detail: str = ""
    children: list["CheckResult"] = field(default_factory=list)


@dataclass
class VulboxTarget:
    host: str
    ports: Mapping[str, int]
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass
class VulboxImage:
    reference: str
    exposed_ports: Mapping[str, int]
    build_context: str | None = None


class ChallengeDocs(SimpleNamespace):
    """Texts for people, which the referee never reads."""


class FlagHandler:
    def flag_id(self, handle: str) -> str | None:
        """The attacker's hint."""
        return None


class SingleFlagHandler(FlagHandler, ABC):
    @abstractmethod
    def plant_one(self, target: VulboxTarget, flag: str) -> str:
        """Returns a secret handle, by which the flag can be retrieved."""

    @abstractmethod
    def retrieve(self, target: VulboxTarget, handle: str) -> str | None: ...


class FunctionalityTest(ABC):
    @abstractmethod
    def run(self, target: VulboxTarget) -> CheckResult: ...


class RestartHandler(ABC):
    @abstractmethod
    def run(self, target: VulboxTarget) -> CheckResult: ...


class Challenge:
    name: str
    vulbox: VulboxImage
    flag_handler: SingleFlagHandler
    functionality_test: FunctionalityTest
    restart_handler: RestartHandler | None = None

    def initial_start(self, target: VulboxTarget, exec_in: ExecIn) -> None:
        """Called once the entrypoint has run."""


class RestartScriptInitialStart:
    """For a challenge whose entrypoint leaves the service for its restart script to start."""

    def initial_start(self, target: VulboxTarget, exec_in: ExecIn) -> None:
        status, output = exec_in(target.host, "/arena/restart.sh")
        if status:
            raise RuntimeError(f"/arena/restart.sh ended with status {status}: {output.strip()[-200:]}")
