"""The network game as a plug-in."""

from tiltyard.core.game import Game
from tiltyard.core.task_maker import TaskMaker
from tiltyard.games.network import bots, layout, referee, score, task_check
from tiltyard.games.network.facts import FACTS, ROLES, describe
from tiltyard.games.network.ranges.generator import generate
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.task import RangeSpec
from tiltyard.games.network.telemetry import stream


class NetworkGame(Game[RangeSpec, NetworkRules]):
    name = "network"
    rules_version = 1
    roles = ROLES
    facts = FACTS
    task_schema = RangeSpec
    rules_schema = NetworkRules
    panel = "tiltyard.games.network.panel:panel"
    rule_trial = "tiltyard.games.network.detection.trial:SigmaTrial"
    report = "tiltyard.games.network.report:NetworkReporter"

    plan = staticmethod(layout.plan)
    play = staticmethod(referee.play)
    score = staticmethod(score.score)
    harnesses = bots.HARNESSES
    task_maker = TaskMaker(generate=generate)
    bots = staticmethod(bots.bots)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)
    telemetry = staticmethod(stream.telemetry)


GAME = NetworkGame()
