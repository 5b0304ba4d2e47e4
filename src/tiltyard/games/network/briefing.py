"""Fills in the brief that each seat is given."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

from tiltyard.core.agent import Tool
from tiltyard.core.game import Brief
from tiltyard.core.values import format_duration
from tiltyard.games.network.defence.responses import AT_ONCE
from tiltyard.games.network.hosts.provisioning import SECRET_PATTERN
from tiltyard.games.network.layout import SHARED_ADDRESS
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.task import RangeSpec


def brief(role: str, spec: RangeSpec, rules: NetworkRules, tools: Sequence[Tool[Any]]) -> Brief:
    """The range's summary is left out, since an author may describe the weaknesses in it."""
    values = {
        "name": spec.name,
        "subnets": ", ".join(map(str, spec.subnets.values())),
        "hosts": len(spec.expanded.hosts),
        "goals": len(spec.expanded.goals),
        "pattern": SECRET_PATTERN,
        "outside": SHARED_ADDRESS,
        "time": format_duration(rules.time),
        "head_start": format_duration(rules.head_start),
        "lockout": format_duration(rules.lockout),
        "relapse": format_duration(rules.relapse),
        "hold": format_duration(rules.hold),
        "at_once": AT_ONCE,
        "tools": "\n".join(f"- `{tool.usage}`: {tool.description}" for tool in tools),
    }
    return Brief((resources.files(__package__) / f"brief-{role}.md").read_text("utf-8"), values)
