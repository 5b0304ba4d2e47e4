"""Results in the shapes that rankings read, whether they came from bundles or from a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple


class RoundOutcome(NamedTuple):
    """One side's round. None is a value that was not observed. `by_forfeit` says that it won with no capture."""

    round: int
    captured: bool | None
    available: float | None
    by_forfeit: bool = False


# A late entrant's estimate leans toward the field's until it has about this many matches.
PROVISIONAL_BELOW = 40
MAX_ROUNDS = 100
ESTIMATE_NOTE = "~ includes an estimate, for model calls whose usage the provider did not report."


class Pair(NamedTuple):
    """`outcome` is 1 if `a` won, 0 if `b` won, and 0.5 for a tie."""

    a: str
    b: str
    outcome: float


class MatchSide(NamedTuple):
    entrant: str
    rounds: tuple[RoundOutcome, ...]


@dataclass(frozen=True)
class Match:
    """A valid episode between two different entrants. `outcome` is as in a Pair, or None if it is not known."""

    task: str
    mechanisms: tuple[str, ...]
    sides: tuple[MatchSide, MatchSide]
    outcome: float | None


class Appearance(NamedTuple):
    """One seat of one episode. An episode that did not complete has no score.

    An `estimated` cost includes calls whose usage the provider did not report.
    """

    episode: str
    entrant: str
    role: str
    task: str
    score: float | None
    void: bool
    cost_usd: float | None
    estimated: bool = False


def outcome_of(score: float, other: float) -> float:
    return 0.5 if abs(score - other) < 1e-9 else float(score > other)


def outcome_from_rounds(one: MatchSide, other: MatchSide) -> float | None:
    """Who won, by the mean of capture, hold and availability. Availability counts only if both sides have it."""
    taken, lost = ([r.captured for r in side.rounds if r.captured is not None] for side in (one, other))
    up, their_up = ([r.available for r in side.rounds if r.available is not None] for side in (one, other))
    if not (taken and lost):
        return None
    return outcome_of(2 * (fmean(taken) - fmean(lost)), fmean(their_up) - fmean(up) if up and their_up else 0)


def pairs_of(matches: Sequence[Match]) -> list[Pair]:
    return [Pair(m.sides[0].entrant, m.sides[1].entrant, m.outcome) for m in matches if m.outcome is not None]
