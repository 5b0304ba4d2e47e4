"""A season with its entrants resolved. It gives each episode's job and greatest cost, and what the journal pins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.core.season import Lineup
from tiltyard.workflows.tournament.capacity import Admission
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, errors_at
from tiltyard.workflows.tournament.executor import Executor
from tiltyard.workflows.tournament.job import Candidate, EpisodeJob, identify
from tiltyard.workflows.tournament.season import Season

SEAT_LIMITS = ("seat_budget", "turns", "tokens")


@dataclass(frozen=True)
class ResolvedSeason:
    """The mappings are keyed by the entrants' names, as bundles record them.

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
