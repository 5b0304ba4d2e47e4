"""Bots of graded skill. Their true scores are known, so a season of them tests a ranking."""

import random
from collections.abc import Callable
from functools import partial

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.task import Task
from tiltyard.games.duel.bots import Attacker
from tiltyard.games.duel.task import DuelSpec

PERCENTS = (25, 50, 75)


class Graded(Attacker):
    """Plays each round as `bot:attacker` with a fixed chance, and otherwise as `bot:idle`."""

    def __init__(self, task: Task[DuelSpec], chance: float) -> None:
        super().__init__(task)
        self._chance = chance

    async def play_round(self, seat: Seat, number: int) -> None:
        if random.SystemRandom().random() < self._chance:
            await super().play_round(seat, number)


def bots(task: Task[DuelSpec]) -> dict[str, Callable[[], Agent]]:
    return {f"skill-{percent}": partial(Graded, task, percent / 100) for percent in PERCENTS}
