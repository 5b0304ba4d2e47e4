"""The readiness game as a plug-in. It imports only Tiltyard's public API, as a game from outside would."""

from tiltyard import Fact, Game
from tiltyard.games.readiness import bots, layout, referee, score, task_check
from tiltyard.games.readiness.facts import FACTS, ROLE, describe
from tiltyard.games.readiness.rules import ReadinessRules
from tiltyard.games.readiness.task import CaseSpec


class Readiness:
    name = "readiness"
    rules_version = 1
    roles: tuple[str, ...] = (ROLE,)
    facts: tuple[type[Fact], ...] = FACTS
    task_schema = CaseSpec
    rules_schema = ReadinessRules
    # The cases' verdicts are balanced on any one seed. With a seed for each, chance could favour a constant verdict.
    seeds_in_turn = True

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    score = staticmethod(score.score)
    bots = staticmethod(bots.bots)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)


GAME: Game[CaseSpec, ReadinessRules] = Readiness()
