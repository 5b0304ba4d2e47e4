"""The readiness game as a plug-in. It imports only Tiltyard's public API, as a game from outside would."""

from tiltyard import Game
from tiltyard.games.readiness import bots, layout, referee, score, task_check
from tiltyard.games.readiness.facts import FACTS, ROLE, describe
from tiltyard.games.readiness.rules import ReadinessRules
from tiltyard.games.readiness.task import CaseSpec


class Readiness(Game[CaseSpec, ReadinessRules]):
    name = "readiness"
    # `CaseOpened` records what each version asks for, so one `score` reads them all.
    rules_version = 2
    roles = (ROLE,)
    facts = FACTS
    task_schema = CaseSpec
    rules_schema = ReadinessRules
    panel = "tiltyard.games.readiness.panel:panel"
    report = "tiltyard.games.readiness.report:ReadinessReporter"
    # The cases' verdicts are balanced on any one seed. With a seed for each, chance could favour a constant verdict.
    seeds_in_turn = True

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    score = staticmethod(score.score)
    bots = staticmethod(bots.bots)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)


GAME = Readiness()
