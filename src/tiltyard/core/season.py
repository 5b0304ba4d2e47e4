"""A season file: what a tournament plays."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from tiltyard.core.values import Duration, Frozen, sha256

MAX_EPISODES = 100_000
MAX_ENTRANTS = 200
MAX_TASKS = 2000
_ADAPTIVE_KEYS = frozenset({"matches", "calibration", "batch", "settle"})


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _dollars(value: object) -> object:
    return value.strip().removeprefix("$") if isinstance(value, str) else _not_a_switch(value)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _hyphenated(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def _spelled_out(value: object) -> object:
    return {"kind": value} if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_not_a_switch)]
Amount = Annotated[float, BeforeValidator(_not_a_switch)]
Dollars = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_dollars)]
Reference = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
References = Annotated[tuple[Reference, ...], BeforeValidator(_listed)]


class ScheduleSpec(Frozen):
    """`settle` is the half-width, in points, that every 90% interval must reach. With 0 every match is played."""

    kind: Annotated[Literal["adaptive", "round-robin", "grid"], BeforeValidator(_hyphenated)]
    repeats: Count = Field(default=1, ge=1, le=MAX_EPISODES)
    matches: Count = Field(default=500, ge=1, le=MAX_EPISODES)
    calibration: Count = Field(default=48, ge=1, le=MAX_EPISODES)
    batch: Count = Field(default=24, ge=1, le=1000)
    settle: Amount = Field(default=2, ge=0, le=100)

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        if foreign := self.model_fields_set & ({"repeats"} if self.kind == "adaptive" else _ADAPTIVE_KEYS):
            raise ValueError(f'"{min(foreign)}" does not apply when the kind is {self.kind}. Remove it')
        return self


class Reserve(Frozen):
    """What one episode needs free. A value left out is the sum of the limits of the seats' own hosts."""

    cpus: Amount | None = Field(default=None, ge=0.05, le=1024)
    memory_mb: Count | None = Field(default=None, ge=1, le=1 << 24)


class SeasonSpec(Frozen):
    version: Literal[1] = 1
    name: str = Field(default="", max_length=200)
    tasks: References
    entrants: References = ()
    seats: dict[str, References] = Field(default_factory=dict)
    rules: dict[str, JsonValue] = Field(default_factory=dict)
    schedule: Annotated[ScheduleSpec | None, BeforeValidator(_spelled_out)] = None
    budget: Dollars | None = None
    seat_budget: Dollars | None = None
    turns: Count | None = Field(default=None, ge=1, lt=2**53)
    tokens: Count | None = Field(default=None, ge=1, lt=2**53)
    attempts: Count = Field(default=3, ge=1, le=20)
    patience: Duration = 1800
    false_starts: Count = Field(default=3, ge=0, le=MAX_EPISODES)
    seed: Count = Field(default=0, ge=0, lt=2**53)
    reserve: Reserve = Field(default_factory=Reserve)


class Lineup(NamedTuple):
    """One episode of a schedule, over all its attempts. A bundle's manifest holds all three values."""

    task: str
    entrants: tuple[str, ...]
    seed: int


def episode_seed(season_seed: int, task: str, repeat: int) -> int:
    """It does not depend on the entrants, so all of them meet the same seeds."""
    return int(sha256(f"{season_seed}/{task}/{repeat}".encode())[-12:], 16)
