"""What a game adds to be ranked as matches between two mirrored seats."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event


class RoundOutcome(NamedTuple):
    """One side's round. None is a value that was not observed."""

    round: int
    captured: bool | None
    available: float | None


@runtime_checkable
class PlayedInRounds(Protocol):
    def rounds(self, events: Sequence[Event], rule_set: RuleSet) -> Mapping[str, Sequence[RoundOutcome]]:
        """Each of the two roles' rounds, in order. Like `score`, it touches no clock, file or network."""
