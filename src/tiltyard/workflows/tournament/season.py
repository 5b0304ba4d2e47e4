"""Opens a season file and resolves its entrants, checking all that can be checked before anything is played."""

import fnmatch
import glob
import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from tiltyard.analysis.design import Layout
from tiltyard.compose.entrants import resolve
from tiltyard.compose.tasks import open_task
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.season import MAX_ENTRANTS, MAX_EPISODES, MAX_TASKS, Lineup, ScheduleSpec, SeasonSpec
from tiltyard.core.task import Task
from tiltyard.core.validation import Location, validate
from tiltyard.store import tasks as task_store
from tiltyard.store.documents import Document, parse
from tiltyard.store.trees import read_file
from tiltyard.workflows.authoring.approval import require_approval
from tiltyard.workflows.tournament.capacity import Admission
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, errors_at, read_source
from tiltyard.workflows.tournament.executor import Executor
from tiltyard.workflows.tournament.job import Candidate, EpisodeJob, identify

SEAT_LIMITS = ("seat_budget", "turns", "tokens")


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


@dataclass(frozen=True)
class ResolvedSeason:
    """Gives each episode's job and greatest cost. The mappings are keyed by the entrants' names, as in bundles.

    `check_ceilings` has the most that a check of its provider can cost, for each entrant that has a model.
    """

    season: Season
    backend: str
    sources: Mapping[str, EntrantSource]
    entrants: Mapping[str, Entrant]
    seats: tuple[tuple[str, ...], ...]
    candidates: Mapping[str, Candidate]
    check_ceilings: Mapping[str, float]

    def job(self, lineup: Lineup, attempt: int) -> EpisodeJob:
        spec, sources = self.season.spec, tuple(self.sources[name] for name in lineup.entrants)
        task = self.season.tasks[lineup.task]
        return EpisodeJob(
            task, sources, spec.rules, self.backend, spec.seat_budget, lineup.seed, attempt, spec.turns, spec.tokens
        )

    def ceiling_usd(self, entrants: Sequence[str]) -> float:
        """The most that their seats can spend in one episode."""
        return (self.season.spec.seat_budget or 0.0) * sum(not self.sources[name].free for name in entrants)

    def checks_usd(self, entrants: Sequence[str]) -> float:
        return sum(self.check_ceilings.get(name, 0.0) for name in entrants)

    def includes(self, lineup: Lineup) -> bool:
        """False for an episode whose task or entrant has since left the season."""
        return lineup.task in self.season.tasks and all(name in self.sources for name in lineup.entrants)

    def admission(self, jobs: int | None) -> Admission:
        season, cpus, memory = self.season, 0.0, 0
        for task in season.tasks.values():
            plan = season.game.plan(task, season.rules)
            limits = [host.limits for host in plan.topology.hosts if host.name in plan.seat_hosts.values()]
            cpus = max(cpus, sum(limit.cpus for limit in limits))
            memory = max(memory, sum(limit.memory_mb for limit in limits))
        return Admission(season.spec.reserve.cpus or cpus or 1, season.spec.reserve.memory_mb or memory or 1024, jobs)

    def pins(self) -> dict[str, JsonValue]:
        season = self.season
        limits = season.spec.model_dump(include=set(SEAT_LIMITS))
        return {
            "the game": f"{season.game.name}, rules version {season.game.rules_version}",
            "the seed": season.spec.seed,
            **({} if all(e.free for e in self.sources.values()) else limits),
            **{f"the rule {name}": value for name, value in season.rules.model_dump(mode="json").items()},
            **{f"the task {name}": task.digest for name, task in season.tasks.items()},
            **{
                f"the entrant {name}": entrant.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
                for name, entrant in self.entrants.items()
            },
        }


async def resolve_season(season: Season, executor: Executor | None, backend: str) -> ResolvedSeason:
    """Entrants are resolved by the executor, since only it has their keys. With no executor, keys go unchecked."""
    task, spec = next(iter(season.tasks.values())), season.spec
    pinned: dict[str, Entrant] = {}
    sources: dict[str, EntrantSource] = {}
    candidates: dict[str, Candidate] = {}
    check_ceilings: dict[str, float] = {}
    for text, source in season.sources.items():
        with errors_at(season.places[text]):
            roles = tuple(role for role, texts in zip(season.game.roles, season.seats, strict=True) if text in texts)
            candidate = Candidate(task, source, roles, backend, spec.seat_budget)
            pinned[text] = await executor.validate(candidate) if executor else identify(candidate)
            if sources.setdefault(name := pinned[text].name, source) is not source:
                raise BadInput(f'{text} and {sources[name].text} are both named "{name}". Rename one.')
            candidates[name] = candidate
            if executor and pinned[text].model:
                check_ceilings[name] = await executor.check_ceiling(candidate)
    seats = tuple(tuple(pinned[text].name for text in texts) for texts in season.seats)
    entrants = {entrant.name: entrant for entrant in pinned.values()}
    return ResolvedSeason(season, backend, sources, entrants, seats, candidates, check_ceilings)
