"""Which episodes a season plays next. A schedule keeps no state: it works from the ledger, so it resumes anywhere."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter

from tiltyard.analysis.scheduler import next_batch
from tiltyard.core.season import Lineup, episode_seed
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.recovery import SeasonEnding
from tiltyard.workflows.tournament.resolved import ResolvedPart, ResolvedSeason


@dataclass(frozen=True)
class Due:
    """`ending` is why the season is over, if there are no lineups."""

    lineups: Sequence[Lineup]
    ending: SeasonEnding = "finished"


def every_lineup(part: ResolvedPart) -> list[Lineup]:
    """A grid, or a round robin, which is the grid of two mirrored seats.

    Each repeat is shuffled, so that a season cut short by its budget is a fair sample of the whole.
    """
    game, tasks, lineups = part.given.game, part.given.tasks, []
    chance = random.Random(part.seed)
    for repeat in range(part.given.schedule.repeats):
        seeds = {task: episode_seed(part.seed, task, repeat) for task in tasks}
        if game.seeds_in_turn:
            seeds = dict.fromkeys(tasks, episode_seed(part.seed, "", 0) + repeat)
        lap = [Lineup(task, names, seed, part.sweep) for task, seed in seeds.items() for names in part.seatings]
        lineups += chance.sample(lap, len(lap))
    return lineups


def begun(part: ResolvedPart, ledger: SeasonLedger) -> list[Lineup]:
    return [lineup for lineup in ledger.histories if part.includes(lineup)]


def abandoned(parts: Sequence[ResolvedPart], ledger: SeasonLedger) -> int:
    given_up = filter(ledger.is_abandoned, ledger.histories)
    return sum(any(part.includes(lineup) for part in parts) for lineup in given_up)


def remaining(resolved: ResolvedSeason, ledger: SeasonLedger) -> int:
    """The most episodes that are still to play, without their retries."""
    return sum(remaining_in(part, ledger) for part in resolved.parts)


def remaining_in(part: ResolvedPart, ledger: SeasonLedger) -> int:
    if not part.adaptive:
        return sum(map(ledger.is_open, every_lineup(part)))
    so_far = begun(part, ledger)
    return sum(map(ledger.is_open, so_far)) + max(0, part.given.schedule.matches - len(so_far))


def due(resolved: ResolvedSeason, ledger: SeasonLedger) -> Due:
    """The parts advance together, so that the end of the budget favours no game and no swept value."""
    found = [due_in(part, ledger) for part in resolved.parts]
    spread = [((n + 0.5) / len(each.lineups), lineup) for each in found for n, lineup in enumerate(each.lineups)]
    ending: SeasonEnding = "settled" if any(each.ending == "settled" for each in found) else "finished"
    return Due([lineup for _, lineup in sorted(spread, key=itemgetter(0))], ending)


def due_in(part: ResolvedPart, ledger: SeasonLedger) -> Due:
    if not part.adaptive:
        return Due([lineup for lineup in every_lineup(part) if ledger.is_open(lineup)])
    schedule, so_far = part.given.schedule, begun(part, ledger)
    unfinished = [lineup for lineup in so_far if ledger.is_open(lineup)]
    if unfinished or len(so_far) >= schedule.matches:
        return Due(unfinished)
    found = (played.match(*played.lineup[:2]) for played in ledger.played if part.includes(played.lineup))
    matches = sorted(filter(None, found), key=repr)
    tasks = {name: task.spec.mechanisms for name, task in part.given.tasks.items()}
    entrants, taken, lineups = list(part.sources), set(so_far), []
    for a, b, task in next_batch(schedule, part.seed, entrants, tasks, matches, len(so_far)):
        repeats = (Lineup(task, (a, b), episode_seed(part.seed, task, repeat), part.sweep) for repeat in count())
        lineups.append(next(lineup for lineup in repeats if lineup not in taken))
        taken.add(lineups[-1])
    return Due(lineups, "settled")
