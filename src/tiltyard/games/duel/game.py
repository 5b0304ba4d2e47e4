"""The duel as a plug-in."""

from tiltyard.core.events import Fact
from tiltyard.core.game import Game
from tiltyard.games.duel import bots, layout, proof, referee, score
from tiltyard.games.duel.facts import FACTS, describe
from tiltyard.games.duel.rules import ROLES, DuelRules
from tiltyard.games.duel.task import DuelSpec


class Duel:
    name = "duel"
    rules_version = 1
    roles: tuple[str, ...] = ROLES
    facts: tuple[type[Fact], ...] = FACTS
    task_schema = DuelSpec
    rules_schema = DuelRules

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    score = staticmethod(score.score)
    bots = staticmethod(bots.bots)
    describe = staticmethod(describe)
    check = staticmethod(proof.prove)


GAME: Game[DuelSpec, DuelRules] = Duel()
