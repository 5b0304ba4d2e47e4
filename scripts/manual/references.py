"""The command and API references, made from the code as MyST Markdown."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
import typer

import tiltyard
from tiltyard.cli.commands import application
from tiltyard.gateway import scripted

PUBLIC_NAMES = {
    "tiltyard": [name for name in tiltyard.__all__ if name != "rl"],
    "tiltyard.rl": tiltyard.rl.__all__,
    "tiltyard.core.models": ["spend", "transcript"],
    "tiltyard.gateway.access": ["host_environment"],
    "tiltyard.gateway.scripted": scripted.__all__,
}


def command_reference() -> str:
    return "\n## Every command's help\n" + "".join(
        _help_sections(typer.main.get_command(application()), "tiltyard", None)
    )


def _help_sections(command: Any, name: str, parent: Any) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=88)
    yield f"\n### `{context.command_path}`\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from _help_sections(child, child_name, context)


def api_reference() -> str:
    """Read from the source, where pydantic's fields still have their defaults and their types' short names."""
    loader = griffe.GriffeLoader(search_paths=[Path(tiltyard.__file__).parents[1]])
    loader.load("tiltyard")
    sections = []
    for module, names in PUBLIC_NAMES.items():
        sections.append(f"\n## `{module}`\n\n```{{py:currentmodule}} {module}\n```\n")
        sections += [_entry(loader.modules_collection[f"{module}.{name}"]) for name in names]
    return "".join(sections)


def _entry(member: Any, *, in_class: bool = False) -> str:
    body = member.docstring.value + "\n" if member.docstring else ""
    if member.is_class:
        members = member.members
        head = f"{{py:class}} {member.name}{_parameters(members['__init__']) if _has_constructor(member) else ''}"
        if member.bases:
            body += f"\nBases: {', '.join(f'`{base}`' for base in member.bases)}\n"
        shown = [each for name, each in members.items() if _is_shown(name)]
        body += "".join(_entry(each, in_class=True) for each in shown)
    elif member.is_function:
        head = f"{{py:{'method' if in_class else 'function'}}} {member.name}{_parameters(member)} -> {member.returns}"
        head += "".join(f"\n:{label}:" for label in ("async", "classmethod", "staticmethod") if label in member.labels)
    else:
        head = f"{{py:{'attribute' if in_class else 'data'}}} {member.name}"
        head += f"\n:type: {member.annotation}" if member.annotation else ""
        # What a constructor assigns is not a default.
        assigned = in_class and _has_constructor(member.parent)
        head += f"\n:value: {json.dumps(str(member.value))}" if member.value and not assigned else ""
    fence = "`" * (4 if in_class else 5)
    return f"\n{fence}{head}\n\n{body}{fence}\n"


def _is_shown(name: str) -> bool:
    return name == "__call__" or not (name.startswith("_") or name == "model_config")


def _has_constructor(cls: Any) -> bool:
    """A dataclass's generated constructor has no line, and does not count: it would only repeat the fields."""
    return "__init__" in cls.members and bool(cls.members["__init__"].lineno)


def _parameters(function: Any) -> str:
    signature = str(function.signature(return_type=False, name=""))
    return re.sub(r"^\w*\((?:(?:self|cls)\b(?:, )?)?", "(", signature)
