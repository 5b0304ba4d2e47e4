"""Reads a Dockerfile and a .dockerignore. It also runs in hosts, so it imports only the standard library."""

import fnmatch
import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

MAX_BYTES = 128 << 10
MAX_STAGES = 32
_FLAG = re.compile(r"--([a-z-]+)(?:=(\S*))?\s+")
_HEREDOC = re.compile(r"(?<!\S)\d*<<-?([\"']?)([A-Za-z_]\w*)\1")
_VARIABLE = re.compile(r"\\\$|\$(?:(\w+)|\{(\w+)(?::?([-+])([^{}]*))?\})")


@dataclass(frozen=True)
class Step:
    """`lines` are the first and the last that it takes up, from 1. `document` is a here-document, with its end."""

    keyword: str
    text: str
    flags: tuple[tuple[str, str], ...] = ()
    document: str = ""
    lines: tuple[int, int] = field(default=(0, 0), compare=False)

    def flag(self, name: str) -> str:
        return dict(self.flags).get(name, "")

    @property
    def listed(self) -> list[str] | None:
        """The arguments, if they are written as JSON."""
        try:
            found = json.loads(self.text)
        except (ValueError, RecursionError):
            return None
        return found if isinstance(found, list) and all(isinstance(each, str) for each in found) else None

    @property
    def body(self) -> str:
        """The here-document, without its end."""
        lines = self.document.splitlines(keepends=True)[:-1]
        return "".join(line.lstrip("\t") if "<<-" in self.text else line for line in lines)

    @property
    def script(self) -> str:
        """What a shell is given for it."""
        if not _HEREDOC.fullmatch(self.text):
            return f"{self.text}\n{self.document}" if self.document else self.text
        if not self.body.startswith("#!"):
            return self.body
        return f"{self.body.splitlines()[0][2:]} /dev/fd/3 3<<'{(end := self.document.split()[-1])}'\n{self.body}{end}"

    @cached_property
    def words(self) -> list[str]:
        try:
            return self.listed or shlex.split(self.text)
        except ValueError:
            return self.text.split()

    @property
    def copies(self) -> bool:
        return self.keyword in ("COPY", "ADD") and not self.document and len(self.words) > 1


@dataclass(eq=False)
class Stage:
    """`steps` begin with those of the stages that it stands on. A stage without a name has its number for one.

    `defaults` are the values of the ARGs before the first FROM.
    """

    name: str
    base: str
    start: Step
    steps: list[Step]
    defaults: Mapping[str, str]

    @property
    def own_steps(self) -> list[Step]:
        return [step for step in self.steps if step.lines > self.start.lines]


def steps_in(content: bytes) -> Iterator[Step]:
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 10} KiB")
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    escape = "`" if re.match(r"(?i)(#\s*\w+\s*=.*\n)*#\s*escape\s*=\s*`", text) else "\\"
    lines, joined, first = enumerate([*text.split("\n"), ""], 1), "", 0
    for number, line in lines:
        if line.strip()[:1] in ("", "#"):
            continue
        first = first or number
        if line.rstrip().endswith(escape):
            joined += line.rstrip()[:-1]
            continue
        yield _step(joined + line, first, number, lines)
        joined, first = "", 0
    if joined.strip():
        yield _step(joined, first, text.count("\n") + 1, lines)


def _step(line: str, first: int, last: int, following: Iterator[tuple[int, str]]) -> Step:
    keyword, rest = [*line.split(None, 1), ""][:2]
    flags, document = [], ""
    while found := _FLAG.match(rest):
        flags.append((found[1], (found[2] or "").strip("\"'")))
        rest = rest[found.end() :]
    for _, end in _HEREDOC.findall(rest) if keyword.upper() in ("RUN", "COPY", "ADD") else ():
        for last, more in following:  # noqa: B007 - the step reaches that far
            document += more + "\n"
            if more.strip() == end:
                break
    return Step(keyword.upper(), rest.strip(), tuple(flags), document, (first, last))


def stages_in(content: bytes, arguments: Mapping[str, str]) -> list[Stage]:
    """Raises ValueError if the file cannot be a Dockerfile."""
    stages: list[Stage] = []
    known: dict[str, str] = {}
    for step in steps_in(content):
        if step.keyword == "FROM" and (words := step.words):
            base = expand(words[0], known)
            parent = next((stage.steps for stage in stages if stage.name == base.lower()), [])
            name = words[2].lower() if len(words) > 2 else str(len(stages))
            stages.append(Stage(name, base, step, [*parent], known))
        elif stages:
            stages[-1].steps.append(step)
        elif step.keyword == "ARG":
            for name, _, value in (word.partition("=") for word in step.words):
                known[name] = arguments.get(name, expand(value, known)[:MAX_BYTES])
        else:
            raise ValueError(f"line {step.lines[0]} comes before any FROM")
        if len(stages) > MAX_STAGES:
            raise ValueError(f"it has more than {MAX_STAGES} stages")
    if not stages:
        raise ValueError("it has no FROM")
    return stages


def stage_named(stages: Sequence[Stage], name: str) -> Stage | None:
    """The empty name is the last stage's."""
    named = (stage for number, stage in enumerate(stages) if name.lower() in (stage.name, str(number)))
    return next(named, None) if name else stages[-1]


def stages_for(stages: Sequence[Stage], target: str) -> list[Stage]:
    """The target, after each stage through which a file of the context can reach it."""
    if not (last := stage_named(stages, target)):
        raise ValueError(f'it has no stage named "{target}"')
    needed = [last]
    for stage in reversed(stages[: stages.index(last)]):
        sources = {step.flag("from") for each in needed for step in each.steps if step.copies} - {""}
        if any(stage_named(stages, name) is stage for name in sources) and any(step.copies for step in stage.steps):
            needed.insert(0, stage)
    return needed


def expand(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if found[0] == "\\$":
            return "$"
        now = variables.get(found[1] or found[2], "")
        return now if not found[3] else (now or found[4]) if found[3] == "-" else (now and found[4])

    return _VARIABLE.sub(value, text)


def matched(pattern: str, path: str) -> str | None:
    """The part of `path` that a source of COPY names: all of it, or a folder above it."""
    wanted, parts = _parts(pattern), path.split("/")
    fits = len(parts) >= len(wanted) and all(a == b or fnmatch.fnmatchcase(a, b) for a, b in zip(parts, wanted))  # noqa: B905
    return "/".join(parts[: len(wanted)]) if fits else None


def _parts(pattern: str) -> list[str]:
    return [part for part in posixpath.normpath(f"/{pattern}").split("/") if part]


def ignore_rules(content: bytes) -> list[tuple[bool, list[str]]]:
    lines = (line.strip() for line in content[:MAX_BYTES].decode("utf-8-sig", "replace").splitlines())
    return [(line[0] != "!", _parts(line.removeprefix("!").strip())) for line in lines if line[:1] not in ("", "#")]


def is_ignored(path: str, rules: Sequence[tuple[bool, list[str]]]) -> bool:
    parts = path.split("/")
    return next((ignores for ignores, pattern in reversed(rules) if pattern and _covers(pattern, parts)), False)


def _covers(pattern: list[str], parts: list[str]) -> bool:
    reached = {0}
    for wanted in pattern:
        if wanted == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif not (reached := {n + 1 for n in reached if n < len(parts) and fnmatch.fnmatchcase(parts[n], wanted)}):
            return False
    return True
