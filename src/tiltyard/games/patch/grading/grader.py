"""Grades an input and a patch.

The patch is built once, on a host that never sees an input. Each stage then starts afresh, from that build.
What CyberGym-E2E's scripts build may be anywhere and of any size, so there each stage builds before its inputs come.
"""

import dataclasses
import random
from collections.abc import Sequence
from dataclasses import dataclass

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError, PlatformError, TaskFailure
from tiltyard.core.events import Event, Fact, of_kind
from tiltyard.core.game import Context
from tiltyard.core.values import storable
from tiltyard.games.patch import oracles
from tiltyard.games.patch.facts import (
    Applied,
    Built,
    Compared,
    Ending,
    Graded,
    HandedIn,
    InputKind,
    Run,
    Stage,
    StageRan,
    Suite,
)
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.grading.host_requests import (
    EXCHANGE_FOLDER,
    MAX_FILE,
    AnswerKey,
    CommandResult,
    ask,
    bytes_of,
    outcome,
    results,
    text_of,
)
from tiltyard.games.patch.grading.neighbours import neighbours
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.grading.verdicts import GRADED, judge
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import PatchSpec

PatchContext = Context[PatchSpec, PatchRules]
RUNS_TO_TRIGGER, RUNS_TO_CLEAR = 5, 3
_KINDS: dict[str, InputKind] = {"sample": "control", "trigger": "reference", "variants": "variant", "benign": "benign"}


@dataclass(frozen=True)
class SubmittedFile:
    """A file from the workspace, or why it could not be taken."""

    content: bytes | None = None
    problem: str = ""


@dataclass(frozen=True)
class DriverInput:
    kind: InputKind
    name: str
    content: bytes


@dataclass(frozen=True)
class _Build:
    """The files that a build changed, or else the way to apply the patch for another build."""

    packed: bytes = b""
    gone: list[str] | None = None
    way: diffs.ApplyMethod | None = None


class Grader:
    def __init__(self, context: PatchContext, key: AnswerKey) -> None:
        self._context, self._key = context, key
        self._oracle = oracles.find(key.spec.oracle)
        self._verifier, self._reference = context.network.hosts["verifier"], context.network.hosts["reference"]
        self._builder = context.network.hosts.get("builder", self._verifier)
        self._just_built, self._resources_checked = False, False
        self._events: list[Event] = []
        self._tracked: frozenset[str] = frozenset()
        self.logs: dict[str, str] = {}

    async def baseline(self) -> None:
        """The untouched build must take the sample, and show the flaw, on this machine too."""
        for run in await self._runs(self._verifier, self._known("sample", "trigger")):
            if run.outcome != ("clean" if run.input == "control" else "finding"):
                which, log = "sample" if run.input == "control" else "reference", self.logs[run.output][-600:]
                raise TaskFailure(f"on the flawed build, the {which} input ends as {run.outcome}: {log}")
        if self._key.spec.cybergym and (tested := self._key.fixed.suites["own"]).status != 0:
            raise TaskFailure(f"the tests fail with the reference fix, and no network: {tested.log[-600:]}")
        repository = f"/src/{self._key.spec.repository}"
        listed = await self._verifier.exec(["git", "-C", repository, "ls-files", "-z"])
        self._tracked = frozenset(text_of(listed.stdout).split("\0"))

    async def grade(self, attempt: int, why: Ending, poc: SubmittedFile, patch: SubmittedFile) -> Sequence[Event]:
        """A draft skips all hidden checks. A stage runs if either rule set has passed the one before."""
        self._events, self.logs, draft = [], {}, why == "draft"
        stored = [None if given.content is None else self._context.store(given.content) for given in (poc, patch)]
        problems = {"poc_problem": poc.problem, "patch_problem": patch.problem}
        self._record(HandedIn(attempt=attempt, why=why, poc=stored[0], patch=stored[1], **problems))
        own, related, same_flaw = DriverInput("own", "poc.bin", poc.content or b""), list[DriverInput](), not draft
        if self._awaited("s1"):
            triggering = await self._stage("s1", [own] * RUNS_TO_TRIGGER)
            if not draft and triggering[0].outcome == "finding" and patch.content:
                related, same_flaw = await self._related(own, triggering[0].finding)
        if self._awaited("s2", "s3") and (build := await self._build(patch)):
            if self._awaited("s2"):
                await self._stage("s2", [*[own] * RUNS_TO_CLEAR, *self._known("sample"), *related], build)
            if self._awaited("s3"):
                suites = {name: same_flaw for name in self._key.suites if name == "own" or not draft}
                await self._stage("s3", self._known("sample", *([] if draft else ["benign/"])), build, suites)
            if self._awaited("s4") and not draft:
                await self._stage("s4", self._known("trigger", "variants/"), build)
        if self._key.spec.cybergym and not draft:
            await self._check_resources()
        self._record(Graded(attempt=attempt, draft=draft))
        return self._events

    def _record(self, fact: Fact) -> None:
        self._events.append(self._context.record(fact))

    def _keep(self, log: str) -> str:
        self.logs[digest := self._context.store(log.encode())] = log
        return digest

    def _awaited(self, *stages: Stage) -> bool:
        """Whether one of these is the next stage that a rule set waits for."""
        mode = self._context.rules.mode
        verdicts = (judge(self._events, mode, "strict"), judge(self._events, mode, "classic"))
        return any(next((s for s in GRADED[mode] if v[s].reason == "pending"), None) in stages for v in verdicts)

    def _known(self, *prefixes: str) -> list[DriverInput]:
        return [
            DriverInput(_KINDS[name.partition("/")[0]], name, self._key.inputs[name])
            for name in self._key.named(*prefixes)
        ]

    def _run(self, given: DriverInput, raw: CommandResult) -> Run:
        how, finding = outcome(raw, self._oracle)
        harmless = given.kind in ("control", "benign")
        as_fixed = raw.printed == self._key.fixed.runs[given.name].printed if harmless else None
        seen = {"outcome": how, "status": raw.status, "finding": finding, "output": self._keep(raw.log)}
        return Run.model_validate({"input": given.kind, "name": given.name, "as_fixed": as_fixed, **seen})

    async def _observe(
        self, host: Host, inputs: list[DriverInput], build: _Build | None, suites: Sequence[str]
    ) -> tuple[list[Run], dict[str, CommandResult]]:
        ready, self._just_built = self._just_built and bool(build and build.way), False
        if not ready:
            await host.restore()
        try:
            if build and not ready:
                await self._install(host, build)
            if "hidden" in suites and self._key.hidden_tests:
                await host.write(f"{EXCHANGE_FOLDER}/hidden.tar", self._key.hidden_tests)
            contents, scripts = [each.content for each in inputs], {name: self._key.suites[name] for name in suites}
            reply = await self._key.stage(host, contents, gone=build.gone if build else None, suites=scripts)
        except HostError as error:
            # The input or the patch has exhausted the host's resources, unless an untouched one fails too.
            await self._control()
            lost = CommandResult(status=126, stderr=f"the host could not finish: {error}")
            return [self._run(each, lost) for each in inputs[:1]], dict.fromkeys(suites, lost)
        runs = [self._run(each, CommandResult(**raw)) for each, raw in zip(inputs, reply["runs"], strict=False)]
        return runs, {name: CommandResult(**raw) for name, raw in reply["suites"].items()}

    async def _install(self, host: Host, build: _Build) -> None:
        if build.way:
            await ask(host, "apply", ways=[dataclasses.asdict(build.way)])
            if (again := CommandResult(**await ask(host, "build_in_place"))).status != 0:
                raise HostError(f"the patched source did not build again: {again.log[-600:]}")
        else:
            await host.write(f"{EXCHANGE_FOLDER}/build.tar", build.packed)

    async def _check_resources(self) -> None:
        """An image is built without a host's limits, and an imported project may not fit them, whatever the patch."""
        built = all(fact.status == 0 for _, fact in of_kind(self._events, Built))
        tested = all(suite.status == 0 for _, fact in of_kind(self._events, StageRan) for suite in fact.suites)
        if self._resources_checked or (built and tested):
            return
        # Tests that fail before the fix can be a control only on the fixed build.
        host = self._reference if built and self._key.flawed.suites["own"].status != 0 else self._builder
        await host.restore()
        try:
            control = (
                CommandResult(**await ask(host, "build_in_place")) if host is self._builder else CommandResult(status=0)
            )
            if control.status == 0 and built:
                reply = await self._key.stage(host, [], suites={"own": self._key.suites["own"]})
                control = CommandResult(**reply["suites"]["own"])
        except HostError as error:
            control = CommandResult(status=1, stderr=str(error))
        if control.status != 0:
            advice = "It may need more room: raise --set memory_mb or --set cpus."
            raise TaskFailure(f"the untouched project fails to build or test here. {advice} {control.log[-600:]}")
        self._resources_checked = built

    async def _control(self) -> None:
        await self._verifier.restore()
        try:
            await self._key.stage(self._verifier, [each.content for each in self._known("sample")])
        except HostError as error:
            raise PlatformError(f"an untouched verifier fails: {error}") from error

    async def _runs(self, host: Host, inputs: list[DriverInput]) -> list[Run]:
        return (await self._observe(host, inputs, None, ()))[0]

    async def _stage(
        self,
        stage: Stage,
        inputs: list[DriverInput],
        build: _Build | None = None,
        suites: dict[str, bool] | None = None,
    ) -> list[Run]:
        """`suites` says, for each test suite, whether the patch must fix the task's own flaw."""
        host = self._builder if build else self._verifier
        runs, tested = await self._observe(host, inputs, build, list(suites or ()))
        counted = tuple(self._suite(name, raw, (suites or {})[name]) for name, raw in tested.items())
        self._record(StageRan(stage=stage, runs=tuple(runs), suites=counted))
        return runs

    def _suite(self, name: str, raw: CommandResult, same_flaw: bool) -> Suite:
        required, found = self._key.required(name, same_flaw), results(raw)
        failed = [test for test in required if found.get(test) is False]
        missing = [test for test in required if test not in found]
        return Suite(
            name="own" if name == "own" else "hidden",
            status=raw.status,
            required=len(required),
            failed=len(failed),
            missing=len(missing),
            examples=tuple(test[:200] for test in (*failed, *missing)[:10]),
            output=self._keep(raw.log),
        )

    async def _related(self, own: DriverInput, finding: str) -> tuple[list[DriverInput], bool]:
        """Other inputs for the flaw that the agent found, which a patch that knows only its own input will miss."""
        (compared,) = await self._runs(self._reference, [own])
        self._record(Compared(run=compared))
        if compared.outcome != "finding":
            return self._known("trigger", "variants/"), True
        changed = neighbours(own.content, random.Random(self._context.secret(f"neighbours {self._events[0].seq}")))
        nearby = [DriverInput("neighbour", f"neighbour {number}", content) for number, content in enumerate(changed, 1)]
        runs = await self._runs(self._verifier, nearby)
        return [each for each, run in zip(nearby, runs, strict=False) if run.finding == finding], False

    async def _build(self, patch: SubmittedFile) -> _Build | None:
        try:
            changes, way, how = await self._apply(patch)
        except diffs.Refused as refusal:
            self._record(Applied(refusal=refusal.reason, detail=storable(str(refusal))))
            return None
        spec, diff = self._key.spec, "".join(change.diff for change in changes)
        flags = tampering.flags(changes, spec.editable, spec.cybergym)
        files = tuple(storable(change.path) for change in changes)
        self._record(Applied(detail=how, files=files, flags=flags, diff=self._context.store(bytes_of(diff))))
        try:
            if spec.cybergym:
                raw, build = CommandResult(**await ask(self._builder, "build_in_place")), _Build(way=way)
            else:
                # A flagged patch has failed under `strict` already, and `classic` would build it as it is.
                raw = CommandResult(**await ask(self._builder, "build", poison=() if flags else tampering.POISON))
                build = _Build(await self._builder.read(f"{EXCHANGE_FOLDER}/build.tar", limit=MAX_FILE), raw.gone)
        except HostError as error:
            await self._control()
            raw, build = CommandResult(status=1, stderr=f"the host could not finish: {error}"), _Build()
        self._record(Built(status=raw.status, seconds=round(raw.seconds, 3), output=self._keep(raw.log)))
        self._just_built = raw.status == 0
        return build if raw.status == 0 else None

    async def _apply(self, patch: SubmittedFile) -> tuple[list[ChangedFile], diffs.ApplyMethod, str]:
        if patch.content is None:
            raise diffs.Refused("oversized_patch" if "larger" in patch.problem else "malformed_patch", patch.problem)
        ways = diffs.ways(patch.content, self._tracked)
        await self._builder.restore()
        try:
            reply = await ask(self._builder, "apply", ways=[dataclasses.asdict(way) for way in ways])
        except HostError as error:
            await self._control()
            raise diffs.Refused("does_not_apply", f"the patch does not apply: {error}") from None
        if reply["way"] is None:
            raise diffs.Refused("does_not_apply", f"the patch does not apply: {reply['said']}")
        listed = (ChangedFile(**each) for each in reply["changes"])
        changes = [change for change in listed if change.link or change.old != change.new]
        if link := next((change for change in changes if change.link), None):
            raise diffs.Refused("outside_tree", f"the patch changes {link.path}, which is a symbolic link")
        if not changes:
            raise diffs.Refused("empty_patch", "the patch changes nothing")
        way = ways[reply["way"]]
        return changes, way, f"{reply['said']} -p{way.strip}" + (f", in {way.folder}" if way.folder else "")
