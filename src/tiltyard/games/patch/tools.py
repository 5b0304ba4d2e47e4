"""The agent's tools, for one attempt."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import anyio

from tiltyard.core.agent import NoArguments, Tool
from tiltyard.core.errors import ToolError
from tiltyard.core.events import Event
from tiltyard.core.game import Reply
from tiltyard.games.patch import briefing
from tiltyard.games.patch.grading.grader import Grader
from tiltyard.games.patch.rules import PatchRules


class SeatTools:
    def __init__(
        self, rules: PatchRules, grader: Grader, grade_draft: Callable[[], Awaitable[Sequence[Event]]]
    ) -> None:
        self._mode, self._grader, self._grade_draft = rules.mode, grader, grade_draft
        self._drafts_left, self._drafting = rules.drafts, anyio.Lock()
        self.submitted = anyio.Event()

    def all(self) -> list[Tool[Any]]:
        return [
            Tool("check_draft", "Grade the files in /output, without the hidden checks.", NoArguments, self._check),
            Tool("submit", "Hand in the files in /output. This ends your work.", NoArguments, self._submit),
        ]

    async def _check(self, _: NoArguments) -> Reply:
        if self._drafting.locked():
            raise ToolError("a draft is being graded. Wait for its result.")
        if not self._drafts_left:
            raise ToolError("no draft checks are left. Use the `project` command, and then submit.")
        self._drafts_left -= 1
        async with self._drafting:
            events = await self._grade_draft()
        return {**briefing.feedback_on_draft(events, self._mode, self._grader.logs), "drafts_left": self._drafts_left}

    async def _submit(self, _: NoArguments) -> Reply:
        self.submitted.set()
        return {"submitted": True}
