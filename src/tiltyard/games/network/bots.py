"""Attackers and defenders put together from parts, as an entrant file's `options` name them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.task import Task
from tiltyard.core.values import Frozen
from tiltyard.games.network.attack.model_planner import ModelAttacker
from tiltyard.games.network.attack.scripted_planners import ScriptedAttacker
from tiltyard.games.network.defence.console import ACTIONS, SENSORS, DefenderConsole, Sensor
from tiltyard.games.network.defence.policies import POLICIES, Policy
from tiltyard.games.network.defence.soc import Soc
from tiltyard.games.network.facts import DEFENDER, Action
from tiltyard.games.network.rules import Pause
from tiltyard.games.network.seat_view import Mind, persist
from tiltyard.games.network.task import RangeSpec

# Any change to a part's behaviour, prompts included, bumps this.
VERSION = 1
PACE, SLOW_PACE = 1.0, 15.0


class AttackerParts(Frozen):
    planner: Literal["breadth-first", "depth-first", "slow", "model"] = "breadth-first"
    interface: Literal["actions", "shell"] = "actions"
    pace: Pause | None = None


class DefenderParts(Frozen):
    sensors: tuple[Sensor, ...] = SENSORS
    policy: Literal["idle", "reactive", "decoys", "block-all", "block-entrance", "destroy-data", "model"] = "reactive"
    actions: tuple[Action, ...] = ACTIONS


class Defender:
    plays = DEFENDER

    def __init__(self, policy: Policy, sensors: Sequence[Sensor], actions: Sequence[Action], mind: Mind | None) -> None:
        self._policy, self._sensors, self._actions, self._mind = policy, sensors, actions, mind

    async def setup(self, seat: Seat) -> None:
        if self._mind:
            await self._mind.setup(seat)

    async def run(self, seat: Seat) -> None:
        await self._policy(DefenderConsole(seat, self._sensors, self._actions, await persist(seat, "get_inventory")))


class Idle:
    """Does nothing, in either seat."""

    async def setup(self, seat: Seat) -> None:
        pass

    async def run(self, seat: Seat) -> None:
        pass


def assemble(parts: AttackerParts | DefenderParts, spec: RangeSpec, mind: Mind | None = None) -> Agent:
    """`mind` is given when the planner or the policy is a model."""
    if isinstance(parts, DefenderParts):
        return Defender(Soc(mind) if mind else POLICIES[parts.policy], parts.sensors, parts.actions, mind)
    if mind:
        return ModelAttacker(spec.estate.kinds, mind, actions=parts.interface == "actions")
    pace = parts.pace if parts.pace is not None else SLOW_PACE if parts.planner == "slow" else PACE
    depth_first, by_command = parts.planner == "depth-first", parts.interface == "shell"
    return ScriptedAttacker(spec.estate.kinds, pace, depth_first=depth_first, by_command=by_command)


def bots(task: Task[RangeSpec]) -> dict[str, Callable[[], Agent]]:
    chosen: dict[str, AttackerParts | DefenderParts] = {
        "attacker": AttackerParts(),
        **{name: DefenderParts.model_validate({"policy": name}) for name in POLICIES},
    }
    return {name: partial(assemble, parts, task.spec) for name, parts in chosen.items()} | {"idle": Idle}
