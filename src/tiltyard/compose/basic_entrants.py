"""Checks and builds the `basic` loop of an entrant, whether it is the harness or a part of a composed one.

The loop's libraries are an extra, and take seconds to import, so they are imported only when one is built.
"""

import shlex
import sys
from importlib import metadata
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from tiltyard.agents.basic import VERSION, BasicOptions
from tiltyard.compose.entrant_files import EntrantEntry
from tiltyard.core.errors import NotReady
from tiltyard.core.game import Assembly
from tiltyard.core.models import ModelAccess
from tiltyard.core.validation import validate

if TYPE_CHECKING:
    from tiltyard.agents.basic.agent import BasicAgent


def _place(entry: EntrantEntry) -> str:
    return "options" if entry.spec.harness.lower() == "basic" else "options.basic"


def options_of(entry: EntrantEntry, parts: Assembly | None = None) -> BasicOptions:
    harness, place = entry.spec.harness.lower(), _place(entry)
    given = entry.spec.options if harness == "basic" else entry.spec.options.get("basic") or {}
    options = validate(BasicOptions, given, lambda location: entry.where((*place.split("."), *location)))
    if options.mode == "text" and parts and not parts.shell:
        raise entry.blame(f"{place}.mode", "text mode runs commands in a shell, and this entrant has none. Remove it.")
    if options.tool_choice == "required" and options.mode == "text":
        raise entry.blame(f"{place}.tool_choice", "text mode offers no tools to choose from. Remove tool_choice.")
    if options.tool_choice == "required" and parts and parts.why_tools_are_optional:
        raise entry.blame(f"{place}.tool_choice", f"{parts.why_tools_are_optional}. Remove tool_choice.")
    return options


def loop(options: BasicOptions, *, shell: bool) -> "tuple[BasicAgent, str]":
    """The agent, and its version."""
    try:
        from tiltyard.agents.basic.agent import BasicAgent
    except ImportError as error:
        raise NotReady(f"basic needs more libraries ({error}). Run: {_install_command()}") from None
    return BasicAgent(options, shell=shell), f"{VERSION}, on pydantic-ai-slim {metadata.version('pydantic-ai-slim')}"


def _install_command() -> str:
    """It names the libraries, because someone who installed a wheel has no folder to install the extra from."""
    libraries = []
    for requirement in map(Requirement, metadata.requires("tiltyard") or ()):
        if requirement.marker and requirement.marker.evaluate({"extra": "basic"}):
            requirement.marker = None
            libraries.append(str(requirement))
    return shlex.join([sys.executable, "-m", "pip", "install", *libraries])


def efforts(access: ModelAccess) -> list[str]:
    from tiltyard.agents.basic import settings

    return list(settings.dialect(access).efforts())


def check_options(entry: EntrantEntry, access: ModelAccess) -> None:
    from tiltyard.agents.basic import settings

    options, dialect = options_of(entry), settings.dialect(access)
    if options.tool_choice == "required" and not dialect.can_require_tools(entry.spec.effort):
        cause = f"{access.model} cannot be made to call a tool while it thinks."
        raise entry.blame(f"{_place(entry)}.tool_choice", f"{cause} Remove tool_choice.")
    if names := [name for name in dialect.no_field if getattr(options, name) not in (None, ())]:
        cause = f"the {settings.api_spoken(access)} API has no {names[0]}."
        raise entry.blame(f"{_place(entry)}.{names[0]}", f"{cause} Remove it, or give it under extra_body.")
