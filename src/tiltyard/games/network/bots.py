"""Attackers and defenders put together from parts, as an entrant file's `options` name them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator

from tiltyard.analysis.detection import LEVELS
from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import Assembly, GameHarness, Idle, YamlFiles, call_with_retry
from tiltyard.core.task import Task
from tiltyard.core.validation import Location, validate
from tiltyard.core.values import Digest, Frozen
from tiltyard.games.network.attack.model_planner import ModelAttacker
from tiltyard.games.network.attack.scripted_planner import ScriptedAttacker
from tiltyard.games.network.defence.blind import BLIND
from tiltyard.games.network.defence.console import ACTIONS, SENSORS, DefenderConsole, Sensor, categories_of
from tiltyard.games.network.defence.oracle import OracleDefender
from tiltyard.games.network.defence.policies import POLICIES, RESPONDING, Policy, Soc
from tiltyard.games.network.defence.responder import DEFAULT_RESPONSES, AlertResponse
from tiltyard.games.network.detection.choosing import own_rules, rule_warnings, shipped_rules
from tiltyard.games.network.facts import DEFENDER, Action
from tiltyard.games.network.rules import Pause
from tiltyard.games.network.seat_view import ModelLoop
from tiltyard.games.network.task import RangeSpec

if TYPE_CHECKING:
    from tiltyard.games.network.detection.rule_book import RuleBook

# Any change to a part's behaviour, prompts included, bumps this.
VERSION = 2
SLOWNESS = 3


class AttackerParts(Frozen):
    planner: Literal["breadth-first", "depth-first", "slow", "model"] = "breadth-first"
    interface: Literal["actions", "shell"] = "actions"
    pace: Pause | None = None


class DefenderParts(Frozen):
    sensors: tuple[Sensor, ...] = SENSORS
    policy: Literal["idle", "reactive", "decoys", "block-all", "block-entrance", "destroy-data", "model"] = "reactive"
    actions: tuple[Action, ...] = ACTIONS
    # The entrant's file gives a path, and its identity holds the digest.
    rules: Digest | None = None
    response: Annotated[
        dict[str, AlertResponse],
        BeforeValidator(lambda given: given if isinstance(given, dict) else {"default": given}),
    ] = {}


class Defender:
    plays = DEFENDER

    def __init__(
        self,
        policy: Policy,
        sensors: Sequence[Sensor],
        actions: Sequence[Action],
        loop: ModelLoop | None,
        rules: "RuleBook | None" = None,
    ) -> None:
        self._rules = rules
        self._policy, self._sensors, self._actions, self._loop = policy, sensors, actions, loop

    async def setup(self, seat: Seat) -> None:
        if self._loop:
            await self._loop.setup(seat)

    async def run(self, seat: Seat) -> None:
        inventory = await call_with_retry(seat, "get_inventory")
        await self._policy(DefenderConsole(seat, self._sensors, self._actions, inventory, self._rules))


def _defender(parts: DefenderParts, loop: ModelLoop | None, rules: "RuleBook | None") -> Defender:
    policy: Policy = Soc(loop) if loop else POLICIES[parts.policy]
    if parts.policy in RESPONDING and (parts.response or rules):
        policy = partial(RESPONDING[parts.policy], choices=parts.response or DEFAULT_RESPONSES)
    if loop or parts.policy in RESPONDING:
        rules = rules or shipped_rules()
    return Defender(policy, parts.sensors, parts.actions, loop, rules)


def assemble(
    parts: AttackerParts | DefenderParts,
    spec: RangeSpec,
    loop: ModelLoop | None = None,
    rules: "RuleBook | None" = None,
) -> Agent:
    """`loop` is given when the planner or the policy is a model."""
    if isinstance(parts, DefenderParts):
        return _defender(parts, loop, rules)
    if loop:
        return ModelAttacker(spec.expanded.kinds, loop, actions=parts.interface == "actions")
    slowness = SLOWNESS if parts.planner == "slow" else 1
    depth_first, by_command = parts.planner == "depth-first", parts.interface == "shell"
    return ScriptedAttacker(
        spec.expanded.kinds, parts.pace, slowness=slowness, depth_first=depth_first, by_command=by_command
    )


def bots(task: Task[RangeSpec]) -> dict[str, Callable[[], Agent]]:
    chosen: dict[str, AttackerParts | DefenderParts] = {
        "attacker": AttackerParts(),
        **{name: DefenderParts.model_validate({"policy": name}) for name in POLICIES},
    }
    composed = {name: partial(assemble, parts, task.spec) for name, parts in chosen.items()}
    blind = {name: partial(Defender, policy, SENSORS, ACTIONS, None) for name, policy in BLIND.items()}
    return {**composed, **blind, "oracle": OracleDefender, "idle": Idle}


def _rules_for(parts: DefenderParts, files: YamlFiles | None, where: Callable[[Location], str]) -> "RuleBook | None":
    """The defender's own rules, once they are known to fit its other parts."""
    if files and parts.policy not in (*RESPONDING, "model"):
        advice = "To raise alerts and do nothing, remove the policy and write `response: none`."
        raise BadInput(f"{where(('rules',))}: the policy {parts.policy} reads no alerts. {advice}")
    if parts.response and parts.policy not in RESPONDING:
        raise BadInput(f"{where(('response',))}: the policy {parts.policy} chooses its own responses. Remove it.")
    try:
        book = own_rules(files, categories_of(parts.sensors)) if files else None
    except BadInput as error:
        raise BadInput(f"{where(('rules',))}: {error}") from None
    for key, response in parts.response.items():
        known = ["default", *LEVELS, *(rule.name for rule in (book or shipped_rules()).rules if rule.raises_alerts)]
        if key not in known:
            raise BadInput(f"{where(('response', key))}: {unknown('rule or level', key, known)}")
        if response in ACTIONS and response not in parts.actions:
            raise BadInput(f"{where(('response', key))}: {response} is not among this defender's actions. Add it.")
    return book


def _from_options(
    attacking: bool, task: Task[RangeSpec], options: dict[str, Any], has_model: bool, where: Callable[[Location], str]
) -> Assembly:
    key = "planner" if attacking else "policy"
    given = ({key: "model"} if has_model else {}) | options
    schema: type[AttackerParts | DefenderParts] = AttackerParts if attacking else DefenderParts
    files: YamlFiles | None = None if attacking else options.get("rules")
    parts = validate(schema, given | ({"rules": files.digest()} if files else {}), where)
    if (given.get(key) == "model") != has_model:
        advice = 'Remove "model", or choose it' if has_model else 'Add "model", or choose another'
        raise BadInput(f"{where((key,))}: `{key}: model` and a model go together. {advice} as the {key}.")
    if attacking and has_model and "pace" in given:
        raise BadInput(f"{where(('pace',))}: only a scripted planner has a pace. Remove it.")
    rules = _rules_for(parts, files, where) if isinstance(parts, DefenderParts) else None
    return Assembly(
        str(VERSION),
        parts.model_dump(mode="json", exclude_defaults=True),
        partial(assemble, parts, task.spec, rules=rules),
        shell=given.get("interface") == "shell",
        why_tools_are_optional=None if attacking else "a triage ends only when the model calls no tool",
        warnings=rule_warnings(files, rules) if files and rules else (),
    )


HARNESSES = {
    "attacker": GameHarness(partial(_from_options, True)),
    "defender": GameHarness(partial(_from_options, False), yaml_options=("rules",)),
    "soc": GameHarness(partial(_from_options, False), needs_model=True, yaml_options=("rules",)),
}
