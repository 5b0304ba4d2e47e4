"""How far a season has to go, for a reader of its folder."""

from pathlib import Path
from typing import NamedTuple

from tiltyard.store.journal import read_plan


class SeasonPlan(NamedTuple):
    """`planned` counts episodes without their retries, so compare it with those that are complete.

    It is None for a folder that records no plan. `at_most` says that the season is adaptive, and may settle sooner.
    """

    planned: int | None
    playing: bool
    at_most: bool


def season_plan(folder: Path) -> SeasonPlan:
    plan, playing = read_plan(folder)
    return SeasonPlan(plan.episodes if plan else None, playing, bool(plan and plan.adaptive))
