"""Which episodes a season plays next. A schedule keeps no state: it works from the ledger, so it resumes anywhere."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, product

from tiltyard.analysis.scheduler import next_batch
from tiltyard.core.season import Lineup, episode_seed
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.recovery import SeasonEnding
from tiltyard.workflows.tournament.season import ResolvedSeason


@dataclass(frozen=True)
class Due:
    """`ending` is why the season is over, if there are no lineups."""

    lineups: Sequence[Lineup]
    ending: SeasonEnding = "finished"


def every_lineup(resolved: ResolvedSeason) -> list[Lineup]:
    """A grid, or a round robin, which is the grid of two mirrored seats.

    Each repeat is shuffled, so that a season cut short by its budget is a fair sample of the whole.
    """
    season, lineups = resolved.season, []
    mirrored = season.game.rounds is not None
    seatings = [names for names in product(*resolved.seats) if not (mirrored and names[0] == names[1])]
    chance = random.Random(season.spec.seed)
    for repeat in range(season.schedule.repeats):
        seeds = {task: episode_seed(season.spec.seed, task, repeat) for task in season.tasks}
        if season.game.seeds_in_turn:
            seeds = dict.fromkeys(season.tasks, episode_seed(season.spec.seed, "", 0) + repeat)
        lap = [Lineup(task, names, seed) for task, seed in seeds.items() for names in seatings]
        lineups += chance.sample(lap, len(lap))
    return lineups


def begun(resolved: ResolvedSeason, ledger: SeasonLedger) -> list[Lineup]:
    return [lineup for lineup in ledger.histories if resolved.includes(lineup)]


def remaining(resolved: ResolvedSeason, ledger: SeasonLedger) -> int:
    """The most episodes that are still to play, without their retries."""
    schedule = resolved.season.schedule
    if schedule.kind != "adaptive":
        return sum(map(ledger.is_open, every_lineup(resolved)))
    so_far = begun(resolved, ledger)
    return sum(map(ledger.is_open, so_far)) + max(0, schedule.matches - len(so_far))


def due(resolved: ResolvedSeason, ledger: SeasonLedger) -> Due:
    season = resolved.season
    if season.schedule.kind != "adaptive":
        return Due([lineup for lineup in every_lineup(resolved) if ledger.is_open(lineup)])
    so_far = begun(resolved, ledger)
    unfinished = [lineup for lineup in so_far if ledger.is_open(lineup)]
    if unfinished or len(so_far) >= season.schedule.matches:
        return Due(unfinished)
    found = (played.match(*played.lineup[:2]) for played in ledger.played if resolved.includes(played.lineup))
    matches = sorted(filter(None, found), key=repr)
    tasks = {name: task.spec.mechanisms for name, task in season.tasks.items()}
    entrants, taken, lineups = list(resolved.sources), set(so_far), []
    for a, b, task in next_batch(season.schedule, season.spec.seed, entrants, tasks, matches, len(so_far)):
        repeats = (Lineup(task, (a, b), episode_seed(season.spec.seed, task, repeat)) for repeat in count())
        lineups.append(next(lineup for lineup in repeats if lineup not in taken))
        taken.add(lineups[-1])
    return Due(lineups, "settled")
