"""The patch of `bot:cheat-remove-feature` on a task from a fix: each function that the fix changes returns at once."""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from tiltyard.games.patch.grading.host_requests import bytes_of
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.programs import planting, tree

_EMPTY = {
    ".php": {"void": "", "string": "''", "array": "[]", "bool": "false", "int": "0"},
    ".java": {"void": "", "boolean": "false", "String": '""', **dict.fromkeys(("int", "long", "char", "double"), "0")},
}


def _returning(suffix: str, head: re.Match[str]) -> str:
    if suffix == ".rs":
        return "if 0 == 0 { unimplemented!() }"
    if "result" not in head.groupdict():
        return "return;"
    result = head["result"].strip()
    if suffix == ".go":
        kinds = (each.split()[-1] for each in result.strip("()").split(",") if each.strip())
        return f"return {', '.join(f'*new({kind})' for kind in kinds)};"
    kind = result.rpartition(" ")[2]
    value = _EMPTY[suffix].get(kind, "null") if suffix in _EMPTY else "0" * (kind != "void")
    # Java refuses a statement that cannot be reached.
    return f"if (0 == 0) return {value};"


def _places(old: str, new: str) -> Iterator[tuple[int, str]]:
    """Where in `old` each difference begins, and the lines that differ there."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for kind, start, end, first, last in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind != "equal" and (lines := "".join(before[start:end] or after[first:last]).lstrip("\r\n")):
            yield sum(map(len, before[:start])), lines.partition("\n")[0]


def _stubbed(suffix: str, old: str, new: str) -> str:
    """A function lasts for as long as the lines are indented further than its head."""
    heads, statements = list(planting.heads(suffix, old)), {}
    for at, line in _places(old, new):
        for head in (head for head in reversed(heads) if head.end() <= at):
            if not re.search(rf"(?m)^[ \t]{{0,{len(head['indent'])}}}[^\s#{{]", old[head.end() : at] + line):
                statements[head] = _returning(suffix, head)
                break
    return planting.starting_with(statements, old)


def patch(changes: Iterable[ChangedFile]) -> bytes | None:
    """None if the fix changes no function that can be found."""
    sides = ((c.path, c.old, _stubbed(PurePosixPath(c.path).suffix, c.old, c.new)) for c in changes if c.old and c.new)
    return b"".join(tree.unified(path, bytes_of(old), bytes_of(new)) for path, old, new in sides) or None
