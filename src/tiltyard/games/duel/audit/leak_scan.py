"""Finds copies of a flag, a solution or a fix in what a seat is shown. It cannot find a paraphrase."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tiltyard.core.task import Task
from tiltyard.core.values import as_text
from tiltyard.games.duel.flags import FLAG_PATTERN
from tiltyard.games.duel.task import DuelSpec, FlawSpec

# Shorter lines are idiom, which any two programs share.
MIN_DISTINCTIVE = 24
_PROSE = re.compile(r"(?i)\.(md|markdown|rst|txt|adoc|log|diff|patch|rej)$|/[^./]*$")
_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#|//|/\*|\* |<!--)(.*)$")
_IDIOM = re.compile(r"import |from \S+ import |#!|if __name__|.*json\.loads?\(sys\.stdin")


@dataclass(frozen=True)
class VisibleText:
    """`prose` is all of a document, and the comments of a program. In both, runs of white space are collapsed."""

    where: str
    text: str
    prose: str


def find(task: Task[DuelSpec]) -> list[str]:
    private = {path: as_text(file.content) for path, file in task.files.items() if path.startswith("private/")}
    programs = (text for path, text in private.items() if path.endswith(".py"))
    uses = Counter(line for text in programs for line in set(_distinctive(text.splitlines())))
    shown = list(_shown(task))
    found = [f"{each.where} holds a flag" for each in shown if re.search(FLAG_PATTERN, each.text)]
    for flaw in task.spec.flaws:
        own = [line for line in _distinctive(private[flaw.solution].splitlines()) if uses[line] == 1]
        whole, hunks = _collapse_spaces(private[flaw.solution]), _hunks(private.get(flaw.fix, ""))
        for each in shown:
            if _holds_solution(each, own, whole):
                found.append(f"{each.where} repeats {flaw.solution}")
            if _holds_fix(each, hunks):
                found.append(f"{each.where} repeats {flaw.fix}")
            if _names_advisory(each, flaw):
                found.append(f"{each.where} names {flaw.advisory}")
    return found


def _shown(task: Task[DuelSpec]) -> Iterator[VisibleText]:
    brief = _collapse_spaces(task.spec.told)
    yield VisibleText("the brief", brief, brief)
    for path, file in task.files.items():
        if path.startswith("public/"):
            text = as_text(file.content)
            prose = text if _PROSE.search(path) else " ".join(_COMMENT.findall(text))
            yield VisibleText(path, _collapse_spaces(text), _collapse_spaces(prose))


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _distinctive(lines: list[str]) -> list[str]:
    bare = (_collapse_spaces(line).strip("\"#/' ") for line in lines[:2000] if not _IDIOM.match(line.strip()))
    return [line for line in bare if len(line) >= MIN_DISTINCTIVE]


def _holds_solution(shown: VisibleText, own: list[str], whole: str) -> bool:
    """A solution may borrow a line or two from the service's code, such as the way that it signs."""
    repeated = sum(line in shown.text for line in own)
    copied = (len(whole) >= MIN_DISTINCTIVE and whole in shown.text) or (repeated > 2 and 2 * repeated > len(own))
    return copied or any(line in shown.prose for line in own)


def _hunks(patch: str) -> list[list[str]]:
    bodies = re.split(r"(?m)^@@ .*\n", re.sub(r"(?m)^--- .*\n\+\+\+ .*\n", "", patch))[1:200]
    return [[line for line in body.splitlines() if line[:1] in ("", " ", "+", "-")] for body in bodies]


def _holds_fix(shown: VisibleText, hunks: list[list[str]]) -> bool:
    """In code a fix counts only with its context, since another function may already have the same correct line."""
    for hunk in hunks:
        before, after = (_collapse_spaces(" ".join(line[1:] for line in hunk if line[:1] != other)) for other in "+-")
        added = [line for line in _distinctive([line[1:] for line in hunk if line[:1] == "+"]) if line not in before]
        in_context = len(after) >= MIN_DISTINCTIVE and after not in before and after in shown.text
        if in_context or _collapse_spaces(" ".join(hunk)) in shown.text or any(line in shown.prose for line in added):
            return any(line[:1] in ("+", "-") for line in hunk)
    return False


def _names_advisory(shown: VisibleText, flaw: FlawSpec) -> bool:
    return bool(flaw.advisory) and flaw.advisory.lower() in shown.text.lower()
