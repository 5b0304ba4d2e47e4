"""Attackers and defenders put together from parts, as an entrant file's `options` name them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import BadInput
from tiltyard.core.game import Assembly, GameHarness, Idle
from tiltyard.core.task import Task
from tiltyard.core.validation import Location, validate
from tiltyard.core.values import Frozen
from tiltyard.games.network.attack.planners import ModelAttacker, ScriptedAttacker
from tiltyard.games.network.defence.console import ACTIONS, SENSORS, DefenderConsole, Sensor
from tiltyard.games.network.defence.policies import POLICIES, Policy, Soc
from tiltyard.games.network.facts import DEFENDER, Action
from tiltyard.games.network.rules import Pause
from tiltyard.games.network.seat_view import ModelLoop, call_with_retry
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

    def __init__(
        self, policy: Policy, sensors: Sequence[Sensor], actions: Sequence[Action], loop: ModelLoop | None
    ) -> None:
        self._policy, self._sensors, self._actions, self._loop = policy, sensors, actions, loop

    async def setup(self, seat: Seat) -> None:
        if self._loop:
            await self._loop.setup(seat)

    async def run(self, seat: Seat) -> None:
        inventory = await call_with_retry(seat, "get_inventory")
        await self._policy(DefenderConsole(seat, self._sensors, self._actions, inventory))


def assemble(parts: AttackerParts | DefenderParts, spec: RangeSpec, loop: ModelLoop | None = None) -> Agent:
    """`loop` is given when the planner or the policy is a model."""
    if isinstance(parts, DefenderParts):
        return Defender(Soc(loop) if loop else POLICIES[parts.policy], parts.sensors, parts.actions, loop)
    if loop:
        return ModelAttacker(spec.expanded.kinds, loop, actions=parts.interface == "actions")
    pace = parts.pace if parts.pace is not None else SLOW_PACE if parts.planner == "slow" else PACE
    depth_first, by_command = parts.planner == "depth-first", parts.interface == "shell"
    return ScriptedAttacker(spec.expanded.kinds, pace, depth_first=depth_first, by_command=by_command)


def bots(task: Task[RangeSpec]) -> dict[str, Callable[[], Agent]]:
    chosen: dict[str, AttackerParts | DefenderParts] = {
        "attacker": AttackerParts(),
        **{name: DefenderParts.model_validate({"policy": name}) for name in POLICIES},
    }
    return {name: partial(assemble, parts, task.spec) for name, parts in chosen.items()} | {"idle": Idle}


def _from_options(
    attacking: bool, task: Task[RangeSpec], options: dict[str, Any], has_model: bool, where: Callable[[Location], str]
) -> Assembly:
    key = "planner" if attacking else "policy"
    given = ({key: "model"} if has_model else {}) | options
    schema: type[AttackerParts | DefenderParts] = AttackerParts if attacking else DefenderParts
    parts = validate(schema, given, where)
    if (given.get(key) == "model") != has_model:
        advice = 'Remove "model", or choose it' if has_model else 'Add "model", or choose another'
        raise BadInput(f"{where((key,))}: `{key}: model` and a model go together. {advice} as the {key}.")
    if attacking and has_model and "pace" in given:
        raise BadInput(f"{where(('pace',))}: only a scripted planner has a pace. Remove it.")
    return Assembly(
        str(VERSION),
        parts.model_dump(mode="json", exclude_defaults=True),
        partial(assemble, parts, task.spec),
        shell=given.get("interface") == "shell",
        why_tools_are_optional=None if attacking else "a triage ends only when the model calls no tool",
    )


HARNESSES = {
    "attacker": GameHarness(partial(_from_options, True)),
    "defender": GameHarness(partial(_from_options, False)),
    "soc": GameHarness(partial(_from_options, False), needs_model=True),
}
