"""Opens a season file, and checks all that can be checked before anything is played."""

import fnmatch
import glob
import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tiltyard.analysis.design import Layout
from tiltyard.compose.entrants import resolve
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.season import MAX_ENTRANTS, MAX_EPISODES, MAX_TASKS, ScheduleSpec, SeasonSpec
from tiltyard.core.task import Task
from tiltyard.core.validation import Location, validate
from tiltyard.store import tasks as task_store
from tiltyard.store.documents import Document, parse
from tiltyard.store.trees import read_file
from tiltyard.workflows.authoring.approval import require_approval
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, errors_at, read_source


@dataclass(frozen=True)
class Season:
    """`seats` lists each role's entrants, as the file writes them. `places` gives each one's line in the file."""

    spec: SeasonSpec
    game: AnyGame
    tasks: Mapping[str, Task[Any]]
    rules: BaseModel
    schedule: ScheduleSpec
    sources: Mapping[str, EntrantSource]
    seats: tuple[tuple[str, ...], ...]
    places: Mapping[str, str]


def open_season(path: Path) -> Season:
    if os.path.isdir(path):
        raise BadInput(f"{path}: this is a folder. Give a season's YAML file.")
    document = parse(read_file(path).content, str(path))
    spec = document.read_as(SeasonSpec)
    game, tasks = _tasks(spec, document, path.parent)
    rules = validate(game.rules_schema, spec.rules, lambda at: document.where(("rules", *at)))
    listed = _listed(spec, game, document)
    seats = tuple(tuple(texts) for texts in listed)
    places = {text: place for texts in reversed(listed) for text, place in texts.items()}
    schedule = _schedule(spec, game, seats, len(tasks), document)
    sources = {}
    for text in dict.fromkeys(text for texts in seats for text in texts):
        with errors_at(places[text]):
            sources[text] = read_source(text, path.parent)
            for task in tasks.values() if sources[text].free else ():
                resolve(text, game, task)
    if schedule.kind == "adaptive":
        # A field that is too large to fit is refused now, and not once its calibration has been paid for.
        with errors_at(document.where(("schedule",))):
            Layout(sources, {name: task.spec.mechanisms for name, task in tasks.items()})
    _check_budget(spec, list(sources.values()), document)
    return Season(spec, game, tasks, rules, schedule, sources, seats, places)


def _distinct(texts: Sequence[str], at: Location, most: int, document: Document) -> dict[str, str]:
    """Each item of a list, with its place."""
    if not 0 < len(texts) <= most:
        raise BadInput(f"{document.where(at)}: {at[-1]}: list from 1 to {most}, not {len(texts)}.")
    places: dict[str, str] = {}
    for index, text in enumerate(map(str.strip, texts)):
        if text in places:
            raise BadInput(f'{document.where((*at, index))}: "{text}" is listed twice. Keep one.')
        places[text] = document.where((*at, index))
    return places


def _tasks(spec: SeasonSpec, document: Document, folder: Path) -> tuple[AnyGame, dict[str, Task[Any]]]:
    shipped, games = task_store.shipped(), []
    tasks: dict[str, Task[Any]] = {}
    for text, place in _distinct(spec.tasks, ("tasks",), MAX_TASKS, document).items():
        with errors_at(place):
            if len(tasks) + len(references := _references(text, shipped, folder)) > MAX_TASKS:
                raise BadInput(f"this makes more than {MAX_TASKS} tasks. Split the season.")
            for game, task in map(open_task, references):
                require_approval(task)
                games.append(game)
                if game.name != games[0].name:
                    what = text if len(references) == 1 else task.spec.name
                    raise BadInput(
                        f"{what} is a {game.name} task, and the first is a {games[0].name} task. Keep to one."
                    )
                if tasks.setdefault(task.spec.name, task) is not task:
                    raise BadInput(f'two tasks are named "{task.spec.name}". Keep one, or rename one in its task.yaml.')
    return games[0], tasks


def _references(text: str, shipped: Collection[str], folder: Path) -> list[str]:
    """The tasks that one item stands for. A pattern with no slash is for shipped names."""
    path = folder.absolute() / os.path.expanduser(text)
    if text in shipped:
        return [text]
    if text and os.path.exists(path):
        return [str(path)]
    if not set(text) & set("*?["):
        if "/" not in text:
            raise BadInput(unknown("task", text, shipped))
        return [str(path)]
    if "/" in text:
        found = [str(folder.absolute() / each) for each in glob.glob(os.path.expanduser(text), root_dir=folder)]
    else:
        found = fnmatch.filter(shipped, text)
    if not found:
        raise BadInput(
            f'"{text[:200]}" matches no task. `tiltyard task list` shows the names, and a path needs a slash.'
        )
    return sorted(found)


def _listed(spec: SeasonSpec, game: AnyGame, document: Document) -> list[dict[str, str]]:
    """For each role, the entrants that may take it, with their places."""
    if not spec.seats:
        return [_distinct(spec.entrants, ("entrants",), MAX_ENTRANTS, document)] * len(game.roles)
    if spec.entrants:
        raise BadInput(f'{document.where(("seats",))}: "seats" and "entrants" both list entrants. Keep one.')
    for role in spec.seats:
        if role not in game.roles:
            raise BadInput(f"{document.where(('seats', role))}: {unknown('role', role, game.roles)}")
    return [_distinct(spec.seats.get(role, ()), ("seats", role), MAX_ENTRANTS, document) for role in game.roles]


def _schedule(
    spec: SeasonSpec, game: AnyGame, seats: Sequence[Sequence[str]], tasks: int, document: Document
) -> ScheduleSpec:
    mirrored, place = game.rounds is not None, document.where(("schedule",))
    schedule = spec.schedule or ScheduleSpec(kind="round-robin" if mirrored and not spec.seats else "grid")
    if schedule.kind != "grid" and not mirrored:
        raise BadInput(f"{place}: {schedule.kind} needs two mirrored seats, which {game.name} has not. Use grid.")
    if schedule.kind != "grid" and spec.seats:
        raise BadInput(f'{place}: {schedule.kind} chooses the seats itself. List "entrants" instead, or use grid.')
    if mirrored and len({text for texts in seats for text in texts}) < 2:
        raise BadInput(f"{document.where(('entrants',))}: one entrant has no opponent. Add one, such as bot:idle.")
    lineups = math.prod(map(len, seats)) - (len(set(seats[0]) & set(seats[1])) if mirrored else 0)
    if schedule.kind != "adaptive" and (total := lineups * tasks * schedule.repeats) > MAX_EPISODES:
        raise BadInput(f"{place}: this makes {total} episodes, and the limit is {MAX_EPISODES}. Split the season.")
    return schedule


def _check_budget(spec: SeasonSpec, sources: Sequence[EntrantSource], document: Document) -> None:
    if all(source.free for source in sources) or (spec.budget is None) == (spec.seat_budget is None):
        return
    given, absent = ("budget", "seat_budget") if spec.seat_budget is None else ("seat_budget", "budget")
    raise BadInput(
        f'{document.where((given,))}: "{absent}" is missing. Add it: "budget" is the most that the season may spend, '
        'and "seat_budget" the most that one seat may spend in one episode, in US dollars.'
    )
