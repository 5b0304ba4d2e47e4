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
    """When a seat began, last called a tool and was stopped. `given_back` is the lost time added to its limit.

    `raced` is false for a seat that played alone and ended before its time limit.
    """

    started: float
    last_move: float
    stopped: float
    given_back: float = 0
    raced: bool = True
