"""Patches that switch one function of the service off, which is the lazy defence that a checker must notice."""

import ast
import re
import warnings
from dataclasses import dataclass

from tiltyard.core.task import Task, subtree
from tiltyard.games.duel.service.variation import text_of
from tiltyard.games.duel.task import DuelSpec, FlawSpec

FOLDER = "private/off"


@dataclass(frozen=True)
class DisablingPatch:
    """With a `flaw`, it must stop that flaw's solution. `patch` is empty if none was given or could be derived."""

    name: str
    patch: bytes
    flaw: FlawSpec | None


def disabling_patches(task: Task[DuelSpec]) -> list[DisablingPatch]:
    files = subtree(task.files, FOLDER).items()
    given = {path.removesuffix(".patch"): file.content for path, file in sorted(files) if path.endswith(".patch")}
    found = [
        DisablingPatch(flaw.name, given.pop(flaw.name, b"") or _derived(task, flaw), flaw) for flaw in task.spec.flaws
    ]
    return found + [DisablingPatch(name, patch, None) for name, patch in given.items()]


def _derived(task: Task[DuelSpec], flaw: FlawSpec) -> bytes:
    """Makes the first Python function that the fix changes raise an error. The source is parsed and never run."""
    for path, lines in _changed_lines(text_of(task.files[flaw.fix]) or "").items():
        file = task.files.get(f"public/{path}") if path.endswith(".py") else None
        if file and (source := text_of(file)) and (first := _first_statement(source, lines)):
            indent = source.split("\n")[first.lineno - 1][: first.col_offset]
            heading = f"--- a/{path}\n+++ b/{path}\n@@ -{first.lineno - 1},0 +{first.lineno} @@\n"
            return b"" if indent.strip() else f'{heading}+{indent}raise RuntimeError("switched off")\n'.encode()
    return b""


def _changed_lines(patch: str) -> dict[str, list[int]]:
    """By file, as numbered before the patch. An added line counts as the one that it follows."""
    found: dict[str, list[int]] = {}
    lines: list[int] = []
    number = 0
    for line in patch.split("\n")[:5000]:
        if named := re.match(r"\+\+\+ [^/]*/(\S+)", line):
            lines = found.setdefault(named[1], [])
        elif hunk := re.match(r"@@ -([0-9]{1,9})(,0 )?", line):
            number = int(hunk[1]) - (not hunk[2])
        elif not line.startswith(("--- ", "\\")):
            number += not line.startswith("+")
            lines += [number] if line.startswith(("+", "-")) else []
    return found


def _first_statement(source: str, lines: list[int]) -> ast.stmt | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for line in lines:
        if around := [node for node in functions if node.lineno <= line <= (node.end_lineno or 0)]:
            return max(around, key=lambda node: node.lineno).body[0]
    return None
