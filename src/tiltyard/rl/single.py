"""One seat as a Gymnasium environment."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from tiltyard.core.agent import Agent
from tiltyard.rl.spaces import ACTION_CHARACTERS, OBSERVATION_CHARACTERS, UnicodeText
from tiltyard.rl.stepping import SEEDS, Closing, Info, Stepper
from tiltyard.workflows.api.paths import PathLike

Stepped = tuple[str, float, bool, bool, Info]


class SeatEnv(Closing, EzPickle, gymnasium.Env[str, str]):
    """`real_time` says whether the game goes on between steps. Each method has a twin for asyncio, ending in _async."""

    def __init__(
        self, task: PathLike, *, seat: str | None = None, opponent: str | Agent | None = None, **options: Any
    ) -> None:
        EzPickle.__init__(self, task, seat=seat, opponent=opponent, **options)
        self._stepper = Stepper(task, options, (seat, opponent))
        (self.role,), self.real_time = self._stepper.roles, self._stepper.real_time
        self.metadata = {"render_modes": [], "real_time": self.real_time}
        self.action_space, self.observation_space = UnicodeText(ACTION_CHARACTERS), UnicodeText(OBSERVATION_CHARACTERS)
        # Secrets come from a random key and never from the seed, so one seed does not give the same observations.
        given = {"task": task, "seat": seat, "opponent": opponent, **options}
        self.spec = EnvSpec("tiltyard/Seat-v0", f"{__name__}:SeatEnv", nondeterministic=True, kwargs=given)

    def _resetting(self, seed: int | None) -> Callable[[], Awaitable[dict[str, tuple[str, Info]]]]:
        super().reset(seed=seed)
        return partial(self._stepper.reset, int(self.np_random.integers(SEEDS)) if seed is None else seed)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Starts an episode, and returns the brief. An episode that is still in play is abandoned, ungraded."""
        return self._stepper.driver().call(self._resetting(seed))[self.role]

    async def reset_async(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        return (await self._stepper.driver().call_async(self._resetting(seed)))[self.role]

    def step(self, action: str) -> Stepped:
        """Runs one shell command in the seat's host, and returns what it printed."""
        return (*self._stepper.driver().call(partial(self._stepper.step, {self.role: action}))[self.role],)

    async def step_async(self, action: str) -> Stepped:
        transitions = await self._stepper.driver().call_async(partial(self._stepper.step, {self.role: action}))
        return (*transitions[self.role],)
