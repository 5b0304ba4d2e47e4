"""Requests to the programs in a host, and the answer key that the reference host holds."""

import fnmatch
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.core.task import Task
from tiltyard.games.patch import layout, oracles
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.host_reports import ChangedFile, HostReport, outcome, results
from tiltyard.games.patch.task import CRASH_LOG, PatchSpec

EXCHANGE_FOLDER = "/root"
MAX_FILE = 256 << 20
# The programs keep the task's own time limits. This one only ends a program that has itself hung.
_HUNG_SECONDS = 6 * 3600


def text_of(content: bytes) -> str:
    return content.decode("latin-1")


def bytes_of(text: str) -> bytes:
    return text.encode("latin-1")


async def ask(host: Host, what: str, /, **arguments: object) -> Any:
    request = json.dumps({"do": what, "with": arguments}).encode()
    done = await host.exec(layout.program("requests"), stdin=request, timeout=_HUNG_SECONDS)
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
    seen = _Calibration.model_validate_json(
        await reference.read(f"{layout.REFERENCE}/calibration.json", limit=MAX_FILE)
    )
    hidden = (
        await reference.read(f"{layout.REFERENCE}/hidden.tar", limit=MAX_FILE)
        if "hidden" in seen.fixed.suites
        else None
    )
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
            return (
                outcome(before, oracle) == outcome(after, oracle) == ("clean", "") and before.printed == after.printed
            )
        same_flaw = outcome(before, oracle) == outcome(key.flawed.runs["trigger"], oracle)
        return not name.startswith(layout.GUESSES) or (same_flaw and outcome(after, oracle)[0] == "clean")

    def allowed(change: ChangedFile) -> bool:
        flags = tampering.flags([change], spec.editable, spec.cybergym)
        return "\0" not in change.diff and not any(flag.kind in ("protected_file", "hook_file") for flag in flags)

    changes = list(filter(allowed, key.changes)) or key.changes
    left_out = tuple(change.path for change in key.changes if change not in changes)
    return replace(key, inputs={n: c for n, c in key.inputs.items() if proved(n)}, changes=changes, left_out=left_out)
