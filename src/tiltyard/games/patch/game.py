"""The patch game as a plug-in."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from tiltyard.core.agent import Agent
from tiltyard.core.game import Context, Game, Idle
from tiltyard.core.task import Task
from tiltyard.core.task_maker import DraftingMaterial, RecipeSteps, TaskMaker
from tiltyard.games.patch import bots, cheats, first_rules, imported_data, layout, recipes, referee, score, task_check
from tiltyard.games.patch.facts import FACTS, describe
from tiltyard.games.patch.from_fix import drafting
from tiltyard.games.patch.grading import regrading
from tiltyard.games.patch.rules import ROLE, PatchRules
from tiltyard.games.patch.task import PatchSpec


class Patch(Game[PatchSpec, PatchRules]):
    name = "patch"
    rules_version = 2
    roles = (ROLE,)
    facts = FACTS
    task_schema = PatchSpec
    rules_schema = PatchRules
    panel = "tiltyard.games.patch.panel:panel"
    report = "tiltyard.games.patch.report:PatchReporter"

    plan = staticmethod(layout.plan)
    score = staticmethod(score.score)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)
    kept_task = staticmethod(regrading.kept_task)
    regrade = staticmethod(regrading.regrade)
    hand_in = staticmethod(bots.hand_in)
    task_maker = TaskMaker(
        on_opening=imported_data.completed,
        enter_source=f"cd {layout.WORKDIR}",
        quick_check=task_check.prove_solvable,
        recipes=RecipeSteps(recipes.complete, recipes.rewrite, drafting.find),
        drafting=DraftingMaterial(Path(__file__).with_name("drafting.md"), "writing-a-patch-task.md", example="parcel"),
    )

    def __init__(self, agents: Sequence[Agent] = ()) -> None:
        # The exact types, so that another agent cannot get the answer key by subclassing a bot.
        self._own_bots = [cast(bots.Oracle, agent) for agent in agents if type(agent) in (bots.Oracle, cheats.Cheat)]
        self.for_agents = type(self)

    async def play(self, context: Context[PatchSpec, PatchRules]) -> None:
        await referee.play(context, self._own_bots)

    def bots(self, task: Task[PatchSpec]) -> dict[str, Callable[[], Agent]]:
        return {"oracle": bots.Oracle, "idle": Idle, **cheats.bots(task)}


class FirstPatch(Patch):
    """Version 1 of the rules, which had no search and failed a patch that changed a test. `verify` plays it."""

    rules_version = 1
    plan = staticmethod(partial(layout.plan, search=False))
    shipped_task = staticmethod(first_rules.shipped_task)

    async def play(self, context: Context[PatchSpec, PatchRules]) -> None:
        await referee.play(context, self._own_bots, first_rules.FirstGrader)


GAME = Patch()
GAME.earlier = {1: FirstPatch()}
