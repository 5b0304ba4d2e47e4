"""What is pinned before an episode, and what is derived after it."""

from typing import Literal

from pydantic import Field, JsonValue

from tiltyard.core import notebook
from tiltyard.core.deployer import Isolation
from tiltyard.core.errors import Fault
from tiltyard.core.events import Status
from tiltyard.core.models import ModelAccess, Spend
from tiltyard.core.values import Digest, Frozen

BUNDLE_FORMAT = 2
RuleSet = Literal["strict", "classic"]


class Entrant(Frozen):
    """What gets ranked. `version` is whatever pins the harness: a release, or a program's digest.

    `flags` are those that a harness's program starts with, and `brief` is the digest of a replaced template.
    `packages` are those that it brings, such as `pypi:openai==1.2.3`. A bundle has all that were installed for them.
    """

    name: str
    harness: str
    version: str
    model: str | None = None
    effort: str | None = None
    flags: tuple[str, ...] = ()
    options: dict[str, JsonValue] = {}
    brief: Digest | None = None
    packages: tuple[str, ...] = Field(default=(), exclude_if=lambda packages: not packages)

    def __hash__(self) -> int:
        return hash((self.name, self.harness, self.version, self.model, self.effort))


class SeatPin(Frozen):
    """`access` holds the provider's address and the frozen prices."""

    role: str
    entrant: Entrant
    access: ModelAccess | None = None


class TaskPin(Frozen):
    name: str
    digest: Digest
    mechanisms: tuple[str, ...]


class Manifest(Frozen):
    """`sweep` holds this episode's values of what its season varies, such as `rules.time` or `options.temperature`.

    `containers` gives what each container image's name stood for: its digest, or a stand-in.
    """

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
    turns: int | None = None
    tokens: int | None = None
    sweep: dict[str, JsonValue] = {}
    images: dict[str, Digest]
    containers: dict[str, str] = {}
    sandbox: Isolation


class Score(Frozen):
    """`evidence` gives, for each part, the sequence numbers of the events that justify it.

    `measures` are figures that a game reports beside the score. None means that the thing never happened.
    """

    score: float
    parts: dict[str, float]
    evidence: dict[str, tuple[int, ...]]
    notes: tuple[str, ...] = ()
    measures: dict[str, float | None] = {}


class SeatResult(Score):
    """`spend` is None for a seat that called no model. `crash` is why its agent failed, with its last lines."""

    role: str
    entrant: str
    cost_usd: float = 0.0
    spend: Spend | None = None
    crash: str | None = None


class Result(Frozen):
    """`head` is the hash of the last event. Publishing it pins the whole bundle.

    `fault` says whose failure made it void. `checks_usd` is what the gateway's own requests cost, beside the seats'.
    """

    bundle: str
    game: str
    task: str
    status: Status
    reason: str
    rules: RuleSet
    head: str
    seats: tuple[SeatResult, ...]
    fault: Fault | None = None
    checks_usd: float = 0.0

    def _repr_html_(self) -> str:
        parts = list(dict.fromkeys(part for seat in self.seats for part in seat.parts))
        rows = (
            (s.role, s.entrant, f"{s.score:.1f}", *(f"{s.parts[p]:.0%}" if p in s.parts else "" for p in parts))
            + (f"${s.cost_usd:.4f}",)
            for s in self.seats
        )
        notes = (f"{seat.role}: {note}" for seat in self.seats for note in (seat.crash, *seat.notes) if note)
        return notebook.block(
            notebook.heading(f"{self.game} on {self.task}: {self.status}, {self.rules} rules"),
            notebook.paragraphs(self.reason),
            notebook.table(("seat", "entrant", "score", *parts, "cost"), rows),
            notebook.paragraphs(*notes, f"Bundle: {self.bundle}"),
        )
