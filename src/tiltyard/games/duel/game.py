"""The duel as a plug-in."""

from pathlib import Path

from tiltyard.core.game import Game
from tiltyard.core.task_maker import DraftingMaterial, TaskMaker
from tiltyard.games.duel import bots, layout, referee, score, task_check
from tiltyard.games.duel.facts import FACTS, describe
from tiltyard.games.duel.rules import ROLES, DuelRules
from tiltyard.games.duel.task import DuelSpec

_HERE = Path(__file__).parent


class Duel(Game[DuelSpec, DuelRules]):
    name = "duel"
    rules_version = 1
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
    bots = staticmethod(bots.bots)
    task_maker = TaskMaker(
        template=_HERE / "template",
        drafting=DraftingMaterial(_HERE / "drafting.md", "writing-a-task.md", files=(_HERE / "programs/checkkit.py",)),
    )


GAME = Duel()
