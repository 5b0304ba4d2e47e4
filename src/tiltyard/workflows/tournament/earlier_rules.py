"""A folder whose season was begun before an upgrade changed a game's rules or a shipped task.

Such a game cannot be played on there, since results under two versions are never pooled. Nothing is written for it.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue

from tiltyard.core.errors import BadInput
from tiltyard.core.values import counted
from tiltyard.store import tasks as task_store
from tiltyard.store.journal import read_journal
from tiltyard.workflows.tournament import schedules
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.resolved import GAME, ResolvedPart, resolve_season
from tiltyard.workflows.tournament.resuming import Restored, read_pins, restore
from tiltyard.workflows.tournament.season import Season, SeasonPart

Pins = Mapping[tuple[str, str], JsonValue]


@dataclass(frozen=True)
class FinishedEarlier:
    """`rest` is the season without these `parts`."""

    rest: Season
    parts: tuple[ResolvedPart, ...]
    restored: Restored
    notes: tuple[str, ...]


async def finished_earlier(season: Season, out: Path, backend: str) -> FinishedEarlier | None:
    """None if the folder was begun under today's rules. Raises BadInput if it was left unfinished under others."""
    pins = read_pins(lines := read_journal(out))
    one_of_each = {part.game.name: part for part in season.parts}
    began = {game: words for game, part in one_of_each.items() if (words := _began_under(part, pins, out))}
    if not began:
        return None
    old = [part for part in season.parts if part.game.name in began]
    # A pattern may match tasks that have been shipped since. They were no part of that season.
    then = [
        replace(p, tasks={n: t for n, t in p.tasks.items() if ("", f"the task {n}") in pins} or p.tasks) for p in old
    ]
    parts = (await resolve_season(replace(season, parts=tuple(then)), None, backend)).parts
    restored = restore(season.spec, lines, out)
    cure = "To play under today's rules, choose another folder with --out."
    for part in parts:
        if not _is_finished(part, restored.ledger):
            kept = counted(restored.ledger.statuses["complete"], "complete episode")
            raise BadInput(
                f"{out}: this season was begun under {began[part.given.game.name]}.\n"
                "Results under two versions are never pooled, so it cannot be finished there.\n"
                f"Nothing is lost: `tiltyard rank`, `report` and `view` still read its {kept}.\n{cure}"
            )
    notes = [f"This season was finished under {words}." for words in began.values()]
    if later := {name for part in old for name in part.tasks} - {name for part in then for name in part.tasks}:
        notes.append(f"It did not have these tasks: {', '.join(sorted(later))}.")
    rest = replace(season, parts=tuple(part for part in season.parts if part.game.name not in began))
    return FinishedEarlier(rest, parts, restored, (*notes, cure))


def _began_under(part: SeasonPart, pins: Pins, out: Path) -> str:
    """Empty if no upgrade has changed this game since."""
    name, today = part.game.name, part.game.rules_version
    version = str(pins.get((name, GAME), today)).rpartition(" ")[2]
    if version.isdecimal() and int(version) > today:
        raise BadInput(f"{out}: this season was begun under version {version} of the {name} rules. Upgrade Tiltyard.")
    if version != str(today):
        return f"version {version} of the {name} rules, and this Tiltyard plays version {today}"
    shipped = {path.absolute() for path in task_store.shipped().values()}
    for task_name, task in part.tasks.items():
        if (
            Path(task.path).absolute() in shipped
            and pins.get(("", f"the task {task_name}"), task.digest) != task.digest
        ):
            return f"another version of the shipped task {task_name}"
    return ""


def _is_finished(part: ResolvedPart, ledger: SeasonLedger) -> bool:
    """Episodes are counted and not matched by seed, since the earlier rules may have chosen other seeds."""
    if part.adaptive:
        return not schedules.due_in(part, ledger).lineups
    over = Counter(lineup[:2] for lineup in schedules.begun(part, ledger) if not ledger.is_open(lineup))
    repeats = part.given.schedule.repeats
    return all(over[task, names] >= repeats for task in part.given.tasks for names in part.seatings)
