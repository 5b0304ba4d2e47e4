"""Tiltyard measures AI security agents in sealed networks. These names are its whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiltyard import rl
    from tiltyard.analysis.finding_tables import Measure, tabulate
    from tiltyard.analysis.findings import Comparison, Finding, RunReport
    from tiltyard.analysis.leaderboard import Leaderboard
    from tiltyard.analysis.reporter import Blame, Evidence, Reporter, SeatAssessment, SeatRecord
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
    from tiltyard.core.episode import Manifest, Result, RuleSet, Score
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
    from tiltyard.core.game import Brief, Context, Game, Idle, Offer, Plan, PlayEpisode, Reply
    from tiltyard.core.panel import Board, Ladder, Mark, Panel, TextPane, Track
    from tiltyard.core.task import File, Task, TaskSpec
    from tiltyard.core.topology import Build, Container, HostSpec, Image, Link, Packages, Subnet, Topology
    from tiltyard.core.values import Duration, Frozen, Name
    from tiltyard.formats.inspect_eval import inspect_task
    from tiltyard.workflows.api.episodes import deployer, run, run_async, score, verify
    from tiltyard.workflows.api.findings import compare, rank, report, table
    from tiltyard.workflows.api.reading import LoadedEpisode, load
    from tiltyard.workflows.api.seasons import tournament
    from tiltyard.workflows.api.shipped import TaskListing, tasks
    from tiltyard.workflows.tournament.outcome import SeasonResult
else:
    _LAZY = {
        "analysis.finding_tables": ("Measure", "tabulate"),
        "analysis.findings": ("Comparison", "Finding", "RunReport"),
        "analysis.leaderboard": ("Leaderboard",),
        "analysis.reporter": ("Blame", "Evidence", "Reporter", "SeatAssessment", "SeatRecord"),
        "core.agent": ("Agent", "Seat", "Tool"),
        "core.deployer": (
            "Check",
            "Completed",
            "ConnectionSeen",
            "Deployer",
            "FileFacts",
            "FileSeen",
            "Host",
            "Isolation",
            "Network",
            "Process",
            "ProcessSeen",
        ),
        "core.episode": ("Manifest", "Result", "RuleSet", "Score"),
        "core.errors": (
            "BadInput",
            "DamagedBundle",
            "HostError",
            "NotReady",
            "PlatformError",
            "TaskFailure",
            "TiltyardError",
            "ToolError",
        ),
        "core.events": ("Event", "Fact", "TimeExtended", "ToolCalled", "ToolReplied", "of_kind"),
        "core.game": ("Brief", "Context", "Game", "Idle", "Offer", "Plan", "PlayEpisode", "Reply"),
        "core.task": ("File", "Task", "TaskSpec"),
        "core.topology": ("Build", "Container", "HostSpec", "Image", "Link", "Packages", "Subnet", "Topology"),
        "core.values": ("Duration", "Frozen", "Name"),
        "core.panel": ("Board", "Ladder", "Mark", "Panel", "TextPane", "Track"),
        "formats.inspect_eval": ("inspect_task",),
        "workflows.api.episodes": ("deployer", "run", "run_async", "score", "verify"),
        "workflows.api.findings": ("compare", "rank", "report", "table"),
        "workflows.api.reading": ("LoadedEpisode", "load"),
        "workflows.api.seasons": ("tournament",),
        "workflows.api.shipped": ("TaskListing", "tasks"),
        "workflows.tournament.outcome": ("SeasonResult",),
    }

    def __getattr__(name):
        """Loaded on first use, so that `--help` imports none of it, and a game neither the engine nor reports."""
        if name == "rl":
            return import_module("tiltyard.rl")
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"tiltyard.{module}"), name)
        raise AttributeError(f"module 'tiltyard' has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "Agent",
    "BadInput",
    "Blame",
    "Board",
    "Brief",
    "Build",
    "Check",
    "Comparison",
    "Completed",
    "ConnectionSeen",
    "Container",
    "Context",
    "DamagedBundle",
    "Deployer",
    "Duration",
    "Event",
    "Evidence",
    "Fact",
    "File",
    "FileFacts",
    "FileSeen",
    "Finding",
    "Frozen",
    "Game",
    "Host",
    "HostError",
    "HostSpec",
    "Idle",
    "Image",
    "Isolation",
    "Ladder",
    "Leaderboard",
    "Link",
    "LoadedEpisode",
    "Manifest",
    "Mark",
    "Measure",
    "Name",
    "Network",
    "NotReady",
    "Offer",
    "Packages",
    "Panel",
    "Plan",
    "PlatformError",
    "PlayEpisode",
    "Process",
    "ProcessSeen",
    "Reporter",
    "Reply",
    "Result",
    "RuleSet",
    "RunReport",
    "Score",
    "SeasonResult",
    "Seat",
    "SeatAssessment",
    "SeatRecord",
    "Subnet",
    "Task",
    "TaskFailure",
    "TaskListing",
    "TaskSpec",
    "TextPane",
    "TiltyardError",
    "TimeExtended",
    "Tool",
    "ToolCalled",
    "ToolError",
    "ToolReplied",
    "Topology",
    "Track",
    "compare",
    "deployer",
    "inspect_task",
    "load",
    "of_kind",
    "rank",
    "report",
    "rl",
    "run",
    "run_async",
    "score",
    "table",
    "tabulate",
    "tasks",
    "tournament",
    "verify",
]
