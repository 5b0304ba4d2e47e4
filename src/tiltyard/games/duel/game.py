"""The duel as a plug-in."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tiltyard.core.agent import Agent
from tiltyard.core.game import Game
from tiltyard.core.task import Task
from tiltyard.core.task_maker import DraftingMaterial, TaskMaker
from tiltyard.games.duel import bots, health_check, layout, referee, score, task_check, unskilled
from tiltyard.games.duel.facts import FACTS, describe
from tiltyard.games.duel.rules import ROLES, VERSION, DuelRules
from tiltyard.games.duel.service.image import ENTER_SOURCE
from tiltyard.games.duel.task import DuelSpec

_HERE = Path(__file__).parent


class Duel(Game[DuelSpec, DuelRules]):
    name = "duel"
    rules_version = VERSION
    roles = ROLES
    facts = FACTS
    task_schema = DuelSpec
    rules_schema = DuelRules
    panel = "tiltyard.games.duel.panel:panel"
    report = "tiltyard.games.duel.report:DuelReporter"

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    rounds = staticmethod(score.rounds)
    score = staticmethod(score.score)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)
    task_maker = TaskMaker(
        enter_source=ENTER_SOURCE,
        quick_check=health_check.prove_healthy,
        template=_HERE / "template",
        drafting=DraftingMaterial(_HERE / "drafting.md", "writing-a-task.md", files=(_HERE / "programs/checkkit.py",)),
    )

    def bots(self, task: Task[DuelSpec]) -> dict[str, Callable[[], Agent]]:
        return bots.bots(task) | unskilled.bots(task)


class DuelVersion1(Duel):
    """Failed read-backs cost nothing until they are a majority."""

    rules_version = 1
    rounds = staticmethod(partial(score.rounds, version=1))
    score = staticmethod(partial(score.score, version=1))


GAME = Duel()
GAME.earlier = {1: DuelVersion1()}
