"""What a report keeps of each episode, and what a game's reporter adds to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import JsonValue

from tiltyard.analysis.findings import REASONS, Cause, FailureReason, Finding
from tiltyard.core.episode import RuleSet, SeatPin, SeatResult
from tiltyard.core.models import Spend
from tiltyard.results.episode_summary import EpisodeSummary
from tiltyard.results.report.flags import Evidence, claim
from tiltyard.store.reader import Bundle

D = TypeVar("D")
# By the name of an entrant or of its model. The empty name stands for every entrant.
Cutoffs = Mapping[str, date]


class Blame(NamedTuple):
    reason: FailureReason
    evidence: Evidence

    @property
    def cause(self) -> Cause:
        return next(cause for cause, reasons in REASONS.items() if self.reason in reasons)


@dataclass(frozen=True)
class SeatAssessment(Generic[D]):
    """A game's view of one seat. `blame` is the fault in what it handed in, and `claimed` an unseen success.

    `acted` says that the game saw it at work, apart from its tool calls, and `submitted` that it ended play with its
    own answer. A call of one of the `passing` tools is no move.
    """

    details: D
    failed: bool
    blame: Blame | None = None
    claimed: Evidence | None = None
    acted: bool = False
    submitted: bool = False
    passing: tuple[str, ...] = ()


@dataclass(frozen=True)
class SeatRecord(Generic[D]):
    """`seconds` runs from the start of the clock until the agent ended. `unchecked` is why its words are unread.

    `extra_seconds` were added to its time limit, for time that it lost to its provider.
    """

    episode: EpisodeSummary
    task: str
    entrant: str
    opponents: tuple[str, ...]
    pin: SeatPin
    score: float
    parts: Mapping[str, float]
    measures: Mapping[str, float | None]
    cost_usd: float
    spend: Spend
    extra_seconds: float
    tool_calls: int
    tools: tuple[str, ...]
    seconds: float
    failure: Blame | None
    last_lines: str
    swapped: Evidence | None
    claimed: Evidence | None
    unchecked: str | None
    details: D

    @property
    def role(self) -> str:
        return self.pin.role

    @property
    def complete(self) -> bool:
        return self.episode.status == "complete"


EpisodeRecord = tuple[SeatRecord[Any], ...]


class Reporter(Generic[D]):
    """This reports on any game from its scores alone. A shipped game's reporter adds what its facts show."""

    failing = "scored under 100"
    # Rules that change the question, so that episodes which differ in them get sections of their own.
    apart: tuple[str, ...] = ()
    # False where the game's own findings take their place.
    shows_scores = shows_parts = True
    # Words that claim a success.
    success: re.Pattern[str] | None = claim("solved|completed", "task|challenge")

    def read(self, bundle: Bundle, seat: SeatResult, rules: RuleSet) -> SeatAssessment[Any]:
        return SeatAssessment(None, failed=seat.score < 100)

    def given(self, seat: SeatRecord[D]) -> dict[str, str]:
        """The conditions that only the game knows."""
        return {"source given": "see the brief", "hints": "see the brief"}

    def findings(self, seats: Sequence[SeatRecord[D]], cutoffs: Cutoffs) -> Iterable[Finding] | None:
        """`seats` are those of complete episodes. None asks for a table of whatever measures the scores carry."""
        return None


def as_words(value: JsonValue) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "none"}[value]
    return f"{value:.10g}" if isinstance(value, float) else str(value)
