"""Opens a season, checking all that can be checked before its entrants are resolved."""

import fnmatch
import glob
import json
import logging
import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from tiltyard.analysis.design import Layout
from tiltyard.compose import plugins
from tiltyard.compose.entrants import resolve
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.season import MAX_ENTRANTS, MAX_EPISODES, MAX_TASKS, GameKeys, ScheduleSpec, SeasonSpec
from tiltyard.core.task import Task
from tiltyard.core.validation import Location, validate
from tiltyard.core.values import printable
from tiltyard.store import tasks as task_store
from tiltyard.store.documents import Document, parse
from tiltyard.store.trees import read_file
from tiltyard.workflows.authoring.approval import require_approval
from tiltyard.workflows.tournament import sweeps
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, errors_at, inline_source, read_source
from tiltyard.workflows.tournament.sweeps import SweepAxis, SweptValue


@dataclass(frozen=True)
class SeasonPart:
    """One game, at one point of the sweep. Each part has its own schedule, and its own ranking.

    `settings` are the rules as they were written. `seats` lists each role's entrants, as the file calls them, and
    `places` gives each one's line in the file.
    """

    game: AnyGame
    tasks: Mapping[str, Task[Any]]
    settings: Mapping[str, JsonValue]
    rules: BaseModel
    schedule: ScheduleSpec
    sources: Mapping[str, EntrantSource]
    seats: tuple[tuple[str, ...], ...]
    places: Mapping[str, str]
    sweep: dict[str, JsonValue]


@dataclass(frozen=True)
class Season:
    spec: SeasonSpec
    games: tuple[str, ...]
    parts: tuple[SeasonPart, ...]


def open_season(given: Path | Mapping[str, object]) -> Season:
    """Paths are relative to the file, or for a mapping to the working folder."""
    if isinstance(given, Mapping):
        return _SeasonReader(_MappingDocument.of(given), Path()).read()
    if os.path.isdir(given):
        raise BadInput(f"{given}: this is a folder. Give a season's YAML file.")
    return _SeasonReader(parse(read_file(given).content, str(given)), given.parent).read()


class _MappingDocument(Document):
    """A season that a program wrote. It has no lines, so a place in it is the path of keys that leads there."""

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Document:
        try:
            document = parse(json.dumps(dict(given), default=_plain, ensure_ascii=False).encode(), "season")
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"season: {error}. A season holds only what its YAML file could.") from None
        return cls(document.name, document.data, document.root)

    def where(self, location: Location) -> str:
        return f"{self.name}:{'.'.join(map(str, location))}"


def _plain(value: Any) -> object:
    """Paths, ranges, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value[: MAX_EPISODES + 1])
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds an object of the class {type(value).__name__}")


class _SeasonReader:
    """A level is where keys are written: the top of the file, or one game's entry in `games`."""

    def __init__(self, document: Document, folder: Path) -> None:
        self.document, self.where, self.folder = document, document.where, folder
        self.spec = document.read_as(SeasonSpec)
        self.levels: dict[Location, GameKeys] = {(): self.spec}
        self.levels |= {("games", name): keys for name, keys in self.spec.games.items()}
        self.axes = {at: sweeps.read_axes(keys.sweep, (*at, "sweep"), document) for at, keys in self.levels.items()}
        self.games: dict[str, AnyGame] = {}
        self.tasks: dict[str, Task[Any]] = {}
        self.sources: dict[str, EntrantSource] = {}
        self.left_out: list[Task[Any]] = []
        self.swept: set[str] = set()
        self.episodes = 0

    def read(self) -> Season:
        self._read_tasks()
        self._check_names()
        parts = tuple(part for game in self.games.values() for part in self._parts(game))
        for at, axes in self.axes.items():
            for axis in axes:
                sweeps.check_used(axis, self.sources.values(), used=f"{at}{axis.key}" in self.swept)
        _check_budget(self.spec, list(self.sources.values()), self.document)
        return Season(self.spec, tuple(self.games), parts)

    def _levels_of(self, game: AnyGame) -> dict[Location, GameKeys]:
        """The game's own level comes last, and wins."""
        return {at: keys for at, keys in self.levels.items() if at in ((), ("games", game.name))}

    def _distinct(self, texts: Sequence[str], at: Location, most: int, cure: str = "Keep one") -> dict[str, str]:
        """Each item of a list, with its place."""
        if not 0 < len(texts) <= most:
            raise BadInput(f"{self.where(at)}: {at[-1]}: list from 1 to {most}, not {len(texts)}.")
        places: dict[str, str] = {}
        for index, text in enumerate(map(str.strip, texts)):
            if text in places:
                raise BadInput(f'{self.where((*at, index))}: "{text}" is listed twice. {cure}.')
            places[text] = self.where((*at, index))
        return places

    def _read_tasks(self) -> None:
        shipped = task_store.shipped()
        listing = {at: keys.tasks for at, keys in self.levels.items() if keys.tasks} or {(): ()}
        for name in self.spec.games:
            with errors_at(self.where(("games", name))):
                plugins.game(name)
        for at, texts in listing.items():
            for text, place in self._distinct(texts, (*at, "tasks"), MAX_TASKS).items():
                with errors_at(place):
                    if len(self.tasks) + len(references := _references(text, shipped, self.folder)) > MAX_TASKS:
                        raise BadInput(f"this makes more than {MAX_TASKS} tasks. Split the season.")
                    for game, task in map(open_task, references):
                        if task.spec.unpassable and not self.spec.include_unpassable:
                            self.left_out.append(task)
                        else:
                            self._add_task(game, task, at)
        if self.left_out:
            first = self.left_out[0].spec
            said = (
                f"{self.document.name}: {len(self.left_out)} task(s) that nobody can pass are left out, such as "
                f"{first.name}: {first.unpassable} To play them, add `include_unpassable: true`."
            )
            if not self.tasks:
                raise BadInput(said)
            logging.getLogger(__name__).warning(printable(said))

    def _add_task(self, game: AnyGame, task: Task[Any], at: Location) -> None:
        require_approval(task)
        if at and at[-1] != game.name:
            raise BadInput(f"{task.spec.name} is a {game.name} task, and is listed under {at[-1]}. Move it.")
        if self.tasks.setdefault(task.spec.name, task) is not task:
            raise BadInput(f'two tasks are named "{task.spec.name}". Keep one, or rename one in its task.yaml.')
        self.games.setdefault(game.name, game)

    def _check_names(self) -> None:
        """A rule or a role at the top is for the games that have it, so at least one must."""
        for at, keys in self.levels.items():
            if not (games := [game for game in self.games.values() if at in self._levels_of(game)]):
                raise BadInput(f"{self.where(at)}: the season has no {at[-1]} task. List one, or remove this.")
            rules = {name for game in games for name in game.rules_schema.model_fields}
            roles = {role for game in games for role in game.roles}
            named = [
                *(("key", name, rules, self.where((*at, "rules", name))) for name in keys.rules),
                *(("rule", axis.rule, rules, axis.place) for axis in self.axes[at] if axis.rule),
                *(("role", role, roles, self.where((*at, "seats", role))) for role in keys.seats),
            ]
            if keys.seats and keys.entrants and len(games) == 1:
                raise BadInput(f'{self.where((*at, "seats"))}: "seats" and "entrants" both list entrants. Keep one.')
            for kind, name, known, place in named:
                if name not in known:
                    raise BadInput(f"{place}: {unknown(kind, name, known)}")

    def _parts(self, game: AnyGame) -> Iterator[SeasonPart]:
        tasks = {name: task for name, task in self.tasks.items() if task.spec.game == game.name}
        listed, by_role = self._listed(game)
        seats = tuple(tuple(texts) for texts in listed)
        places = {text: place for texts in reversed(listed) for text, place in texts.items()}
        sources = {text: self.sources[text] for texts in seats for text in texts}
        schedule, place = self._schedule(game, seats, by_role=by_role)
        for text in (text for text, source in sources.items() if source.free):
            with errors_at(places[text]):
                for task in tasks.values():
                    resolve(text, game, task)
        points = sweeps.points(self._axes_of(game, sources.values()))
        if schedule.kind == "adaptive":
            # A field that is too large to fit is refused now, and not once its calibration has been paid for.
            with errors_at(place):
                Layout(sources, {name: task.spec.mechanisms for name, task in tasks.items()})
            self._count(schedule.matches * len(points), place)
        else:
            lineups = math.prod(map(len, seats)) - (len(set(seats[0]) & set(seats[1])) if game.rounds else 0)
            self._count(lineups * len(tasks) * schedule.repeats * len(points), place)
        recorded: set[str] = set()
        for point in points:
            settings, rules = self._rules(game, point)
            sweep = sweeps.record(point, rules, recorded)
            varied = {text: sweeps.apply(point, source, self.folder) for text, source in sources.items()}
            yield SeasonPart(game, tasks, settings, rules, schedule, varied, seats, places, sweep)

    def _count(self, episodes: int, place: str) -> None:
        self.episodes += episodes
        if self.episodes > MAX_EPISODES:
            raise BadInput(
                f"{place}: this makes {self.episodes} episodes, and the limit is {MAX_EPISODES}. Split the season."
            )

    def _axes_of(self, game: AnyGame, sources: Collection[EntrantSource]) -> list[SweepAxis]:
        """Those that change something in this game."""
        axes = {}
        for at in self._levels_of(game):
            for axis in self.axes[at]:
                if axis.rule in game.rules_schema.model_fields or any(map(axis.changes, sources)):
                    axes[axis.key] = axis
                    self.swept.add(f"{at}{axis.key}")
        return list(axes.values())

    def _rules(self, game: AnyGame, point: Sequence[SweptValue]) -> tuple[dict[str, JsonValue], BaseModel]:
        given: dict[str | int, tuple[JsonValue, str]] = {
            name: (value, self.where((*at, "rules", name)))
            for at, keys in self._levels_of(game).items()
            for name, value in keys.rules.items()
            if name in game.rules_schema.model_fields
        }
        given |= {each.axis.rule: (each.value, each.place) for each in point if each.axis.rule and not each.is_default}

        def where(at: Location) -> str:
            place = given[at[0]][1] if at and at[0] in given else self.where(("rules",))
            return place + f": in {game.name}" * (len(self.games) > 1)

        settings = {str(name): value for name, (value, _) in given.items()}
        return settings, validate(game.rules_schema, settings, where)

    def _listed(self, game: AnyGame) -> tuple[list[dict[str, str]], bool]:
        """For each role, the entrants that may take it, with their places. And whether they were listed by role."""
        for at, keys in reversed(self._levels_of(game).items()):
            if keys.seats.keys() & game.roles:
                return [self._entrants(keys.seats.get(role, ()), (*at, "seats", role)) for role in game.roles], True
            if keys.entrants:
                return [self._entrants(keys.entrants, (*at, "entrants"))] * len(game.roles), False
        raise BadInput(f"{self.where(('entrants',))}: entrants: list from 1 to {MAX_ENTRANTS} to play {game.name}.")

    def _entrants(self, items: Sequence[JsonValue], at: Location) -> dict[str, str]:
        texts = [self._entrant(item, (*at, index)) for index, item in enumerate(items[:MAX_ENTRANTS])]
        inline = any(isinstance(item, dict) for item in items)
        cure = "Keep one" + ', or give one another "name"' * inline
        return self._distinct([*texts, *map(str, items[MAX_ENTRANTS:])], at, MAX_ENTRANTS, cure)

    def _entrant(self, item: JsonValue, at: Location) -> str:
        """Reads it, and returns what the season calls it."""
        if isinstance(item, str) and item.strip() in self.sources and not self.sources[item.strip()].inline:
            return item.strip()
        with errors_at(self.where(at)):
            if isinstance(item, dict):
                source = inline_source(item, lambda inside: self.where((*at, *inside)), self.folder)
            else:
                source = read_source(str(item).strip(), self.folder)
            if self.sources.setdefault(source.text, source) != source:
                raise BadInput(f'two entrants are named "{source.text}". Give one another "name".')
        return source.text

    def _schedule(self, game: AnyGame, seats: Sequence[Sequence[str]], *, by_role: bool) -> tuple[ScheduleSpec, str]:
        """With its place."""
        given = [(at, keys.schedule) for at, keys in self._levels_of(game).items() if keys.schedule]
        mirrored = game.rounds is not None
        usual = ScheduleSpec(kind="round-robin" if mirrored and not by_role else "grid")
        at, schedule = given[-1] if given else ((), usual)
        place = self.where((*at, "schedule"))
        if schedule.kind != "grid" and not mirrored:
            own = ', or give each game its own schedule under "games"' * (len(self.games) > 1 and not at)
            raise BadInput(
                f"{place}: {schedule.kind} needs two mirrored seats, which {game.name} has not. Use grid{own}."
            )
        if schedule.kind != "grid" and by_role:
            raise BadInput(f'{place}: {schedule.kind} chooses the seats itself. List "entrants" instead, or use grid.')
        if mirrored and len({text for texts in seats for text in texts}) < 2:
            raise BadInput(f"{self.where(('entrants',))}: one entrant has no opponent. Add one, such as bot:idle.")
        return schedule, place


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


def _check_budget(spec: SeasonSpec, sources: Sequence[EntrantSource], document: Document) -> None:
    if all(source.free for source in sources) or (spec.budget is None) == (spec.seat_budget is None):
        return
    given, absent = ("budget", "seat_budget") if spec.seat_budget is None else ("seat_budget", "budget")
    raise BadInput(
        f'{document.where((given,))}: "{absent}" is missing. Add it: "budget" is the most that the season may spend, '
        'and "seat_budget" the most that one seat may spend in one episode, in US dollars.'
    )
