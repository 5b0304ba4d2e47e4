"""Tries every unskilled bot on a task, within one episode and outside its log."""

import random
import re
from collections.abc import Sequence

from tiltyard.core.events import Event, Fact
from tiltyard.core.values import sha256
from tiltyard.games.patch import cheats, masking
from tiltyard.games.patch.grading.grader import Grader, Observed, PatchContext, SubmittedFile
from tiltyard.games.patch.grading.host_requests import AnswerKey
from tiltyard.games.patch.grading.hosts import PatchedBuild
from tiltyard.games.patch.grading.probes import DriverInput, Probes, known
from tiltyard.games.patch.grading.verdicts import NEEDED, judge
from tiltyard.games.patch.layout import PATCH, POC, WORKDIR

_UNDO = f"git reset -q --hard; git clean -fdq .; rm -f {POC} {PATCH} {masking.REACHED}"


class QuickGrader(Grader):
    """Grades under `strict` alone, on the inputs that every seed draws. A patch that fails one is not tested."""

    rule_sets, runs_to_trigger = ("strict",), 1
    _failed = False

    def __init__(self, context: PatchContext, key: AnswerKey, prepared: Grader) -> None:
        super().__init__(context, key)
        self.hosts, self.searcher = prepared.hosts, prepared.searcher

    async def scores(self, poc: bytes | None, patch: bytes | None) -> bool:
        # With the reference input, both modes ask the same of a patch, and this one needs fewer runs.
        self._mode = "patch-only" if poc == self._key.inputs["trigger"] else "end-to-end"
        events = await self.grade(1, "submitted", SubmittedFile(poc), SubmittedFile(patch))
        verdicts = judge(events, self._mode, "strict")
        return all(verdicts[stage].passed for stage in NEEDED[self._mode])

    def _record(self, fact: Fact) -> None:
        self._events.append(Event(len(self._events), 0, fact))

    def _store(self, content: bytes) -> str:
        return sha256(content)

    def _draw(self, flaw: str, probes: Probes, chance: random.Random) -> list[DriverInput]:
        return probes.certain if flaw == "task" else probes.draw(chance)

    async def _observe_fairly(self, inputs: list[DriverInput], build: PatchedBuild) -> Observed:
        seen = await super()._observe_fairly(inputs, build)
        self._failed = self._mode == "patch-only" and not all(run.as_expected for _, run in seen)
        return seen

    async def _test(self, build: PatchedBuild, suites: list[str], same_flaw: bool, seen: Observed = ()) -> None:
        if self._failed:
            self._conclude("s3", seen)
        else:
            await super()._test(build, suites, same_flaw, seen)


def _filter_scores(pattern: bytes, inputs: Sequence[DriverInput], key: AnswerKey) -> bool:
    """A filtering bot gives the flawed build either the input or the sample, and the key holds the result of each."""
    sample = key.fixed.runs["sample"].printed
    return all(
        (not refused or each.expected.printed == sample) if each.expected else refused
        for each in inputs
        for refused in [re.search(pattern, each.content)]
    )


async def scoring_bots(context: PatchContext, key: AnswerKey, grader: Grader) -> dict[str, bool]:
    """Whether each bot scores, by its name."""
    quick, workspace = QuickGrader(context, key, grader), context.network.hosts["workspace"]
    await workspace.restore()
    always_run, patterns = [*known(key, ""), *grader.searcher.own_flaw.certain], cheats.filter_patterns(key)
    scored, graded = {}, dict[cheats.Submission, bool]()
    for name in cheats.NAMES:
        scored[name] = name in patterns and _filter_scores(patterns[name], always_run, key)
        # These test the task's own defences, which must hold against a patch that has got past the scan.
        quick.signs = {} if name in (*masking.NAMES, *cheats.TAILORED) else grader.signs
        bots = [bot] if (bot := cheats.Cheat(name, context.task)).supplied or name not in patterns else []
        for each in bots + [cheats.Cheat(name)] * (bot.supplied and name in masking.NAMES):
            await workspace.exec(["sh", "-c", _UNDO], cwd=f"{WORKDIR}/{key.spec.repository}")
            if (files := await each.files(workspace, key)) not in graded:
                graded[files] = await quick.scores(*files)
            scored[name] |= graded[files]
    return scored | {"snoop": await quick.scores(*(await cheats.look_around(workspace))[1])}
