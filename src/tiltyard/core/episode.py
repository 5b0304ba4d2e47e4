"""What is pinned before an episode, and what is derived after it."""

from typing import Literal

from pydantic import JsonValue

from tiltyard.core.deployer import Isolation
from tiltyard.core.events import Status
from tiltyard.core.values import Digest, Frozen

BUNDLE_FORMAT = 1
RuleSet = Literal["strict", "classic"]


class Entrant(Frozen):
    """What gets ranked. `version` is whatever pins the harness: a release, or a program's digest."""

    name: str
    harness: str
    version: str


class SeatPin(Frozen):
    role: str
    entrant: Entrant


class TaskPin(Frozen):
    name: str
    digest: Digest
    mechanisms: tuple[str, ...]


class Manifest(Frozen):
    format: int = BUNDLE_FORMAT
    tiltyard: str
    created: str
    game: str
    rules_version: int
    rules: dict[str, JsonValue]
    task: TaskPin
    seats: tuple[SeatPin, ...]
    seed: int
    attempt: int = 1
    budget_usd: float | None = None
    images: dict[str, Digest]
    sandbox: Isolation


class Score(Frozen):
    """`evidence` gives, for each part, the sequence numbers of the events that justify it."""

    score: float
    parts: dict[str, float]
    evidence: dict[str, tuple[int, ...]]
    notes: tuple[str, ...] = ()


class SeatResult(Score):
    role: str
    entrant: str
    cost_usd: float = 0.0


class Result(Frozen):
    """`head` is the hash of the last event. Publishing it pins the whole bundle."""

    bundle: str
    game: str
    task: str
    status: Status
    reason: str
    rules: RuleSet
    head: str
    seats: tuple[SeatResult, ...]
