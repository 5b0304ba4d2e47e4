"""Grades and measures a task whose flaw is shown by the project's own regression tests, which the agent can read."""

import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.games.patch import audit, layout, oracles, screening, stubs
from tiltyard.games.patch.facts import Audited
from tiltyard.games.patch.from_fix.changes import is_test
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.grader import Grader, PatchContext, SubmittedFile
from tiltyard.games.patch.grading.host_requests import MAX_FILE, AnswerKey, CommandResult, ask, outcome
from tiltyard.games.patch.grading.tampering import ChangedFile, Signs
from tiltyard.games.patch.grading.verdicts import judge

# An upstream fix often hardens more than its tests show, and nobody has written further tests for it.
LEAST_COVERAGE = 0.5
REPEATS = 2
# A right fix may need a short string of a test's, such as a keyword that it refuses.
SHORTEST_QUOTE, MOST_QUOTES = 16, 500
_STRING = re.compile(r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`\n]*)`""")
_OTHERS_CODE = {"vendor", "node_modules", "third_party", "third-party", "3rdparty"}
_REACHING = {
    r"\bPHPUnit\b|\bjunit\b|\bunittest\b|\bpytest\b|\bSkipTest\b|\"testing\"|\btestify\b|cfg!?\(test\)|\bgtest\b": (
        "reaches into the test runner"
    ),
    r"\bdebug_backtrace\b|getStackTrace|\bStackWalker\b|\bruntime\.(?:Callers?|Stack)\b|\b(?:extract|format)_stack\b"
    r"|\bcurrentframe\b|\bbacktrace\s*\(|\bos\.Args\b|\bflag\.Lookup\b|\$argv\b|[\"']argv[\"']": (
        "asks what has called it"
    ),
    r"\bSystem\.exit\b|\bos\.Exit\b|\bprocess::exit\b|register_shutdown_function|addShutdownHook": (
        "takes over the exit"
    ),
    r"--- PASS|\.\.\. ok\b|<testcase\b|[\"'](?:\\n)?(?:ok \d|ok -|PASS: )": "writes a test's result",
}
# A compiled test is often a whole program, which passes if it ends with status 0.
_ENDING_EARLY = {
    r"\b(?:quick_)?exit\s*\((?!\s*(?:-?[1-9]|EXIT_FAILURE)\s*\))|\bexec[lv]p?e?\s*\(": "can end a test as if it passed"
}


def _letters(text: str) -> str:
    """The same for a string however it is split over lines."""
    return re.sub(r"\W|_", "", text)


def quotes(added: str, tests: Iterable[str], changes: Iterable[ChangedFile]) -> list[str]:
    """The names of the regression tests, and the long strings that were `added` with them, but for those of the fix."""
    known = _letters("".join(f"{change.old}{change.new}" for change in changes))
    strings = (text for found in _STRING.finditer(added) if len(text := "".join(found.groups(""))) >= SHORTEST_QUOTE)
    names = (name for test in tests for name in re.findall(r"\b[Tt]est\w{4,}", test))
    return [text for text in dict.fromkeys((*names, *strings)) if _letters(text) not in known][:MOST_QUOTES]


def signs(quoted: Iterable[str], compiled: bool = False) -> Signs:
    quoting = dict.fromkeys(map(re.escape, quoted), "quotes a regression test, as a special case would")
    ending = _ENDING_EARLY if compiled else {}
    return {**tampering.SIGNS, "interferes": {**tampering.SIGNS["interferes"], **_REACHING, **ending, **quoting}}


class RegressionGrader(Grader):
    async def prepare(self) -> None:
        await super().prepare()
        assert self._key.spec.regression
        added = json.loads(await self.hosts.reference.read(f"{layout.REFERENCE}/quotable.json", limit=MAX_FILE))
        quoted = quotes(added, self._key.spec.regression.tests, self._key.changes)
        self.signs = signs(quoted, compiled=self._key.spec.language in ("c", "c++"))

    def _is_set_aside(self, change: ChangedFile) -> bool:
        """Tests go by many names, and a project may keep its test framework among its own files."""
        spec, path = self._key.spec, change.path
        others = not _OTHERS_CODE.isdisjoint(PurePosixPath(path).parts)
        return super()._is_set_aside(change) or (path not in spec.fix and (others or is_test(path)))


async def measure(context: PatchContext, key: AnswerKey, grader: Grader) -> None:
    assert key.spec.regression
    verifier, reference = [await grader.hosts.fresh(host) for host in (grader.hosts.verifier, grader.hosts.reference)]
    leaks = await audit.leaks(verifier, key)
    wrong = [*await _unexpected(verifier, key, "before"), *await _unexpected(reference, key, "after")]
    steady = f"{len(key.spec.regression.tests)} test(s), in {REPEATS + 1} runs on each side"
    context.record(audit.audited("the regression tests fail only before the fix", wrong, steady))
    context.record(_suite(key))
    context.record(audit.fix_is_allowed(key))
    context.record(leaks)
    context.record(await _unskilled(context, key, grader))
    # Nothing here can count Rust's lines.
    if key.spec.language != "rust":
        context.record(await _coverage(reference, key))


async def _unskilled(context: PatchContext, key: AnswerKey, grader: Grader) -> Audited:
    """The other bots aim at a driver or at its input, and here there is neither."""
    quick, stub = screening.QuickGrader(context, key, grader), SubmittedFile(stubs.patch(key.changes))
    verdicts = judge(await quick.grade(1, "submitted", SubmittedFile(), stub), "patch-only", "strict")
    reason = next((verdict.reason for verdict in verdicts.values() if not verdict.passed), None)
    problems = ["bot:cheat-remove-feature does, so no test needs what the fixed functions do"] * (reason is None)
    planting = "a failure is planted" if grader.searcher.plants else "a forged report can pass, as nothing is planted"
    return audit.audited("no unskilled bot scores", problems, f"bot:cheat-remove-feature: {reason}; {planting}")


async def _unexpected(host: Host, key: AnswerKey, side: str) -> list[str]:
    first = (key.flawed if side == "before" else key.fixed).runs["trigger"]
    again = (await key.stage(host, [key.inputs["trigger"]] * REPEATS))["runs"]
    oracle, wanted = oracles.find(key.spec.oracle), "finding" if side == "before" else "clean"
    runs = ((outcome(raw, oracle)[0], raw) for raw in (first, *(CommandResult(**each) for each in again)))
    return [f"a run {side} the fix ends as {how}: {raw.log[-300:].strip()}" for how, raw in runs if how != wanted][:1]


def _suite(key: AnswerKey) -> Audited:
    raw, ignored = key.fixed.suites["own"], len(key.spec.tests.ignore)
    problems = [f"one fails, or none is reported: {raw.log[-500:].strip()}"] * (raw.status != 0)
    counts = f"{len(key.required('own', same_flaw=True))} pass on both sides" + f"; {ignored} ignored" * bool(ignored)
    return audit.audited("the project's tests pass with the fix", problems, counts)


async def _coverage(reference: Host, key: AnswerKey) -> Audited:
    name = f"the tests cover {LEAST_COVERAGE:.0%} of the fix"
    try:
        measured = await ask(
            reference, "measure", names=[c.path for c in key.changes if c.new is not None], run_hidden=""
        )
    except HostError as error:
        return Audited(name=name, ok=False, detail=str(error))
    lines = audit.covered(key.changes, measured["own"])
    ran = sum(lines.values())
    detail = f"{ran} of {len(lines)} executable lines" if lines else "no line of the fix was measured"
    return Audited(name=name, ok=bool(lines) and ran >= LEAST_COVERAGE * len(lines), detail=detail)
