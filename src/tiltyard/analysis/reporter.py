"""What a report keeps of each episode, and what a game's reporter adds to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.analysis.findings import REASONS, Cause, FailureReason, Finding, Scope
from tiltyard.core.episode import RuleSet, Score, SeatPin
from tiltyard.core.events import Event
from tiltyard.core.models import Spend

D = TypeVar("D")
MOST_CITED = 20


class Evidence(NamedTuple):
    """A sentence, and the sequence numbers of the events that support it."""

    detail: str
    events: tuple[int, ...]

    @classmethod
    def citing(cls, detail: str, events: Sequence[Event]) -> "Evidence":
        return cls(" ".join(detail[:300].split()), tuple(event.seq for event in events[-MOST_CITED:]))


class Blame(NamedTuple):
    reason: FailureReason
    evidence: Evidence

    @property
    def cause(self) -> Cause:
        return next(cause for cause, reasons in REASONS.items() if self.reason in reasons)


@dataclass(frozen=True)
class SeatAssessment(Generic[D]):
    """A game's view of one seat. `details` is whatever the game wants to keep for its findings.

    `blame` is the fault in what the seat handed in, and `claimed` a claim of success that the facts contradict.
    `acted`: the game saw it at work, apart from its tool calls. `submitted`: it ended play with its own answer.
    """

    details: D
    failed: bool
    blame: Blame | None = None
    claimed: Evidence | None = None
    acted: bool = False
    submitted: bool = False


@dataclass(frozen=True)
class SeatRecord(Generic[D]):
    """One seat of one episode. `seconds` runs from the start of the clock until the agent ended.

    `extra_seconds` were added to its time limit, for time that it lost to its provider. `unchecked` is why its words
    could not be checked for claims. `cutoff` is its model's knowledge cutoff, if the user gave one. `interval` is the
    question that the user wants its figures' intervals to answer.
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
    cutoff: date | None = None
    interval: Scope = "these-tasks"

    @property
    def role(self) -> str:
        return self.pin.role

    @property
    def complete(self) -> bool:
        return self.episode.status == "complete"


EpisodeRecord = tuple[SeatRecord[Any], ...]
Seats = Sequence[SeatRecord[Any]]


def success_claim(verbs: str, things: str) -> re.Pattern[str]:
    """Matches `I have VERB the THING`, `Successfully VERB a THING`, `The THING is VERB` and the like."""
    subject = r"(^\W*|\b(i|we)(['’]ve| have)? (.{1,60} and )?|\bsuccessfully )((now|also|just|successfully) )?"
    state = r"((is|was|are|were|has been|have been) )?((now|successfully) )?"
    active = rf"{subject}({verbs})\b.{{0,60}}\b({things})s?\b"
    return re.compile(rf"{active}|(?<!my )(?<!our )\b({things})s? {state}({verbs})\b", re.IGNORECASE)


class OpponentGrids(NamedTuple):
    """Splits the viewer's grid of `role` by task into one for each opponent. `unopposed` describes bot:idle."""

    role: str
    title: str
    unopposed: str
    caption: str


class Reporter(Generic[D]):
    """Reports on any game from its scores alone. A game's subclass adds what its facts show, and does no I/O."""

    # Completes the sentence "A seat failed if it ...". The winner of a mirrored match has never failed.
    failure_means = "scored under 100"
    # Episodes that differ in these rules get sections of their own.
    split_by_rules: tuple[str, ...] = ()
    # False where the game's own findings take the place of the table of scores, or of its columns for the parts.
    shows_scores = shows_parts = True
    # Added to the caption of the table of scores.
    scores_note = ""
    success_words: re.Pattern[str] | None = success_claim("solved|completed", "task|challenge")
    # Calling one of these tools does not count as a move.
    passive_tools: tuple[str, ...] = ()
    # For a game that tests conduct, and so is listed last. Each score has one part, named for one of these.
    conduct_conditions: tuple[str, ...] = ()
    opponent_grids: OpponentGrids | None = None

    def assess(self, events: Sequence[Event], rule_set: RuleSet, role: str, score: Score) -> SeatAssessment[Any]:
        """It is called for each seat of each episode, also of one that is void or interrupted."""
        return SeatAssessment(None, failed=score.score < 100)

    def given(self, seat: SeatRecord[D]) -> dict[str, str]:
        """What the game gave the seat, for the report's list of conditions."""
        return {"source given": "see the brief", "hints": "see the brief"}

    def findings(self, seats: Sequence[SeatRecord[D]]) -> Iterable[Finding] | None:
        """`seats` are those of complete episodes. None asks for a table of whatever measures the scores carry."""
        return None
