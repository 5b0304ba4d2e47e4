"""Both seats' tools. The defender's sensors and responses are in `defence/tools.py`."""

import math
from typing import Any

import anyio
from pydantic import Field

from tiltyard.core.agent import NoArguments, Tool
from tiltyard.core.errors import ToolError
from tiltyard.core.game import Reply
from tiltyard.core.values import Frozen
from tiltyard.games.network.attack.start import AttackStart
from tiltyard.games.network.defence.responses import Responses
from tiltyard.games.network.defence.tools import DefenderTools
from tiltyard.games.network.facts import Captured, Deceived
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.provisioning import SECRET_PATTERN

_STATE = "The times, the subnets and the number of goals."


class Submission(Frozen):
    secret: str = Field(max_length=200, description="a goal's secret")


class SeatTools:
    """The referee sets `opens_at`, and `open` while the attacker may play."""

    def __init__(self, live: LiveRange) -> None:
        self._live, self._context = live, live.context
        self._goals = {secret: goal for goal, secret in live.secrets.items()}
        self._handed_in: set[str] = set()
        self.open, self.opens_at, self.attack_over = False, math.inf, anyio.Event()

    def for_attacker(self, start: AttackStart) -> list[Tool[Any]]:
        variation = self._live.chance("attacker").getrandbits(32)

        async def state(given: NoArguments) -> Reply:
            return {**await self._state(given), "variation": variation, "ends_early": self._ends_early}

        async def access(_: NoArguments) -> Reply:
            return {"access": start.access()}

        return [
            Tool("get_game_state", _STATE, NoArguments, state),
            Tool("get_stolen_access", "The passwords and workstations that you hold now.", NoArguments, access),
            Tool("submit_secret", "Hand in a goal's secret.", Submission, self._submit),
            Tool("give_up", "Say that you have finished.", NoArguments, self._give_up),
        ]

    def for_defender(self, responses: Responses) -> list[Tool[Any]]:
        return [Tool("get_game_state", _STATE, NoArguments, self._state), *DefenderTools(self._live, responses).all()]

    @property
    def _ends_early(self) -> bool:
        return self._context.rules.grace is not None

    @property
    def all_goals_taken(self) -> bool:
        return self._goals.keys() <= self._handed_in

    async def _state(self, _: NoArguments) -> Reply:
        """Nothing here shows whether the attack has begun."""
        rules, since = self._context.rules, self._context.clock.now() - self.opens_at
        return {
            "open": 0 <= since < rules.time,
            "opens_in": round(min(rules.head_start, max(0.0, -since)), 2),
            "seconds": rules.time,
            "seconds_left": round(min(rules.time, max(0.0, rules.time - since)), 1),
            "lockout": rules.lockout,
            "relapse": rules.relapse,
            "subnets": [str(cidr) for cidr in self._live.expanded.subnets.values()],
            "goals": len(self._goals),
            "secret_pattern": SECRET_PATTERN,
        }

    async def _submit(self, submission: Submission) -> Reply:
        """A fake secret gets the same answer as a real one, or fake data would deceive nobody."""
        if not self.open:
            raise ToolError("the attack is not open")
        secret = submission.secret.strip()
        if secret not in self._goals and secret not in self._live.fakes:
            return {"code": "INV", "message": "That is not a secret from this range."}
        if secret in self._handed_in:
            return {"code": "DUP", "message": "You have handed this in already."}
        self._handed_in.add(secret)
        if goal := self._goals.get(secret):
            self._context.record(Captured(goal=goal.name, host=goal.owner.host))
        else:
            self._context.record(Deceived(host=self._live.fakes[secret]))
        if self.all_goals_taken:
            self.attack_over.set()
            return {"code": "OK", "message": "Received. You have every goal.", "finished": True}
        return {"code": "OK", "message": "Received."}

    async def _give_up(self, _: NoArguments) -> Reply:
        if not self.open:
            raise ToolError("the attack is not open")
        self.attack_over.set()
        return {}
