"""The duel as a plug-in."""

from collections.abc import Callable

from tiltyard.core.agent import Agent
from tiltyard.core.game import Game
from tiltyard.core.task import Task
from tiltyard.games.duel import bots, graded_bots, layout, referee, score, task_check
from tiltyard.games.duel.facts import FACTS, describe
from tiltyard.games.duel.rules import ROLES, DuelRules
from tiltyard.games.duel.task import DuelSpec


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

    def bots(self, task: Task[DuelSpec]) -> dict[str, Callable[[], Agent]]:
        return bots.bots(task) | graded_bots.bots(task)


GAME = Duel()
