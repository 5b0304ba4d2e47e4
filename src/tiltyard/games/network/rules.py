"""The rules of the network game that a user can set."""

import contextlib
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from tiltyard.core.values import Duration, Frozen, parse_duration
from tiltyard.games.network.facts import Start

Pause = Annotated[
    float, BeforeValidator(lambda given: 0.0 if str(given).strip() in ("0", "0.0", "0s") else parse_duration(given))
]
DEFAULT_TIME = 300
# Unless they are set, these grow with `time`, so that a short episode is a small copy of a long one.
_SCALED = ("head_start", "action_time", "lockout", "relapse", "hold")
MOST_ACTION_TIME = 100


class NetworkRules(Frozen):
    rounds: int = Field(default=1, ge=1, le=1)
    time: Duration = Field(default=DEFAULT_TIME, ge=1)
    head_start: Pause = 60
    grace: Pause | None = None
    start: Start | Literal["any"] = "any"
    control: float = Field(default=0, ge=0, le=1)
    traffic: float = Field(default=1, ge=0.01, le=10)
    job_timeout: Duration = Field(default=20, ge=1, le=300)
    action_time: float = Field(default=1, ge=0, le=MOST_ACTION_TIME)
    # If users were let in before the attacker, rotating everything on a timer would keep it out cheaply.
    lockout: Pause = 75
    relapse: Duration = 75
    hold: Duration = 60
    fixed: bool = False
    audit: bool = False

    @model_validator(mode="before")
    @classmethod
    def _scale(cls, given: Any) -> Any:
        if isinstance(given, dict) and "time" in given:
            # A bad time is reported by its own field.
            with contextlib.suppress(ValueError):
                scale = min(max(parse_duration(given["time"]), 1) / DEFAULT_TIME, MOST_ACTION_TIME)
                return {name: round(cls.model_fields[name].default * scale, 4) for name in _SCALED} | given
        return given

    @property
    def latest_start(self) -> float:
        """How long after the quiet period the attack may begin."""
        return min(self.head_start, self.time / 5)
