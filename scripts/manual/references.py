"""The command and API references, made from the code as MyST Markdown."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import typer

import tiltyard
from tiltyard.cli.main import app
from tiltyard.gateway import scripted

PUBLIC_NAMES = {
    "tiltyard": tiltyard.__all__,
    "tiltyard.core.models": ["spend", "transcript"],
    "tiltyard.gateway.access": ["host_environment"],
    "tiltyard.gateway.scripted": scripted.__all__,
}


def command_reference() -> str:
    return "\n## Every command's help\n" + "".join(_help_sections(typer.main.get_command(app), "tiltyard", None))


def _help_sections(command: Any, name: str, parent: Any) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=88)
    yield f"\n### `{context.command_path}`\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from _help_sections(child, child_name, context)


def api_reference() -> str:
    sections = []
    for module, names in PUBLIC_NAMES.items():
        entries = "\n".join(_directive(name, getattr(import_module(module), name)) for name in names)
        sections.append(f"\n## `{module}`\n\n```{{eval-rst}}\n.. currentmodule:: {module}\n\n{entries}```\n")
    return "".join(sections)


def _directive(name: str, value: object) -> str:
    if inspect.isfunction(value):
        return f".. autofunction:: {name}\n"
    if inspect.isclass(value):
        return f".. autoclass:: {name}\n   :members:\n   :undoc-members:\n   :show-inheritance:\n"
    return f".. py:type:: {name}\n\n   An alias of ``{_alias(value)}``.\n"


def _alias(value: object) -> str:
    """An annotated type is shown without its validators, whose text holds memory addresses."""
    return inspect.formatannotation(getattr(value, "__origin__", value) if hasattr(value, "__metadata__") else value)
