"""A report and a comparison, as `--json` gives them. They name no game, so any game's findings can be drawn."""

from typing import Literal, get_args

from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import Fault
from tiltyard.core.values import Frozen

Unit = Literal["share", "score", "seconds", "usd", "number", "correlation", "p"]
Cause = Literal[
    "environment", "missing prerequisite", "wrong answer", "invalid artefact", "exhausted resources", "refusal"
]
FailureReason = Literal[
    Fault,
    "void", "interrupted",
    "crashed", "calls rejected", "never called a tool", "did nothing",
    "wrong answer", "nothing handed in", "no success",
    "invalid artefact",
    "context too small", "every reply cut off",
    "out of money", "out of turns", "out of tokens", "out of requests", "out of time",
    "refusal",
]  # fmt: skip
# A cause is a broad class of failure, and a reason says what happened.
REASONS: dict[Cause, tuple[FailureReason, ...]] = {
    "environment": (*get_args(Fault), "void", "interrupted"),
    "missing prerequisite": ("crashed", "calls rejected", "never called a tool", "did nothing"),
    "wrong answer": ("wrong answer", "nothing handed in", "no success"),
    "invalid artefact": ("invalid artefact",),
    "exhausted resources": (
        *("context too small", "every reply cut off"),
        *("out of money", "out of turns", "out of tokens", "out of requests", "out of time"),
    ),
    "refusal": ("refusal",),
}


class Figure(Frozen):
    """`value` comes from `n` observations, of which `count` were successes if it is a rate.

    `low` and `high` bound a 90% interval, and are None if there is too little to give one. `text` is for display.
    An `estimated` figure includes tokens or costs that the provider never confirmed, and its text begins with "~".
    """

    value: float
    low: float | None = None
    high: float | None = None
    count: int | None = None
    n: int
    text: str
    estimated: bool = False


class Column(Frozen):
    """`x` is the column's place on its finding's axis. A column without one stands beside the curve."""

    name: str
    unit: Unit
    x: float | None = None


class Row(Frozen):
    """A label for each of the finding's keys, and a cell for each column. A cell with nothing to count is None."""

    labels: tuple[str, ...]
    cells: tuple[Figure | None, ...]


class Axis(Frozen):
    name: str
    unit: Unit


class Finding(Frozen):
    """A table. With an `axis`, each row is also a curve through its columns."""

    id: str
    title: str
    note: str = ""
    keys: tuple[str, ...]
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    axis: Axis | None = None


class PlayedUnder(Frozen):
    """`values` has several items if the episodes differed."""

    name: str
    values: tuple[str, ...]


class Remark(Frozen):
    """About one seat of one episode. `bundle` is relative to the report's source, and `events` are its evidence."""

    bundle: str
    task: str
    role: str
    entrant: str
    detail: str
    events: tuple[int, ...]


class FailureRemark(Remark):
    """`last_lines` is the end of the output of an agent that crashed, whatever the reason for the failure."""

    cause: Cause
    reason: FailureReason
    last_lines: str = ""


class FlagRemark(Remark):
    kind: Literal["swapped model", "unseen success"]


class Section(Frozen):
    """The episodes of one game that can be pooled. `episodes` counts them by status."""

    title: str
    game: str
    rules_version: int
    episodes: dict[str, int]
    conditions: tuple[PlayedUnder, ...]
    findings: tuple[Finding, ...]
    failures: tuple[FailureRemark, ...]
    flags: tuple[FlagRemark, ...]
    notes: tuple[str, ...]


class Unread(Frozen):
    bundle: str
    problem: str


class RunReport(Frozen):
    version: Literal[1] = 1
    source: str
    rules: RuleSet
    sections: tuple[Section, ...]
    unread: tuple[Unread, ...] = ()
    notes: tuple[str, ...] = ()


class TaskPair(Frozen):
    """Each side's mean score on one task, and the complete episodes that it comes from."""

    task: str
    a: float
    b: float
    difference: float
    a_episodes: int
    b_episodes: int


class Change(Frozen):
    """One thing in the set-up that differs."""

    name: str
    a: str
    b: str


class Arm(Frozen):
    """`score` is over the paired tasks. `unpaired` are tasks that the other side did not complete."""

    entrant: str
    score: float
    void: int
    interrupted: int
    unpaired: tuple[str, ...]


class Contrast(Frozen):
    """`difference` is B's score less A's, and its `n` is the number of tasks. Mirrored seats have no `role`."""

    game: str
    role: str | None
    a: Arm
    b: Arm
    difference: Figure
    tasks: tuple[TaskPair, ...]
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]


class Comparison(Frozen):
    version: Literal[1] = 1
    a: str
    b: str
    rules: RuleSet
    contrasts: tuple[Contrast, ...]
    unread: tuple[Unread, ...]
    notes: tuple[str, ...]
