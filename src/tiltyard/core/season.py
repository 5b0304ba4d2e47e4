"""A season file: what a tournament plays."""

import json
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from tiltyard.core.values import Duration, Frozen, sha256

MAX_EPISODES = 100_000
MAX_ENTRANTS = 200
MAX_TASKS = 2000
MAX_JOBS = 1024
MAX_SWEEP_POINTS = 1000
MAX_REFERENCE = 1000
_ADAPTIVE_KEYS = frozenset({"matches", "calibration", "batch", "settle"})


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _dollars(value: object) -> object:
    return value.strip().removeprefix("$") if isinstance(value, str) else _not_a_switch(value)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _word_or_keys(value: JsonValue) -> JsonValue:
    if isinstance(value, dict) or (isinstance(value, str) and 0 < len(value) <= MAX_REFERENCE and "\0" not in value):
        return value
    raise ValueError("expected an entrant as `tiltyard run` takes it, or the keys of an entrant file")


def _hyphenated(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def _spelled_out(value: object) -> object:
    return {"kind": value} if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_not_a_switch)]
Amount = Annotated[float, BeforeValidator(_not_a_switch)]
Dollars = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_dollars)]
Reference = Annotated[str, Field(min_length=1, max_length=MAX_REFERENCE, pattern=r"^[^\x00]*$")]
References = Annotated[tuple[Reference, ...], BeforeValidator(_listed)]
Entrants = Annotated[tuple[Annotated[JsonValue, AfterValidator(_word_or_keys)], ...], BeforeValidator(_listed)]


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


class GameKeys(Frozen):
    """What a season may say for all its games, and again for any one of them."""

    tasks: References = ()
    entrants: Entrants = ()
    seats: dict[str, Entrants] = Field(default_factory=dict)
    rules: dict[str, JsonValue] = Field(default_factory=dict)
    schedule: Annotated[ScheduleSpec | None, BeforeValidator(_spelled_out)] = None
    sweep: dict[str, JsonValue] = Field(default_factory=dict)


class SeasonSpec(GameKeys):
    version: Literal[1] = 1
    name: str = Field(default="", max_length=200)
    games: dict[str, GameKeys] = Field(default_factory=dict)
    budget: Dollars | None = None
    seat_budget: Dollars | None = None
    turns: Count | None = Field(default=None, ge=1, lt=2**53)
    tokens: Count | None = Field(default=None, ge=1, lt=2**53)
    attempts: Count = Field(default=3, ge=1, le=20)
    patience: Duration = 1800
    false_starts: Count = Field(default=3, ge=0, le=MAX_EPISODES)
    seed: Count = Field(default=0, ge=0, lt=2**53)
    reserve: Reserve = Field(default_factory=Reserve)
    include_unpassable: bool = False


class Lineup(NamedTuple):
    """One episode of a schedule, over all its attempts. A bundle's manifest holds it all. See `sweep_key`."""

    task: str
    entrants: tuple[str, ...]
    seed: int
    sweep: str = ""

    @property
    def task_words(self) -> str:
        return f"{self.task} ({sweep_words(json.loads(self.sweep))})" if self.sweep else self.task


def sweep_key(values: Mapping[str, JsonValue]) -> str:
    """Swept values as text that can be compared and hashed. It is empty if there are none."""
    return json.dumps(values, sort_keys=True) if values else ""


def as_words(value: JsonValue) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "none"}[value]
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value)


def swept_word(value: JsonValue) -> str:
    """A swept null leaves the setting alone, which is not the same as a value of "none", such as an effort's."""
    return "default" if value is None else as_words(value)


def sweep_words(sweep: Mapping[str, JsonValue]) -> str:
    return ", ".join(f"{key}={swept_word(value)}" for key, value in sorted(sweep.items()))


def episode_seed(season_seed: int, task: str, repeat: int) -> int:
    """It depends on neither the entrants nor the swept values, so all of them meet the same seeds."""
    return int(sha256(f"{season_seed}/{task}/{repeat}".encode())[-12:], 16)
