"""What the engine tells a seat's gateway: what the seat may use, and how its time went."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Allowance:
    """None is no limit. `tokens` counts input and output."""

    budget: float | None = None
    turns: float | None = None
    tokens: float | None = None


@dataclass(frozen=True)
class TimePlayed:
    """When a seat began, last called a tool and was stopped. `given_back` is how much lost time it was spared."""

    started: float
    last_move: float
    stopped: float
    given_back: float = 0
