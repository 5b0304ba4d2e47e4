"""A ranking, as it is printed and as `--json` gives it."""

from typing import Literal

from pydantic import JsonValue

from tiltyard.analysis import notebook
from tiltyard.analysis.findings import SCOPES, Scope, Unread
from tiltyard.core.matches import PROVISIONAL_BELOW
from tiltyard.core.values import Frozen, counted

RankingModel = Literal["latent", "bradley-terry", "means", "mixed"]
FEW_TASKS = 5
_TITLES = {"latent": "Expected scores", "bradley-terry": "Bradley-Terry log strengths", "means": "Mean scores"}
_SCORES = {
    "latent": "what the entrant would average against every other on every task, from 0 to 100",
    "bradley-terry": "a lead of 1 means odds of 2.7 to 1 of winning a match",
    "means": "the mean of each task's mean, from 0 to 100, so that every task counts once",
}


class Speciality(Frozen):
    """In logits, above or below the entrant's own general ability."""

    mechanism: str
    attack: float
    defense: float


class Standing(Frozen):
    """`low` and `high` bound a 90% interval. A value that the input or the model does not give is None.

    `n` counts the unit that the interval uses. With `too_few` of them, it spans the whole scale. `cost_estimated` says
    that the cost includes calls whose usage the provider did not report. `game` and `sweep` are given in a ranking that
    has divisions.
    """

    name: str
    role: str | None = None
    game: str | None = None
    sweep: dict[str, JsonValue] = {}
    score: float
    strength: float | None = None
    low: float
    high: float
    n: int
    too_few: bool = False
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
    """Results that cannot be pooled are ranked apart, in `divisions`, each with a `label` that says what it holds. The
    whole then lists all of their entrants, and its model is "mixed" if theirs differ.

    `forfeits` gives, for each entrant that won any round by its opponent's forfeit, those rounds and all of its rounds.
    """

    model: RankingModel
    interval: Scope = "these-tasks"
    label: str = ""
    matches: int
    entrants: tuple[Standing, ...]
    tasks: tuple[TaskStanding, ...] = ()
    head_to_head: tuple[HeadToHead, ...] = ()
    cross_check: CrossCheck | None = None
    next: tuple[NextMatch, ...] = ()
    forfeits: dict[str, tuple[int, int]] = {}
    divisions: tuple["Leaderboard", ...] = ()
    notes: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()

    def _repr_html_(self) -> str:
        return notebook.leaderboard_html(self)

    @property
    def title(self) -> str:
        unit = ("episode", "episodes") if self.model == "means" else ("match", "matches")
        scores, played = _TITLES.get(self.model, "Scores"), counted(self.matches, *unit)
        return f"{scores} from {played}, with 90% intervals {SCOPES[self.interval].label}"

    @property
    def terms(self) -> dict[str, str]:
        """What each heading of a leaderboard means, for the terminal and the viewer alike."""
        few = f"{FEW_TASKS} tasks" if self.model == "means" else f"{PROVISIONAL_BELOW} matches"
        return {
            "strength" if self.model == "bradley-terry" else "score": _SCORES.get(self.model, ""),
            "90% interval": SCOPES[self.interval].meaning,
            "rank": "the places that it could hold, so 3-4 means third or fourth",
            "attack": "the expected share of rounds in which its attack wins, by a capture or a forfeit",
            "defense": "the expected share of rounds in which its defense holds",
            "availability": "the expected share of health checks that its service passes",
            "won": "the share of matches in which it had the higher score, with a tie as half",
            "played": "its complete episodes",
            "tasks": "the tasks that the interval rests on",
            "void": "episodes that do not count, because something other than the entrants failed",
            "mean cost": "the mean cost of its complete episodes",
            "*": f"provisional, because this entrant has itself played fewer than {few}",
        }
