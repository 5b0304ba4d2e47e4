"""A report and a comparison, as `--json` gives them. They name no game, so any game's findings can be drawn."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, get_args

from pydantic import Field, JsonValue

from tiltyard.analysis import notebook
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import Fault
from tiltyard.core.values import Frozen

Unit = Literal["share", "score", "seconds", "usd", "number", "correlation", "p"]
# The question that an interval answers.
Scope = Literal["these-tasks", "tasks-like-these"]
Cause = Literal[
    "environment", "missing prerequisite", "wrong answer", "invalid artefact", "exhausted resources", "refusal",
    "did nothing",
]  # fmt: skip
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
    "missing prerequisite": ("crashed", "calls rejected", "never called a tool"),
    "wrong answer": ("wrong answer", "nothing handed in", "no success"),
    "invalid artefact": ("invalid artefact",),
    "exhausted resources": (
        *("context too small", "every reply cut off"),
        *("out of money", "out of turns", "out of tokens", "out of requests", "out of time"),
    ),
    "refusal": ("refusal",),
    "did nothing": ("did nothing",),
}


class ScopeWords(NamedTuple):
    label: str
    unit: str
    meaning: str

    @property
    def legend(self) -> str:
        return (
            f"In brackets is the 90% interval {self.label}: {self.meaning}. n counts {self.unit}s, and 7/12 is 7 times "
            f"in 12. [too few] means too few {self.unit}s for an interval, and a mean that never varied has none."
        )


SCOPES: dict[Scope, ScopeWords] = {
    "these-tasks": ScopeWords(
        "on these tasks", "episode", "where the figure would settle if the same tasks were played many more times"
    ),
    "tasks-like-these": ScopeWords(
        "on tasks like these", "task", "where the figure would settle over many other tasks of the same kind"
    ),
}


class Figure(Frozen):
    """`n` counts the unit that the interval uses. A rate's `tally` is its successes and its observations, and it has a
    `count` of successes if those observations are the `n` units.

    `low` and `high` bound a 90% interval. With `too_few` for one, they span the whole scale, or are None if it has no
    end. `episodes` is an index into the section's `episode_sets`, and `heads` names the same episodes until then.
    An `estimated` figure includes tokens or costs that the provider never confirmed, and its `text` begins with "~".
    """

    value: float
    low: float | None = None
    high: float | None = None
    count: int | None = None
    n: int
    text: str
    estimated: bool = False
    tally: tuple[int, int] | None = None
    too_few: bool = False
    episodes: int | None = None
    heads: frozenset[str] | None = Field(default=None, exclude=True, repr=False)

    def resting_on(self, heads: Iterable[str]) -> Self:
        return self.model_copy(update={"heads": frozenset(heads)})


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
    """The episodes of one game that can be pooled. `episodes` counts them by status.

    Each of `episode_sets` is places in `bundles`, written as in "0-3,7". Cells that rest on the same ones share a set.
    """

    title: str
    game: str
    rules_version: int
    episodes: dict[str, int]
    conditions: tuple[PlayedUnder, ...]
    findings: tuple[Finding, ...]
    failures: tuple[FailureRemark, ...]
    flags: tuple[FlagRemark, ...]
    notes: tuple[str, ...]
    bundles: tuple[str, ...] = ()
    episode_sets: tuple[str, ...] = ()

    def bundles_of(self, cell: Figure) -> list[str]:
        """The bundles that a cell of this section rests on, relative to the report's source."""
        runs = "" if cell.episodes is None else self.episode_sets[cell.episodes]
        ends = (run.split("-") for run in runs.split(",") if run)
        return [bundle for run in ends for bundle in self.bundles[int(run[0]) : int(run[-1]) + 1]]


class Unread(Frozen):
    bundle: str
    problem: str


class RunReport(Frozen):
    version: Literal[1] = 1
    source: str
    rules: RuleSet
    interval: Scope = "these-tasks"
    sections: tuple[Section, ...]
    unread: tuple[Unread, ...] = ()
    notes: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        return notebook.report_html(self, SCOPES[self.interval].label)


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
    """`difference` is B's score less A's, and its `n` counts `unit`s. Mirrored seats have no `role`.

    `sweep` has the swept values that tell it from other contrasts. It is a `regression` if the whole interval is under
    zero, unless that is only an unchanged opponent's loss to an entrant that changed.
    """

    game: str
    role: str | None
    a: Arm
    b: Arm
    difference: Figure
    unit: Literal["episode", "task"]
    regression: bool
    sweep: dict[str, JsonValue] = {}
    tasks: tuple[TaskPair, ...]
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]


class Comparison(Frozen):
    """`unscored` are entrants of A that played in B too, but completed no episode there."""

    version: Literal[1] = 1
    a: str
    b: str
    rules: RuleSet
    interval: Scope = "these-tasks"
    contrasts: tuple[Contrast, ...]
    unscored: tuple[str, ...] = ()
    unread: tuple[Unread, ...]
    notes: tuple[str, ...]

    def _repr_html_(self) -> str:
        return notebook.comparison_html(self, SCOPES[self.interval].label)
