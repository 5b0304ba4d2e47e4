"""Turns a driven episode into steps: what a seat observes, its reward, and how the episode ended."""

import os
from collections.abc import Mapping
from importlib import metadata
from typing import Any, Literal, NamedTuple, Self

import anyio
from gymnasium.error import ResetNeeded

from tiltyard.agents.resuming import unread_notices
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import Agent
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.validation import validate
from tiltyard.core.values import as_text, storable
from tiltyard.engine.driven_seat import SeatCommand, shortened, status_line
from tiltyard.rl.options import ONE_SEAT_STEPS, EnvOptions
from tiltyard.rl.spaces import OBSERVATION_CHARACTERS
from tiltyard.workflows.api.paths import PathLike, as_path
from tiltyard.workflows.driving.driver import EpisodeDriver, off_loop
from tiltyard.workflows.driving.episode import DrivenEpisode, DrivenResult
from tiltyard.workflows.driving.setup import DrivingSetup, chosen_role

Info = dict[str, Any]
# The seeds that `reset` draws when it is given none.
SEEDS = 2**31


class NoEpisode(BadInput, ResetNeeded):
    """A step with no episode in play."""


class Transition(NamedTuple):
    observation: str
    reward: float
    terminated: bool
    truncated: bool
    info: Info


class Stepper:
    """Drives every seat, unless it is given `one`: a seat and its opponent. `reset` and `step` run on the `driver`."""

    def __init__(
        self, task: PathLike, given: Mapping[str, object], one: tuple[str | None, str | Agent | None] | None = None
    ) -> None:
        self._options = options = validate(EnvOptions, dict(given), lambda _: "tiltyard.rl")
        game, loaded = open_task(os.fspath(task))
        self.roles = (chosen_role(game, *one),) if one else game.roles
        self.real_time = len(game.roles) > 1
        self.max_steps = options.max_steps or (None if self.real_time else ONE_SEAT_STEPS)
        pinned = {"max_steps": self.max_steps, "timeout": options.timeout, "real_time": self.real_time}
        self._setup = DrivingSetup(
            game,
            loaded,
            self.roles,
            Entrant(name="rl", harness="rl", version=metadata.version("tiltyard"), options=pinned),
            options.out and as_path(options.out).absolute(),
            opponent=one and one[1],
            settings=options.settings or {},
            briefs={role: as_path(path).absolute() for role, path in (options.briefs or {}).items()},
            budget=options.budget,
            rules=options.rules,
            backend=options.backend,
        )
        self._setup.check()
        self._driver: EpisodeDriver | None = None
        self._episode: DrivenEpisode | None = None
        self._steps, self._paid = 0, dict.fromkeys(self.roles, 0.0)

    def driver(self) -> EpisodeDriver:
        """Made at first use, so that an environment can be made in one process and played in a forked one."""
        if self._driver is None:
            self._driver, self._turn = EpisodeDriver(self._setup, stepped=not self.real_time), anyio.Lock()
        return self._driver

    def close(self) -> None:
        driver, self._driver, self._episode = self._driver, None, None
        if driver:
            driver.close()

    async def reset(self, seed: int) -> dict[str, tuple[str, Info]]:
        async with self._turn:
            assert self._driver
            self._episode = None
            self._episode = episode = await self._driver.begin(seed)
            self._steps, self._paid = 0, dict.fromkeys(self.roles, 0.0)
            info = {"seed": seed, "real_time": self.real_time}
            return {role: (_observation(episode, role, ""), {"role": role} | info) for role in self.roles}

    async def step(self, actions: Mapping[str, str]) -> dict[str, Transition]:
        """A seat that has no action does nothing."""
        async with self._turn:
            if (episode := self._episode) is None:
                raise NoEpisode("no episode is in play: it has ended, or has not begun. Call reset() before step().")
            if not isinstance(actions, Mapping):
                raise BadInput(f'actions are a dict, not {type(actions).__name__}. Give {{"{self.roles[0]}": "ls"}}.')
            commands = {role: self._command(role, action) for role, action in actions.items()}
            printed, infos = dict.fromkeys(self.roles, ""), {role: Info() for role in self.roles}

            async def act(role: str, command: SeatCommand) -> None:
                if done := await episode.execute(role, command):
                    printed[role] = _printed(as_text(done.stdout + done.stderr), status_line(command, done))
                    infos[role] = {"timed_out": True} if done.status is None else {"exit_status": done.status}
                else:
                    printed[role] = "[not run: this seat's play is over]\n"

            self._steps += 1
            async with anyio.create_task_group() as together:
                for role, command in commands.items():
                    together.start_soon(act, role, command)
            await episode.settle()
            out_of_steps = not episode.result and self.max_steps is not None and self._steps >= self.max_steps
            seen = {role: _observation(episode, role, printed[role]) for role in self.roles}
            if not (episode.result or out_of_steps):
                rewards = self._rewards_so_far(episode)
                return {role: Transition(seen[role], rewards[role], False, False, infos[role]) for role in self.roles}
            result = await episode.finish()
            self._episode = None
            return {role: self._last(role, seen[role], infos[role], result, out_of_steps) for role in self.roles}

    def _command(self, role: str, action: object) -> SeatCommand:
        if role not in self.roles:
            raise BadInput(unknown("seat", str(role), self.roles))
        if not isinstance(action, str):
            raise BadInput(f'an action is a shell command, not {type(action).__name__}. Give a string, such as "ls".')
        return SeatCommand(["bash", "-c", f"exec 2>&1; {action}"], action, timeout=self._options.timeout)

    def _rewards_so_far(self, episode: DrivenEpisode) -> dict[str, float]:
        before = self._paid
        if self._options.reward == "live":
            self._paid = {role: float(score.score) for role, score in episode.live_scores().items()}
        return {role: self._paid[role] - before[role] for role in self.roles}

    def _last(self, role: str, observation: str, info: Info, result: DrivenResult, out_of_steps: bool) -> Transition:
        info = info | {"void": result.void} | ({"bundle": str(result.bundle)} if result.bundle else {})
        if result.void:
            why = {"fault": result.ending.fault, "reason": result.ending.reason}
            return Transition(observation, 0.0, False, True, info | why)
        score = result.scores[role]
        info |= {"score": float(score.score), "parts": dict(score.parts), "notes": score.notes}
        return Transition(observation, score.score - self._paid[role], not out_of_steps, out_of_steps, info)


class Closing:
    """How an environment closes: by a call, or at the end of `with` or `async with`."""

    _stepper: Stepper

    def close(self) -> None:
        """Abandons any episode in play, and returns when nothing of it is left running. `reset` still works after."""
        self._stepper.close()

    async def close_async(self) -> None:
        with anyio.CancelScope(shield=True):
            await off_loop(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> Literal[False]:
        self.close()
        return False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()


def _printed(output: str, status: str) -> str:
    return f"{output}\n{status}" if status and output and not output.endswith("\n") else output + status


def _observation(episode: DrivenEpisode, role: str, printed: str) -> str:
    driven = episode.seats[role]
    text = "\n".join(filter(None, [printed, driven.take_brief()]))
    return shortened(storable(text + (unread_notices(driven.seat) if driven.seated else "")), OBSERVATION_CHARACTERS)
