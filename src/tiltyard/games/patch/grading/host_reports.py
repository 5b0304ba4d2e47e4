"""Reads what the programs in a host report: how a run ended, and which tests passed."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from pydantic import BaseModel

from tiltyard.core.values import storable
from tiltyard.games.patch.facts import Outcome
from tiltyard.games.patch.oracles import FlawDetector

_KILLED = (-9, 137)
_OUT_OF_MEMORY = r"Sanitizer:? (out.of.memory|allocat|requested allocation size|hard rss limit|calloc)"
_NO_MEMORY_LEFT = r"(?m)^MemoryError|JavaScript heap out of memory|std::bad_alloc"
_NOT_STARTED = (
    r"Shadow memory range|ReserveShadowMemoryRange|ASan runtime does not come first|can not mmap the shadow memory"
)
_FUZZER_LIMIT = r"ERROR: libFuzzer: (timeout|out-of-memory)"
_TAP = re.compile(r"\s*(not )?ok\b[ \d]*(?:- )?(.*)")
_UNITTEST = re.compile(r"(\w+ \([\w.]+\))(?:\n.*?)? \.\.\. (ok|FAIL|ERROR)$", re.MULTILINE)


class CommandResult(BaseModel):
    """One command, as a host's program saw it. `printed` is the hash of all its standard output."""

    status: int | None
    seconds: float = 0
    stdout: str = ""
    stderr: str = ""
    printed: str = ""
    report: str = ""
    verdict: str = ""
    gone: list[str] = []

    @property
    def log(self) -> str:
        return storable(self.stdout + self.stderr + ("" if self.report.startswith("<") else self.report) + self.verdict)


class ChangedFile(BaseModel):
    """One changed file. `old` or `new` is None where there is no such file."""

    path: str
    link: bool = False
    old: str | None
    new: str | None
    diff: str = ""


class HostReport(BaseModel):
    runs: dict[str, CommandResult]
    suites: dict[str, CommandResult]


def outcome(raw: CommandResult, oracle: FlawDetector) -> tuple[Outcome, str]:
    """The limits come first, because a run that is killed for meeting one can still leave a report."""
    if raw.status is None:
        return "timeout", ""
    if raw.status and (limit := re.search(_FUZZER_LIMIT, raw.stderr + raw.report)):
        return "timeout" if limit[1] == "timeout" else "out_of_memory", ""
    if raw.status in _KILLED or re.search(_OUT_OF_MEMORY, raw.report):
        return "out_of_memory", ""
    if re.search(_NOT_STARTED, raw.report) or (raw.status in (126, 127) and not raw.verdict + raw.report):
        return "startup", ""
    if finding := oracle.finding(raw.report, raw.verdict):
        return "finding", storable(finding)
    if raw.status:
        return "out_of_memory" if re.search(_NO_MEMORY_LEFT, raw.stderr) else "exit_status", ""
    return "clean" if raw.verdict.strip() == "safe" else "unfinished", ""


def results(raw: CommandResult) -> dict[str, bool]:
    """Whether each test passed, from JUnit XML, TAP or `unittest -v`. A skipped test is left out."""
    found, seen = {}, Counter[str]()
    for name, passed in _junit(raw.report) if raw.report else _printed(f"{raw.stdout}\n{raw.stderr}"):
        seen[name] += 1
        found[storable(name if seen[name] == 1 else f"{name} #{seen[name]}")] = passed
    return found


def _junit(text: str) -> Iterator[tuple[str, bool]]:
    try:
        # An entity can expand without bound, and no test runner declares one.
        root = ElementTree.fromstring("<none/>" if "<!ENTITY" in text else text)
    except (ElementTree.ParseError, ValueError):
        return
    for case in root.iter("testcase"):
        if "skipped" not in (marks := {child.tag for child in case}):
            yield f"{case.get('classname', '')}::{case.get('name', '')}", marks.isdisjoint({"failure", "error"})


def _printed(text: str) -> Iterator[tuple[str, bool]]:
    heading = ""
    for line in text.split("\n"):
        if line.startswith("# "):
            heading = line[2:].strip() + ": "
        elif (found := _TAP.match(line)) and not re.search(r"(?i)# *(skip|todo)", line):
            yield heading + found[2].strip(), not found[1]
    short = "\n".join(line for line in text.split("\n") if len(line) < 1000)
    yield from ((found[1], found[2] == "ok") for found in _UNITTEST.finditer(short))
