"""A season whose entrants are known by name and version. It gives each episode's job, and what the folder pins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from pydantic import JsonValue

from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.core.season import Lineup, sweep_key
from tiltyard.workflows.tournament.capacity import Admission
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, errors_at
from tiltyard.workflows.tournament.executor import Executor
from tiltyard.workflows.tournament.job import Candidate, EpisodeJob, identify
from tiltyard.workflows.tournament.season import Season, SeasonPart

SEAT_LIMITS = ("seat_budget", "turns", "tokens")
GAME = "the game"


@dataclass(frozen=True)
class ResolvedPart:
    """The entrants are under their names, as in bundles. `seed` is the season's."""

    given: SeasonPart
    seed: int
    sources: Mapping[str, EntrantSource]
    entrants: Mapping[str, Entrant]
    seats: tuple[tuple[str, ...], ...]

    @cached_property
    def sweep(self) -> str:
        return sweep_key(self.given.sweep)

    @property
    def adaptive(self) -> bool:
        return self.given.schedule.kind == "adaptive"

    @cached_property
    def seatings(self) -> list[tuple[str, ...]]:
        mirrored = self.given.game.rounds is not None
        return [names for names in product(*self.seats) if not (mirrored and names[0] == names[1])]

    def includes(self, lineup: Lineup) -> bool:
        """False also for an episode whose task or entrant has since left the season."""
        here = lineup.sweep == self.sweep and lineup.task in self.given.tasks
        return here and all(name in self.sources for name in lineup.entrants)

    def pins(self) -> dict[str, JsonValue]:
        """What holds for this game. A swept rule is not pinned, and an entrant is pinned for each swept value."""
        game, rules = self.given.game, self.given.rules.model_dump(mode="json")
        pins: dict[str, JsonValue] = {GAME: f"{game.name}, rules version {game.rules_version}"}
        pins |= {f"the rule {name}": it for name, it in rules.items() if f"rules.{name}" not in self.given.sweep}
        for name, entrant in self.entrants.items():
            what = f"the entrant {name}" + (f" with {swept}" if (swept := self.sources[name].swept) else "")
            pins[what] = entrant.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
        return pins


@dataclass(frozen=True)
class ResolvedSeason:
    """`check_ceilings` has the most that a check of its provider can cost, for each entrant that has a model.

    `candidates` are the entrants as those checks take them, and `warnings` are about entrants, each once.
    """

    season: Season
    backend: str
    parts: tuple[ResolvedPart, ...]
    candidates: Mapping[str, Candidate]
    check_ceilings: Mapping[str, float]
    warnings: tuple[str, ...]

    @cached_property
    def bots(self) -> set[str]:
        return {name for name, candidate in self.candidates.items() if candidate.source.free}

    @property
    def only_bots(self) -> bool:
        return self.bots == self.candidates.keys()

    def job(self, lineup: Lineup, attempt: int) -> EpisodeJob:
        spec, part = self.season.spec, next(part for part in self.parts if part.includes(lineup))
        return EpisodeJob(
            part.given.tasks[lineup.task],
            tuple(part.sources[name] for name in lineup.entrants),
            part.given.settings,
            self.backend,
            spec.seat_budget,
            lineup.seed,
            attempt,
            spec.turns,
            spec.tokens,
            part.given.sweep,
        )

    def ceiling_usd(self, entrants: Sequence[str]) -> float:
        """The most that their seats can spend in one episode."""
        return (self.season.spec.seat_budget or 0.0) * sum(name not in self.bots for name in entrants)

    def checks_usd(self, entrants: Sequence[str]) -> float:
        return sum(self.check_ceilings.get(name, 0.0) for name in entrants)

    def admission(self, jobs: int | None) -> Admission:
        """Every episode reserves what the largest needs."""
        reserve, cpus, memory = self.season.spec.reserve, 0.0, 0
        distinct = {(part.game.name, part.rules.model_dump_json()): part for part in self.season.parts}
        for plan in (part.game.plan(task, part.rules) for part in distinct.values() for task in part.tasks.values()):
            limits = [host.limits for host in plan.topology.hosts if host.name in plan.seat_hosts.values()]
            cpus = max(cpus, sum(limit.cpus for limit in limits))
            memory = max(memory, sum(limit.memory_mb for limit in limits))
        return Admission(reserve.cpus or cpus or 1, reserve.memory_mb or memory or 1024, jobs)

    def pins(self) -> dict[tuple[str, str], JsonValue]:
        """By game, which is empty for the season as a whole, and by what is pinned."""
        spec = self.season.spec
        shared: dict[str, JsonValue] = {
            "the seed": spec.seed,
            **({} if self.only_bots else spec.model_dump(include=set(SEAT_LIMITS))),
            **{f"the task {name}": task.digest for part in self.parts for name, task in part.given.tasks.items()},
        }
        own = {(part.given.game.name, what): value for part in self.parts for what, value in part.pins().items()}
        return {("", what): value for what, value in shared.items()} | own


async def resolve_season(season: Season, executor: Executor | None, backend: str) -> ResolvedSeason:
    """Entrants are resolved by the executor, since only it has their keys. With no executor, keys go unchecked."""
    candidates: dict[str, Candidate] = {}
    check_ceilings: dict[str, float] = {}
    warnings: dict[str, None] = {}
    known: dict[tuple[str, str, str], Entrant] = {}

    async def resolve(part: SeasonPart, source: EntrantSource) -> Entrant:
        roles = tuple(role for role, texts in zip(part.game.roles, part.seats, strict=True) if source.text in texts)
        candidate = Candidate(next(iter(part.tasks.values())), source, roles, backend, season.spec.seat_budget)
        found = await executor.validate(candidate) if executor else identify(candidate)
        entrant = found.entrant
        warnings.update(dict.fromkeys(found.warnings))
        if (other := candidates.setdefault(entrant.name, candidate).source.text) != source.text:
            raise BadInput(f'{source.text} and {other} are both named "{entrant.name}". Rename one.')
        if executor and entrant.model:
            ceiling = await executor.check_ceiling(candidate)
            check_ceilings[entrant.name] = max(ceiling, check_ceilings.get(entrant.name, 0))
        return entrant

    parts = []
    for part in season.parts:
        pinned = {}
        for text, source in part.sources.items():
            if (key := (part.game.name, text, source.swept)) not in known:
                with errors_at(part.places[text]):
                    known[key] = await resolve(part, source)
            pinned[text] = known[key]
        sources = {entrant.name: part.sources[text] for text, entrant in pinned.items()}
        seats = tuple(tuple(pinned[text].name for text in texts) for texts in part.seats)
        parts.append(ResolvedPart(part, season.spec.seed, sources, {it.name: it for it in pinned.values()}, seats))
    return ResolvedSeason(season, backend, tuple(parts), candidates, check_ceilings, tuple(warnings))
