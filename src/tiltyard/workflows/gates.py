"""`--fail-under`: which scores must reach a floor, and which do not.

Bots are opponents and baselines, so they are judged only where no one else plays.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from tiltyard.core.episode import Entrant, Result
from tiltyard.core.errors import BadInput
from tiltyard.core.season import sweep_words

if TYPE_CHECKING:
    from tiltyard.workflows.tournament.runner import SeasonSummary

# A mean of floats must not fall short of a floor that it equals.
_ROUNDING = 1e-9


def check_floor(floor: float | None) -> None:
    if floor is not None and not 0 <= floor <= 100:
        raise BadInput(f"--fail-under takes a score from 0 to 100, not {floor:g}.")


def _judged(entrant: Entrant, everyone: Sequence[Entrant]) -> bool:
    return entrant.harness != "bot" or all(each.harness == "bot" for each in everyone)


def _under(who: str, score: float, floor: float) -> list[str]:
    return [f"{who} scores {score:g}, which is under {floor:g}."] if score + _ROUNDING < floor else []


def episode_shortfalls(result: Result, entrants: Sequence[Entrant], floor: float) -> list[str]:
    """A sentence for each reason that the episode does not pass."""
    if result.status != "complete":
        return [f"The episode is {result.status}, so it has no score to hold against {floor:g}."]
    seats = [seat for seat, entrant in zip(result.seats, entrants, strict=True) if _judged(entrant, entrants)]
    return [line for seat in seats for line in _under(f"{seat.entrant} as {seat.role}", seat.score, floor)]


def season_shortfalls(summary: "SeasonSummary", floor: float) -> Iterator[str]:
    """An entrant's score is the mean of its means on each task, in each part and each role that is not mirrored."""
    if summary.ending not in ("finished", "settled") or summary.abandoned:
        yield f"Some episodes have no result, so the season cannot pass {floor:g}."
    everyone = [entrant for part in summary.parts for entrant in part.entrants.values()]
    for part in summary.parts:
        game = part.given.game
        roles = [f" as {role}" * (len(game.roles) > 1 and not game.rounds) for role in game.roles]
        scores: dict[tuple[str, str], dict[str, list[float]]] = {
            (name, role): defaultdict(list) for role, names in zip(roles, part.seats, strict=True) for name in names
        }
        for played in summary.ledger.played:
            if played.status == "complete" and part.includes(lineup := played.lineup):
                for name, role, score in zip(lineup.entrants, roles, played.scores, strict=True):
                    scores.get((name, role), defaultdict(list))[lineup.task].append(score)
        where = f" in {game.name}" + f" with {sweep_words(part.given.sweep)}" * bool(part.sweep)
        for (name, role), by_task in scores.items():
            if not _judged(part.entrants[name], everyone):
                continue
            if by_task:
                yield from _under(f"{name}{role}{where}", fmean(map(fmean, by_task.values())), floor)
            else:
                yield f"{name}{role}{where} has no complete episode."
