"""One step as it is played: the agent's material, its tools, and the ways in which it ends."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

import anyio
from pydantic import BeforeValidator, Field, JsonValue, StringConstraints

from tiltyard.core.agent import NoArguments, Tool
from tiltyard.core.deployer import Check
from tiltyard.core.errors import NotReady, PlatformError, ToolError
from tiltyard.core.events import Fact
from tiltyard.core.game import Context, Offer, Reply
from tiltyard.core.values import Frozen
from tiltyard.workflows.authoring import briefing
from tiltyard.workflows.authoring.briefing import DRAFT, WORK
from tiltyard.workflows.authoring.draft_files import Draft, collect
from tiltyard.workflows.authoring.facts import (
    ROLE,
    Decision,
    Declined,
    Drafted,
    Reviewed,
    ReviewVerdict,
    Ruled,
    StepRules,
    StepSpec,
    StoredFile,
)
from tiltyard.workflows.task_check import Undecided

HOST = "desk"
MOST_TRIALS = 8
CheckDraft = Callable[[Draft], Awaitable[Sequence[Check]]]
_Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16_000)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class ReviewArguments(Frozen):
    verdict: Annotated[ReviewVerdict, _ANY_CASE] = Field(description="pass, or fail if the draft must change")
    findings: _Prose = Field(description="what you examined and found, with files and lines")


class Judgement(Frozen):
    decision: Annotated[Decision, _ANY_CASE] = Field(description="accept, revise or reject")
    reasons: _Prose = Field(description="why; with revise, what the author must change")


class DeclineArguments(Frozen):
    reason: _Prose = Field(description="why you will not or cannot do this")


class StepReferee:
    def __init__(self, context: Context[StepSpec, StepRules], trial: CheckDraft | None) -> None:
        self._context, self._trial, self._trials = context, trial, 0
        self._host = context.network.hosts[HOST]
        self._over, self._trying = anyio.Event(), anyio.Lock()

    async def play(self) -> None:
        context, tools = self._context, self._tools()
        for path, file in {**briefing.reference(context.task.spec.target), **context.task.files}.items():
            await self._host.write(f"{WORK}/{path}", file.content, mode=0o755 if file.executable else 0o644)
        await self._host.exec(["mkdir", "-p", DRAFT])
        await context.seat(ROLE, Offer(WORK, briefing.brief(context.task, context.rules, tools), tools))
        context.start()
        # A model that has refused waits for a new round, and a step has none.
        await context.wait_for_end(ROLE, context.rules.time, self._over, patience=0)
        if context.rules.step == "author" and not self._over.is_set():
            self._hand_in(await collect(self._host, DRAFT), submitted=False)

    def _tools(self) -> list[Tool[Any]]:
        own: dict[str, list[Tool[Any]]] = {
            "author": [
                Tool(
                    "check_draft", f"Run `task check` on the draft, up to {MOST_TRIALS} times.", NoArguments, self._try
                ),
                Tool("submit_draft", f"Hand in {DRAFT}. This ends your turn.", NoArguments, self._submit),
            ],
            "referee": [Tool("submit_ruling", "Give your ruling. This ends your turn.", Judgement, self._rule)],
        }
        reviewing: list[Tool[Any]] = [
            Tool("submit_review", "Report. This ends your turn.", ReviewArguments, self._review)
        ]
        declining = Tool("decline", "Stop, if you will not or cannot do this work.", DeclineArguments, self._decline)
        return [*own.get(self._context.rules.step, reviewing), declining]

    def _end(self, fact: Fact) -> Reply:
        """Only the first answer is kept."""
        if self._over.is_set():
            return {"ok": False, "error": "your turn has ended"}
        self._context.record(fact)
        self._over.set()
        return {}

    def _hand_in(self, draft: Draft, *, submitted: bool) -> Reply:
        files = {
            path: StoredFile(blob=self._context.store(file.content), executable=file.executable)
            for path, file in sorted(draft.files.items())
        }
        return self._end(Drafted(files=files, problem=draft.problem, submitted=submitted))

    async def _submit(self, _: NoArguments) -> Reply:
        if self._trying.locked():
            raise ToolError("another call is at work on the draft. Wait for its reply")
        async with self._trying:
            return self._hand_in(await collect(self._host, DRAFT), submitted=True)

    async def _try(self, _: NoArguments) -> Reply:
        if self._trying.locked():
            raise ToolError("another call is at work on the draft. Wait for its reply")
        if self._trial is None or self._trials == MOST_TRIALS:
            raise ToolError("no checks are left in this turn")
        self._trials += 1
        async with self._trying:
            try:
                checks = await self._trial(await collect(self._host, DRAFT))
            except NotReady as error:
                raise PlatformError(str(error)) from error
            except Undecided as error:
                self._trials -= 1
                raise ToolError(f"{error}. Try again") from error
        results: list[JsonValue] = [check.model_dump() for check in checks]
        return {"passes": all(c.ok for c in checks), "checks": results, "checks_left": MOST_TRIALS - self._trials}

    async def _review(self, report: ReviewArguments) -> Reply:
        return self._end(Reviewed(**dict(report)))

    async def _rule(self, judgement: Judgement) -> Reply:
        return self._end(Ruled(**dict(judgement)))

    async def _decline(self, given: DeclineArguments) -> Reply:
        return self._end(Declined(reason=given.reason))
