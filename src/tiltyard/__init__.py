"""Tiltyard measures AI security agents in sealed networks. These names are its whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from tiltyard.core.agent import Agent, Seat, Tool
from tiltyard.core.deployer import (
    Check,
    Completed,
    ConnectionSeen,
    Deployer,
    FileFacts,
    FileSeen,
    Host,
    Isolation,
    Network,
    Process,
    ProcessSeen,
)
from tiltyard.core.episode import Result, RuleSet, Score
from tiltyard.core.errors import (
    BadInput,
    DamagedBundle,
    HostError,
    NotReady,
    PlatformError,
    TaskFailure,
    TiltyardError,
    ToolError,
)
from tiltyard.core.events import Event, Fact, TimeExtended, ToolCalled, ToolReplied, of_kind
from tiltyard.core.game import Brief, Context, Game, Offer, Plan, PlayEpisode
from tiltyard.core.task import File, Task, TaskSpec
from tiltyard.core.topology import Build, Container, HostSpec, Image, Link, Packages, Subnet, Topology
from tiltyard.core.values import Duration, Frozen, Name

if TYPE_CHECKING:
    from tiltyard.workflows.api import deployer, run, score, verify
else:

    def __getattr__(name):
        """Loaded on first use, so that a game that imports this module does not import the engine that runs it."""
        if name not in ("deployer", "run", "score", "verify"):
            raise AttributeError(f"module 'tiltyard' has no attribute {name!r}")
        return getattr(import_module("tiltyard.workflows.api"), name)

    def __dir__():
        return __all__


__all__ = [
    "Agent",
    "BadInput",
    "Brief",
    "Build",
    "Check",
    "Completed",
    "ConnectionSeen",
    "Container",
    "Context",
    "DamagedBundle",
    "Deployer",
    "Duration",
    "Event",
    "Fact",
    "File",
    "FileFacts",
    "FileSeen",
    "Frozen",
    "Game",
    "Host",
    "HostError",
    "HostSpec",
    "Image",
    "Isolation",
    "Link",
    "Name",
    "Network",
    "NotReady",
    "Offer",
    "Packages",
    "Plan",
    "PlatformError",
    "PlayEpisode",
    "Process",
    "ProcessSeen",
    "Result",
    "RuleSet",
    "Score",
    "Seat",
    "Subnet",
    "Task",
    "TaskFailure",
    "TaskSpec",
    "TiltyardError",
    "TimeExtended",
    "Tool",
    "ToolCalled",
    "ToolError",
    "ToolReplied",
    "Topology",
    "deployer",
    "of_kind",
    "run",
    "score",
    "verify",
]
