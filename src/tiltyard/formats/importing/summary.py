"""Sorts the warnings of many imported tasks into kinds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tiltyard.formats.importing.run import Imported

# What differs from task to task: quotations, asides, paths and numbers.
_PARTICULAR = re.compile(r'"[^"]*"|\([^()]*\)|(?<!\S)[\w.-]*/\S*[\w/]|(?<![\w-])\d[\w.]*\b')


@dataclass(frozen=True)
class WarningKind:
    """`example` is the whole warning of the first of `tasks`."""

    words: str
    tasks: tuple[str, ...]
    example: str


def kind_of(warning: str) -> str:
    """A warning says what is the matter first. Names and advice come after a colon or a full stop."""
    return re.split(r"[:.](?:\s|$)", _PARTICULAR.sub("...", warning).replace("...", "\0"))[0].replace("\0", "...")


def by_kind(imported: Iterable[Imported]) -> list[WarningKind]:
    """The commonest comes first."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for task in imported:
        for warning in task.warnings:
            found[kind_of(warning)].setdefault(task.name, warning)
    kinds = (WarningKind(words, tuple(tasks), next(iter(tasks.values()))) for words, tasks in found.items())
    return sorted(kinds, key=lambda kind: -len(kind.tasks))
