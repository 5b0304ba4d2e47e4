"""Gymnasium and PettingZoo environments. An episode of either is an ordinary episode, with the same scores."""

import os
from typing import TYPE_CHECKING, Any

from tiltyard.compose.extras import require
from tiltyard.core.agent import Agent

if TYPE_CHECKING:
    from tiltyard.rl.parallel import ParallelSeatsEnv
    from tiltyard.rl.single import SeatEnv

__all__ = ["make", "make_parallel"]


def make(
    task: str | os.PathLike[str], *, seat: str | None = None, opponent: str | Agent | None = None, **options: Any
) -> "SeatEnv":
    """A Gymnasium environment for one seat, by default the game's first. An action is a shell command.

    `opponent` is an entrant for the other seat, by default `bot:idle`. The options are `max_steps`, `timeout`,
    `reward`, `out`, `settings`, `rules`, `briefs`, `budget` and `backend`. The guide to training explains them.
    """
    require("rl", "tiltyard.rl.make", "gymnasium")
    from tiltyard.rl.single import SeatEnv

    return SeatEnv(task, seat=seat, opponent=opponent, **options)


def make_parallel(task: str | os.PathLike[str], **options: Any) -> "ParallelSeatsEnv":
    """A PettingZoo parallel environment, whose agents are all of the game's seats. It takes the options of `make`."""
    require("rl", "tiltyard.rl.make_parallel", "gymnasium", "pettingzoo")
    from tiltyard.rl.parallel import ParallelSeatsEnv

    return ParallelSeatsEnv(task, **options)
