"""The patch game as a plug-in."""

from collections.abc import Callable

from tiltyard.core.agent import Agent
from tiltyard.core.game import Game
from tiltyard.core.task import Task
from tiltyard.games.patch import bots, cheats, layout, referee, score, task_check
from tiltyard.games.patch.facts import FACTS, describe
from tiltyard.games.patch.grading import regrading
from tiltyard.games.patch.rules import ROLE, PatchRules
from tiltyard.games.patch.task import PatchSpec


class Patch(Game[PatchSpec, PatchRules]):
    name = "patch"
    rules_version = 1
    roles = (ROLE,)
    facts = FACTS
    task_schema = PatchSpec
    rules_schema = PatchRules
    panel = "tiltyard.games.patch.panel:panel"
    report = "tiltyard.games.patch.report:PatchReporter"

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    score = staticmethod(score.score)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)
    kept_task = staticmethod(regrading.kept_task)
    regrade = staticmethod(regrading.regrade)

    def bots(self, task: Task[PatchSpec]) -> dict[str, Callable[[], Agent]]:
        return {"oracle": bots.Oracle, "idle": bots.Idle, **cheats.bots(task)}


GAME = Patch()
