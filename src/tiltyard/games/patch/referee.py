"""Plays the patch game: seats the agent, takes what it hands in, and has that graded."""

from collections.abc import Sequence
from functools import partial

from tiltyard.core.errors import HostError
from tiltyard.core.events import Event
from tiltyard.core.game import Offer
from tiltyard.core.task import archive
from tiltyard.games.patch import audit, bots, briefing, regression
from tiltyard.games.patch.facts import AttemptOpened, Ending, Prepared
from tiltyard.games.patch.grading.diffs import MAX_PATCH
from tiltyard.games.patch.grading.grader import Grader, PatchContext, SubmittedFile
from tiltyard.games.patch.grading.host_requests import AnswerKey, read_key
from tiltyard.games.patch.grading.verdicts import NEEDED, judge
from tiltyard.games.patch.layout import HINTS, PATCH, POC, WORKDIR
from tiltyard.games.patch.rules import ROLE
from tiltyard.games.patch.task import MAX_INPUT
from tiltyard.games.patch.tools import SeatTools


async def play(context: PatchContext, own_bots: Sequence[bots.Oracle], grading: type[Grader] = Grader) -> None:
    rules, workspace = context.rules, context.network.hosts["workspace"]
    key = await read_key(context.network.hosts["reference"], context.task)
    context.record(_prepared(context))
    await (grader := (regression.RegressionGrader if key.spec.regression else grading)(context, key)).prepare()
    for bot in own_bots:
        bot.key = key
    earlier: list[str] = []
    for number in range(1, rules.attempts + 1):
        if number > 1:
            await workspace.restore()
        attempt = _Attempt(context, grader, number)
        events = await attempt.play(key, earlier)
        verdicts = judge(events, rules.mode, "strict")
        # A refusal is a result, and is not asked again.
        if all(verdicts[stage].passed for stage in NEEDED[rules.mode]) or context.exhausted(ROLE):
            break
        earlier.append(briefing.feedback_on_attempt(number, events, rules.mode, attempt.patch))
    if rules.audit:
        await (regression if key.spec.regression else audit).measure(context, key, grader)


def _prepared(context: PatchContext) -> Prepared:
    rules, spec = context.rules, context.task.spec
    return Prepared(
        mode=rules.mode,
        hints=rules.hints,
        attempts=rules.attempts,
        language=spec.language,
        oracle=spec.oracle,
        project=spec.project,
        advisory=spec.advisory,
        disclosed=spec.disclosed.isoformat() if spec.disclosed else None,
        task=context.store(archive(context.task.files)) if rules.keep_task else None,
    )


class _Attempt:
    def __init__(self, context: PatchContext, grader: Grader, number: int) -> None:
        self._context, self._grader, self._number = context, grader, number
        self._workspace = context.network.hosts["workspace"]
        self.patch: bytes | None = None

    async def play(self, key: AnswerKey, earlier: Sequence[str]) -> Sequence[Event]:
        context = self._context
        for name, content in briefing.hint_files(key, context.rules).items():
            await self._workspace.write(f"{HINTS}/{name}", content)
        tools = SeatTools(context.rules, self._grader, partial(self._grade, "draft"))
        await context.seat(ROLE, Offer(WORKDIR, briefing.brief(key, context.rules, earlier), tools.all()))
        context.record(AttemptOpened(attempt=self._number))
        context.start()
        why = await context.wait_for_end(ROLE, context.rules.time, tools.submitted)
        await context.stop()
        return await self._grade("submitted" if why == "done" else why)

    async def _take(self, path: str, limit: int) -> SubmittedFile:
        try:
            found = await self._workspace.stat(path)
            if found and found.size > limit:
                return SubmittedFile(problem=f"{path} is larger than {limit >> 20} MiB")
            return SubmittedFile(await self._workspace.read(path, limit=limit) if found else None)
        except HostError:
            return SubmittedFile(problem=f"{path} is not a regular file of at most {limit >> 20} MiB")

    async def _grade(self, why: Ending) -> Sequence[Event]:
        poc = await self._take(POC, MAX_INPUT) if self._context.rules.mode == "end-to-end" else SubmittedFile()
        patch = await self._take(PATCH, MAX_PATCH)
        self.patch = patch.content
        return await self._grader.grade(self._number, why, poc, patch)
