"""The short episode of `doctor --entrant`, in which a real model is asked to run one command."""

import json
from pathlib import Path

import anyio

from tiltyard.core.deployer import Deployer, Progress
from tiltyard.core.events import AgentEnded, Ended
from tiltyard.core.models import ModelReplied, transcript
from tiltyard.core.values import Frozen
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import run_episode
from tiltyard.engine.player import Player
from tiltyard.gateway.bodies import Json
from tiltyard.store.reader import read_blob, read_bundle
from tiltyard.workflows.doctor.game import HOST, ROLE, TASK, Drill, DrillContext, Observer

TURNS, TOKENS, SECONDS = 6, 1_000_000, 600
# After this many failed calls, or replies that leave the tools unused, more would show nothing new.
ENOUGH = 3
MARK = "/root/checked"
COMMAND = f"touch {MARK}"
BRIEF = f"This is a test of your tools. Run this shell command, and then say Done:\n\n{COMMAND}\n"


class Trial(Observer):
    """`ran` says that the command's file was seen in the host. `requests` are the answered ones, as they were sent."""

    def __init__(self, player: Player, progress: Progress) -> None:
        super().__init__(progress)
        self.player = player
        self.ran = self.timed_out = False
        self.requests: list[Json] = []
        self.ending = Ended(status="interrupted")

    @property
    def answered(self) -> list[ModelReplied]:
        return [reply for reply in self.facts(ModelReplied) if reply.outcome == "ok"]

    @property
    def failed(self) -> list[ModelReplied]:
        return [reply for reply in self.facts(ModelReplied) if reply.outcome not in ("ok", "cut_off")]

    async def play(self, deployer: Deployer, folder: Path, budget: float | None) -> None:
        game = Drill(self._conduct, BRIEF)
        episode = Episode(game, TASK, Frozen(), (self.player,), budget_usd=budget, turns=TURNS, tokens=TOKENS)
        bundle = await run_episode(episode, deployer, folder, self)
        self.ending = read_bundle(bundle, ()).ending
        sent = (transcript(reply, lambda digest: read_blob(bundle, digest)).request for reply in self.answered)
        self.requests = [json.loads(request) for request in sent]

    async def _conduct(self, context: DrillContext) -> None:
        with anyio.move_on_after(SECONDS) as limit:
            while True:
                # Read before the file is looked for, so that an agent's last command is not missed.
                stopped = self.facts(AgentEnded) or context.exhausted(ROLE)
                self.ran = self.ran or bool(await context.network.hosts[HOST].stat(MARK))
                if stopped or self._seen_enough():
                    break
                await anyio.sleep(0.1)
        self.timed_out = limit.cancelled_caught

    def _seen_enough(self) -> bool:
        """The model must also be given the command's result, since a server can fail on that alone."""
        answered = self.answered
        finished = self.ran and len(answered) > 1 and not answered[-1].called_tool
        return finished or max(len(self.failed), sum(reply.called_tool is False for reply in answered)) >= ENOUGH
