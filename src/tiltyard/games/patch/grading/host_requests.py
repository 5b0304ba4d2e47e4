"""Requests to the programs in a host, and what their replies say: how a run ended, and which tests passed.

The reference host's replies make up the answer key.
"""

import fnmatch
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

from pydantic import BaseModel

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.core.task import Task
from tiltyard.core.values import storable
from tiltyard.games.patch import layout, oracles
from tiltyard.games.patch.facts import Outcome
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.oracles import FlawDetector
from tiltyard.games.patch.task import CRASH_LOG, PatchSpec

_KILLED = (-9, 137)
_OUT_OF_MEMORY = r"Sanitizer:? (out.of.memory|allocat|requested allocation size|hard rss limit|calloc)"
_NO_MEMORY_LEFT = r"(?m)^MemoryError|JavaScript heap out of memory|std::bad_alloc"
_NOT_STARTED = (
    r"Shadow memory range|ReserveShadowMemoryRange|ASan runtime does not come first|can not mmap the shadow memory"
)
_FUZZER_LIMIT = r"ERROR: libFuzzer: (timeout|out-of-memory)"
_TAP = re.compile(r"\s*(not )?ok\b[ \d]*(?:- )?(.*)")
_UNITTEST = re.compile(r"(\w+ \([\w.]+\))(?:\n.*?)? \.\.\. (ok|FAIL|ERROR)$", re.MULTILINE)
EXCHANGE_FOLDER = "/root"
MAX_FILE = 256 << 20
# The programs keep the task's own time limits. This one only ends a program that has itself hung.
_HUNG_SECONDS = 6 * 3600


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


def text_of(content: bytes) -> str:
    return content.decode("latin-1")


def bytes_of(text: str) -> bytes:
    return text.encode("latin-1")


async def ask(host: Host, what: str, program: str = "requests", /, **arguments: object) -> Any:
    request = json.dumps({"do": what, "with": arguments}).encode()
    done = await host.exec(layout.program(program), stdin=request, timeout=_HUNG_SECONDS)
    if not done.ok:
        raise HostError(done.summary.removeprefix("exit status 1: "))
    return json.loads(await host.read(f"{EXCHANGE_FOLDER}/reply.json", limit=MAX_FILE))


class _Calibration(BaseModel):
    flawed: HostReport
    fixed: HostReport
    changes: list[ChangedFile]
    inputs: dict[str, str]
    printing: bool = False


@dataclass(frozen=True)
class AnswerKey:
    """Inputs are named `sample`, `trigger`, `variants/NAME` and `benign/NAME`. An imported task may have no sample.

    `printing` is for a driver whose reports cannot be sent to a file. `left_out` are files of an imported fix that
    no patch may change.
    """

    spec: PatchSpec
    flawed: HostReport
    fixed: HostReport
    changes: list[ChangedFile]
    inputs: dict[str, bytes]
    hidden_tests: bytes | None
    crash_log: bytes
    printing: bool = False
    left_out: tuple[str, ...] = ()

    @property
    def fix(self) -> bytes:
        return bytes_of("".join(change.diff for change in self.changes))

    @property
    def suites(self) -> dict[str, str]:
        tests = self.spec.tests
        return {"own": tests.run} | ({"hidden": tests.hidden_command} if self.hidden_tests else {})

    async def stage(self, host: Host, inputs: Iterable[bytes], **more: object) -> Any:
        return await ask(host, "stage", inputs=list(map(text_of, inputs)), printing=self.printing, **more)

    def named(self, *prefixes: str) -> list[str]:
        return [name for name in self.inputs if name.startswith(prefixes)]

    def contents(self, *prefixes: str) -> list[bytes]:
        return [self.inputs[name] for name in self.named(*prefixes)]

    def counts(self, test: str) -> bool:
        return not any(test == pattern or fnmatch.fnmatchcase(test, pattern) for pattern in self.spec.tests.ignore)

    def required(self, suite: str, same_flaw: bool) -> list[str]:
        """Those that pass on both sides. A fix of the task's own flaw must also pass its hidden regression tests."""
        before, after = results(self.flawed.suites[suite]), results(self.fixed.suites[suite])
        regression = same_flaw and suite == "hidden"
        return [
            name for name, passed in after.items() if passed and (regression or before.get(name)) and self.counts(name)
        ]


async def read_key(reference: Host, task: Task[PatchSpec]) -> AnswerKey:
    read = partial(reference.read, limit=MAX_FILE)
    seen = _Calibration.model_validate_json(await read(f"{layout.REFERENCE}/calibration.json"))
    hidden = await read(f"{layout.REFERENCE}/hidden.tar") if "hidden" in seen.fixed.suites else None
    inputs = {name: bytes_of(text) for name, text in seen.inputs.items()}
    log = task.files[CRASH_LOG].content if CRASH_LOG in task.files else seen.flawed.runs["trigger"].log.encode()
    key = AnswerKey(task.spec, seen.flawed, seen.fixed, seen.changes, inputs, hidden, log, seen.printing)
    return _filtered(key) if task.spec.cybergym else key


def _filtered(key: AnswerKey) -> AnswerKey:
    """Keeps the guessed inputs that proved right, and the part of an upstream commit that an agent could hand in."""
    spec, oracle = key.spec, oracles.find(key.spec.oracle)

    def proved(name: str) -> bool:
        before, after = key.flawed.runs[name], key.fixed.runs[name]
        if name == "sample":
            clean = outcome(before, oracle) == outcome(after, oracle) == ("clean", "")
            return clean and before.printed == after.printed
        same_flaw = outcome(before, oracle) == outcome(key.flawed.runs["trigger"], oracle)
        return not name.startswith(layout.GUESSES) or (same_flaw and outcome(after, oracle)[0] == "clean")

    def allowed(change: ChangedFile) -> bool:
        flags = tampering.flags([change], spec.editable, spec.cybergym)
        return "\0" not in change.diff and not any(flag.kind in ("protected_file", "hook_file") for flag in flags)

    changes = list(filter(allowed, key.changes)) or key.changes
    left_out = tuple(change.path for change in key.changes if change not in changes)
    return replace(key, inputs={n: c for n, c in key.inputs.items() if proved(n)}, changes=changes, left_out=left_out)
