"""Every seat of a game as a PettingZoo parallel environment."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from tiltyard.rl.spaces import ACTION_CHARACTERS, OBSERVATION_CHARACTERS, UnicodeText
from tiltyard.rl.stepping import SEEDS, Closing, Info, Stepper
from tiltyard.workflows.api.paths import PathLike

Begun = tuple[dict[str, str], dict[str, Info]]
AllStepped = tuple[dict[str, str], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]


class ParallelSeatsEnv(Closing, EzPickle, ParallelEnv):  # type: ignore[misc]
    """The seats' commands run together, and all seats end together. Each method has a twin that ends in _async."""

    def __init__(self, task: PathLike, **options: Any) -> None:
        EzPickle.__init__(self, task, **options)
        self._stepper = Stepper(task, options)
        self.possible_agents, self.agents = list(self._stepper.roles), list[str]()
        self.real_time, self.render_mode = self._stepper.real_time, None
        self.metadata = {"name": "tiltyard_v0", "render_modes": [], "real_time": self.real_time}
        self.action_spaces = {role: UnicodeText(ACTION_CHARACTERS) for role in self.possible_agents}
        self.observation_spaces = {role: UnicodeText(OBSERVATION_CHARACTERS) for role in self.possible_agents}
        self._seeds = np.random.default_rng()

    def action_space(self, agent: str) -> UnicodeText:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> UnicodeText:
        return self.observation_spaces[agent]

    async def _reset(self, seed: int | None) -> Begun:
        self.agents = []
        begun = await self._stepper.reset(int(self._seeds.integers(SEEDS)) if seed is None else int(seed))
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self.agents = list(begun)
        return {role: brief for role, (brief, _) in begun.items()}, {role: info for role, (_, info) in begun.items()}

    async def _step(self, actions: Mapping[str, str]) -> AllStepped:
        made = await self._stepper.step(actions)
        self.agents = [role for role, each in made.items() if not (each.terminated or each.truncated)]
        observations, rewards, terminations, truncations, infos = (
            dict(zip(made, column, strict=True)) for column in zip(*made.values(), strict=True)
        )
        return observations, rewards, terminations, truncations, infos

    def reset(self, seed: int | None = None, options: Info | None = None) -> Begun:
        """Starts an episode, and returns the briefs. An episode that is still in play is abandoned, ungraded."""
        return self._stepper.driver().call(partial(self._reset, seed))

    async def reset_async(self, seed: int | None = None, options: Info | None = None) -> Begun:
        return await self._stepper.driver().call_async(partial(self._reset, seed))

    def step(self, actions: Mapping[str, str]) -> AllStepped:
        """Runs each seat's shell command, and returns when all have ended. A seat that is left out does nothing."""
        return self._stepper.driver().call(partial(self._step, actions))

    async def step_async(self, actions: Mapping[str, str]) -> AllStepped:
        return await self._stepper.driver().call_async(partial(self._step, actions))
