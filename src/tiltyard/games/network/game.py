"""The network game as a plug-in."""

from collections.abc import Sequence

from tiltyard.core.agent import Agent
from tiltyard.core.game import Context, Game
from tiltyard.core.task_maker import TaskMaker
from tiltyard.games.network import bots, layout, referee, score, task_check, version_1
from tiltyard.games.network.defence.oracle import OracleDefender
from tiltyard.games.network.facts import FACTS, ROLES, describe
from tiltyard.games.network.ranges.generator import generate
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.task import RangeSpec
from tiltyard.games.network.telemetry import stream


class NetworkGame(Game[RangeSpec, NetworkRules]):
    name = "network"
    rules_version = 2
    roles = ROLES
    facts = FACTS
    task_schema = RangeSpec
    rules_schema = NetworkRules
    panel = "tiltyard.games.network.panel:panel"
    rule_trial = "tiltyard.games.network.detection.trial:SigmaTrial"
    report = "tiltyard.games.network.report:NetworkReporter"

    plan = staticmethod(layout.plan)
    score = staticmethod(score.score)
    harnesses = bots.HARNESSES
    task_maker = TaskMaker(generate=generate, quick_check=task_check.prove_playable)
    bots = staticmethod(bots.bots)
    describe = staticmethod(describe)
    check = staticmethod(task_check.prove)
    telemetry = staticmethod(stream.telemetry)

    def __init__(self, agents: Sequence[Agent] = ()) -> None:
        # The exact type, so that another agent cannot get the true labels by subclassing the bot.
        self._oracles = [agent for agent in agents if type(agent) is OracleDefender]
        self.for_agents = type(self)

    async def play(self, context: Context[RangeSpec, NetworkRules]) -> None:
        await referee.play(context, self._oracles)


class NetworkGame1(NetworkGame):
    rules_version = 1
    score = staticmethod(version_1.score)


GAME = NetworkGame()
GAME.earlier = {1: NetworkGame1()}
