"""A ranking, as it is printed and as `--json` gives it."""

from typing import Literal

from tiltyard.analysis.findings import Unread
from tiltyard.core.matches import PROVISIONAL_BELOW
from tiltyard.core.values import Frozen, counted

RankingModel = Literal["latent", "bradley-terry", "means"]
FEW_TASKS = 5
_TITLES = {
    "latent": "Expected scores from {}, with 90% intervals",
    "bradley-terry": "Bradley-Terry log strengths from {}, with 90% intervals",
    "means": "Mean scores from {}, with 90% intervals clustered by task",
}


class Speciality(Frozen):
    """In logits, above or below the entrant's own general ability."""

    mechanism: str
    attack: float
    defense: float


class Standing(Frozen):
    """`low` and `high` bound a 90% interval. A value that the input or the model does not give is None.

    `cost_estimated` says that the cost includes calls whose usage the provider did not report.
    """

    name: str
    role: str | None = None
    score: float
    strength: float | None = None
    low: float
    high: float
    rank_low: int | None = None
    rank_high: int | None = None
    matches: int
    void: int | None = None
    provisional: bool
    win_rate: float | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    parts: dict[str, float] | None = None
    abilities: dict[str, float] | None = None
    specialities: tuple[Speciality, ...] = ()


class TaskStanding(Frozen):
    """`difficulty` is in logits above the mean task's, and `margin` is half the width of its 90% interval."""

    name: str
    mechanisms: tuple[str, ...]
    matches: int
    difficulty: float
    margin: float
    discrimination: float


class HeadToHead(Frozen):
    """`p` is from a two-sided sign test, and `p_adjusted` allows for every pair having been tested (Holm)."""

    a: str
    b: str
    wins: int
    losses: int
    ties: int
    p: float
    p_adjusted: float


class CrossCheck(Frozen):
    """Bradley-Terry on the same matches. `kendall_tau` is None if either model ties every entrant."""

    strengths: dict[str, float]
    regularised: bool
    kendall_tau: float | None


class NextMatch(Frozen):
    a: str
    b: str
    task: str | None


class Leaderboard(Frozen):
    model: RankingModel
    matches: int
    entrants: tuple[Standing, ...]
    tasks: tuple[TaskStanding, ...] = ()
    head_to_head: tuple[HeadToHead, ...] = ()
    cross_check: CrossCheck | None = None
    next: tuple[NextMatch, ...] = ()
    notes: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()

    @property
    def title(self) -> str:
        unit = ("episode", "episodes") if self.model == "means" else ("match", "matches")
        return _TITLES[self.model].format(counted(self.matches, *unit))

    @property
    def provisional_below(self) -> str:
        return f"{FEW_TASKS} tasks" if self.model == "means" else f"{PROVISIONAL_BELOW} matches"
