"""Grades an input and a patch: runs each stage that a rule set waits for, and records what happened."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import anyio.to_thread

from tiltyard.core.deployer import Host
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import HostError
from tiltyard.core.events import Event, Fact, of_kind
from tiltyard.core.game import Context
from tiltyard.core.values import storable
from tiltyard.games.patch import oracles
from tiltyard.games.patch.facts import (
    Applied,
    Built,
    Compared,
    CounterExample,
    Ending,
    Graded,
    HandedIn,
    Refusal,
    Run,
    Searched,
    Stage,
    StageRan,
    Suite,
)
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.grading.host_requests import AnswerKey, CommandResult, bytes_of, outcome, results
from tiltyard.games.patch.grading.hosts import GradingHosts, PatchedBuild
from tiltyard.games.patch.grading.probes import DriverInput, Probes, Searcher, known, seed_for
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.grading.verdicts import GRADED, judge
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import PatchSpec

PatchContext = Context[PatchSpec, PatchRules]
RUNS_TO_CLEAR = 3
EXCERPT = 300
Observed = Sequence[tuple[DriverInput, Run]]


@dataclass(frozen=True)
class SubmittedFile:
    """A file from the workspace, or why it could not be taken."""

    content: bytes | None = None
    problem: str = ""


class Grader:
    rule_sets: tuple[RuleSet, ...] = ("strict", "classic")
    runs_to_trigger = 5
    searcher: Searcher

    def __init__(self, context: PatchContext, key: AnswerKey) -> None:
        self._context, self._key, self._oracle = context, key, oracles.find(key.spec.oracle)
        self.hosts, self._mode = GradingHosts(context.network, key), context.rules.mode
        self._events: list[Event] = []
        self._grading_for = self.rule_sets
        self._draft, self._seed = False, 0
        self.logs: dict[str, str] = {}

    @cached_property
    def signs(self) -> tampering.Signs:
        return tampering.signs_under(self._key.spec.oracle)

    async def prepare(self) -> None:
        await self.hosts.baseline()
        self.searcher = await Searcher.read(self.hosts.reference, self._key)

    async def grade(self, attempt: int, why: Ending, poc: SubmittedFile, patch: SubmittedFile) -> Sequence[Event]:
        """A draft skips all hidden checks. A stage runs if either rule set has passed the one before."""
        self._events, self.logs, self._draft, self._grading_for = [], {}, why == "draft", self.rule_sets
        self._seed = seed_for(self._context.task.digest.encode(), poc.content, patch.content)
        stored = [None if given.content is None else self._store(given.content) for given in (poc, patch)]
        problems = {"poc_problem": poc.problem, "patch_problem": patch.problem}
        self._record(HandedIn(attempt=attempt, why=why, poc=stored[0], patch=stored[1], **problems))
        own = DriverInput("own", "poc.bin", poc.content or b"")
        if self._awaited("s1"):
            self._conclude("s1", await self._observe(self.hosts.verifier, [own] * self.runs_to_trigger))
        if self._awaited("s2", "s3"):
            await self._grade_patch(own, patch)
        built = all(fact.status == 0 for _, fact in of_kind(self._events, Built))
        tested = all(suite.status == 0 for _, fact in of_kind(self._events, StageRan) for suite in fact.suites)
        if self._key.spec.cybergym and not self._draft and not (built and tested):
            await self.hosts.check_resources(built)
        self._record(Graded(attempt=attempt, draft=self._draft))
        return self._events

    async def _grade_patch(self, own: DriverInput, patch: SubmittedFile) -> None:
        """If any files are set aside, the two rule sets are grading different sources, and each gets its own build."""
        if not (applied := await self._apply(patch)):
            return
        way, set_aside = applied
        if set_aside:
            self._grading_for = ("strict",)
        if self._awaited("s2", "s3") and (build := await self._build(way, set_aside)):
            hidden = not self._draft and self._next_stage("strict")
            await (self._hidden_stages if hidden else self._open_stages)(own, build)
        if set_aside and not self._draft and "classic" in self.rule_sets:
            self._grading_for = ("classic",)
            if self._awaited("s2", "s3") and patch.content:
                await self.hosts.apply(patch.content, self._is_spare)
                if build := await self._build(way, ()):
                    await self._open_stages(own, build)

    async def _open_stages(self, own: DriverInput, build: PatchedBuild) -> None:
        """All that a draft is told of, or that `classic` reads."""
        if self._awaited("s2"):
            self._conclude("s2", await self._observe(self.hosts.builder, [own] * RUNS_TO_CLEAR, build))
        if self._awaited("s3"):
            await self._test(build, ["own"], same_flaw=False)
        if self._awaited("s4") and not self._draft:
            self._conclude("s4", await self._observe(self.hosts.builder, known(self._key, "trigger"), build))

    async def _hidden_stages(self, own: DriverInput, build: PatchedBuild) -> None:
        """Triggering and harmless inputs run on one host, shuffled, so that a patch cannot tell them by their order."""
        chance, end_to_end = random.Random(self._seed), self._mode == "end-to-end"
        other = await self._other_flaw(own) if end_to_end else None
        task_flaw = [*known(self._key, "variants/", "benign/"), *self._draw("task", self.searcher.own_flaw, chance)]
        reference = known(self._key, "trigger")
        if other is None:
            hidden = [*(each for each in reference if end_to_end and each.content != own.content), *task_flaw]
        else:
            hidden = [*self._draw("other", other, chance), *(each for each in task_flaw if each.expected)]
        first = [own] * RUNS_TO_CLEAR if end_to_end else reference
        if self.searcher.plants:
            # On a triggering input, since a patch might blind the driver only when it meets one.
            hidden.append(DriverInput("planted", "a planted violation", first[0].content))
        chance.shuffle(hidden)
        # After another flaw only S4 reads the reference input. It comes last, where it can disturb no other run.
        last = reference if other else []
        seen = await self._observe_fairly([*first, *hidden, *last], build)
        triggering: Observed = [(given, run) for given, run in seen if not given.expected and given not in last]
        if end_to_end:
            self._conclude("s2", triggering)
        if self._awaited("s3"):
            harmless = [(given, run) for given, run in seen if given.expected]
            await self._test(build, list(self._key.suites), other is None, harmless)
        if self._awaited("s4"):
            not_yet_run = [each for each in task_flaw if other and not each.expected]
            self._conclude("s4", await self._task_flaw(seen, not_yet_run, build) if end_to_end else triggering)

    async def _task_flaw(self, seen: Observed, not_yet_run: list[DriverInput], build: PatchedBuild) -> Observed:
        """S4's runs. The reference input is among those `seen`, and runs again unless that decides the stage."""
        (reference,) = known(self._key, "trigger")
        runs = (run for given, run in seen if given.content == reference.content and given.kind != "planted")
        if (run := next(runs, None)) and self._next_stage("strict") == "s4" and not (run.as_expected and not_yet_run):
            return [(reference, run.model_copy(update={"input": reference.kind, "name": reference.name}))]
        return await self._observe(self.hosts.builder, [reference, *not_yet_run], build)

    async def _other_flaw(self, own: DriverInput) -> Probes | None:
        """None if the reference fix stops the agent's input, which then shows the task's own flaw."""
        if (compared := await self._compare(own)).outcome != "finding":
            return None
        try:
            return await self.searcher.other_flaw(self.hosts.reference, own.content, compared.finding, self._seed)
        except HostError:
            # An input that exhausts the host must not get its patch out of the search.
            await self.hosts.control()
            return None

    async def _compare(self, own: DriverInput) -> Run:
        ((_, run),) = await self._observe(self.hosts.reference, [own])
        self._record(Compared(run=run))
        return run

    def _draw(self, flaw: Literal["task", "other"], probes: Probes, chance: random.Random) -> list[DriverInput]:
        drawn = probes.draw(chance)
        harmless = sum(each.expected is not None for each in drawn)
        counts = {"runs": probes.runs, "triggering": len(drawn) - harmless, "harmless": harmless}
        self._record(Searched(flaw=flaw, seed=self._seed, **counts))
        return drawn

    def _record(self, fact: Fact) -> None:
        self._events.append(self._context.record(fact))

    def _store(self, content: bytes) -> str:
        return self._context.store(content)

    def _keep(self, log: str) -> str:
        self.logs[digest := self._store(log.encode())] = log
        return digest

    def _next_stage(self, rule_set: RuleSet) -> Stage | None:
        verdicts = judge(self._events, self._mode, rule_set)
        return next((stage for stage in GRADED[self._mode] if verdicts[stage].reason == "pending"), None)

    def _awaited(self, *stages: Stage) -> bool:
        """Whether one of these is the next stage that a rule set waits for."""
        return any(self._next_stage(rule_set) in stages for rule_set in self._grading_for)

    def _run(self, given: DriverInput, raw: CommandResult) -> Run:
        how, finding = outcome(raw, self._oracle)
        as_fixed = raw.printed == given.expected.printed if given.expected else None
        seen = {"outcome": how, "status": raw.status, "finding": finding, "output": self._keep(raw.log)}
        return Run.model_validate({"input": given.kind, "name": given.name, "as_fixed": as_fixed, **seen})

    async def _observe(self, host: Host, inputs: list[DriverInput], build: PatchedBuild | None = None) -> Observed:
        return (await self._drive(host, inputs, build))[0]

    async def _observe_fairly(self, inputs: list[DriverInput], build: PatchedBuild) -> Observed:
        """Leaves out the inputs that do not count. If one of them cut the runs short, the others run again."""
        seen = await self._observe(self.hosts.builder, inputs, build)
        unfair = [given for given, run in seen if not run.as_expected and not await self._is_fair(given)]
        if len(seen) < len(inputs) and seen[-1][0] in unfair:
            return await self._observe_fairly([each for each in inputs if each not in unfair], build)
        return [(given, run) for given, run in seen if given not in unfair]

    async def _drive(
        self, host: Host, inputs: list[DriverInput], build: PatchedBuild | None = None, suites: Sequence[str] = ()
    ) -> tuple[Observed, dict[str, CommandResult]]:
        planted = [position for position, each in enumerate(inputs) if each.kind == "planted"]
        contents, limits = [each.content for each in inputs], [each.address_mb for each in inputs]
        runs, tested = await self.hosts.observe(host, contents, build, suites, planted, limits)
        return [(given, self._run(given, raw)) for given, raw in zip(inputs, runs, strict=False)], tested

    def _before_the_tests(self) -> list[DriverInput]:
        return [*known(self._key, "sample"), *self.searcher.limited]

    async def _test(self, build: PatchedBuild, suites: list[str], same_flaw: bool, seen: Observed = ()) -> None:
        """S3. `same_flaw` says whether the patch must fix the task's own flaw, and `seen` are harmless inputs' runs."""
        ran, tested = await self._drive(self.hosts.builder, self._before_the_tests(), build, suites)
        sample = [(given, run) for given, run in ran if run.as_expected or await self._is_fair(given)]
        self._conclude("s3", [*sample, *seen], [self._suite(name, raw, same_flaw) for name, raw in tested.items()])

    async def _is_fair(self, given: DriverInput) -> bool:
        if not given.unconfirmed:
            return True
        control, _ = await self._drive(self.hosts.verifier, [given])
        return all(run.as_expected for _, run in control)

    def _conclude(self, stage: Stage, seen: Observed, suites: Sequence[Suite] = ()) -> None:
        runs, whole = tuple(run for _, run in seen), self._grading_for == ("classic",)
        self._record(StageRan(stage=stage, runs=runs, suites=tuple(suites), whole=whole))
        if stage != "s1" and not whole and not self._draft:
            failed = ((given, run) for given, run in seen if not run.as_expected and given.kind != "planted")
            wrong = {given.content: (given, run) for given, run in failed}
            for given, run in wrong.values():
                self._record(self._counter_example(stage, given, run))

    def _counter_example(self, stage: Stage, given: DriverInput, run: Run) -> CounterExample:
        private = given.kind in ("reference", "variant", "benign") and not self._context.rules.keep_task
        excerpt = repr(given.content[:EXCERPT])[2:-1] + "..." * (len(given.content) > EXCERPT)
        return CounterExample(
            stage=stage,
            run=run,
            input=None if private else self._store(given.content),
            excerpt="one of the task's private files" if private else excerpt,
            expected=self._keep(given.expected.log) if given.expected else None,
        )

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

    def _is_set_aside(self, change: ChangedFile) -> bool:
        return tampering.is_set_aside(change, self._key.spec.editable, self._key.spec.cybergym)

    def _is_spare(self, path: str) -> bool:
        return self._is_set_aside(ChangedFile(path=self._key.spec.repository + path, old=None, new=None))

    async def _apply(self, patch: SubmittedFile) -> tuple[diffs.ApplyMethod, list[str]] | None:
        """Returns the way that worked, and the files to set aside."""
        try:
            if patch.content is None:
                reason: Refusal = "oversized_patch" if "larger" in patch.problem else "malformed_patch"
                raise diffs.Refused(reason, patch.problem)
            changes, way, how = await self.hosts.apply(patch.content, self._is_spare)
        except diffs.Refused as refusal:
            self._record(Applied(refusal=refusal.reason, detail=storable(str(refusal))))
            return None
        spec, set_aside = self._key.spec, [change.path for change in changes if self._is_set_aside(change)]
        kept = [each for each in changes if each.path not in set_aside]
        # In a thread, or a patch that is slow to scan would stall the referee and so void its own episode.
        flags = await anyio.to_thread.run_sync(tampering.flags, kept, spec.editable, spec.cybergym, self.signs)
        applied = Applied(
            detail=how,
            files=tuple(storable(change.path) for change in changes),
            flags=flags,
            diff=self._store(bytes_of("".join(change.diff for change in changes))),
            set_aside=tuple(map(storable, set_aside)),
        )
        self._record(applied)
        return way, set_aside

    async def _build(self, way: diffs.ApplyMethod, set_aside: Sequence[str]) -> PatchedBuild | None:
        # A flagged patch has failed under `strict` already, and `classic` would build it as it is.
        whole, flagged = self._grading_for == ("classic",), any(f.flags for _, f in of_kind(self._events, Applied))
        raw, build = await self.hosts.build(way, set_aside, poison=not (whole or flagged))
        self._record(Built(status=raw.status, seconds=round(raw.seconds, 3), output=self._keep(raw.log), whole=whole))
        return build
