"""One attempt at an episode, and one entrant to check, as plain data that another process or machine can use."""

import contextlib
import dataclasses
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from tiltyard.agents.human import HUMAN
from tiltyard.compose import plugins
from tiltyard.compose.entrant_files import EntrantEntry
from tiltyard.compose.entrants import admit, resolve
from tiltyard.compose.episode import compose
from tiltyard.core.deployer import Progress
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, DiskFailure, Fault
from tiltyard.core.models import ProviderChecked
from tiltyard.core.task import Task
from tiltyard.engine.context import Episode
from tiltyard.engine.player import Player, check_ceiling_usd, check_player, install_software
from tiltyard.workflows.tournament.entrant_sources import EntrantSource

_COPIES = "tiltyard-entrants-"


@dataclass(frozen=True)
class EpisodeJob:
    """It holds no key: an entrant names the variable, which is read where the job is played."""

    task: Task[Any]
    sources: tuple[EntrantSource, ...]
    settings: Mapping[str, object]
    backend: str
    budget: float | None = None
    seed: int = 0
    attempt: int = 1
    turns: int | None = None
    tokens: int | None = None
    sweep: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """One entrant, and the roles in which it must be able to play."""

    task: Task[Any]
    source: EntrantSource
    roles: tuple[str, ...]
    backend: str
    budget: float | None


@dataclass(frozen=True)
class Identified:
    """A candidate as it resolves on one machine, and what its owner should know before it plays."""

    entrant: Entrant
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class JobOutcome:
    """`lost` means that the attempt may have been played, and paid for, although no bundle came back.

    `fault` says who caused the `failure`, if the episode's process could tell.
    """

    bundle: Path | None = None
    failure: str = ""
    not_ready: bool = False
    lost: bool = False
    fault: Fault | None = None


@contextlib.contextmanager
def _temporary_copies(sources: Sequence[EntrantSource]) -> Iterator[list[str | EntrantEntry]]:
    """The entrants as `tiltyard run` would take them. Errors name the original files and not the copies."""
    with contextlib.ExitStack() as stack:
        try:
            root = stack.enter_context(tempfile.TemporaryDirectory(prefix=_COPIES))
            given = [source.write_to(Path(root)) for source in sources]
        except OSError as error:
            raise DiskFailure(f"cannot copy the entrants' files to a temporary folder: {error.strerror}") from error
        try:
            yield given
        except BadInput as error:
            raise BadInput(_with_original_paths(str(error))) from None


def _with_original_paths(message: str) -> str:
    return re.sub(re.escape(os.path.join(tempfile.gettempdir(), _COPIES)) + r"\w+", "", message)


def _renamed(entrant: Entrant, given: str | EntrantEntry, source: EntrantSource) -> Entrant:
    """An entrant that is named after its path is named as the season file has it, wherever it plays."""
    if isinstance(given, EntrantEntry):
        return entrant
    return entrant.model_copy(update={"name": entrant.name.replace(given, source.text)})


def assemble(job: EpisodeJob, keep_files: contextlib.ExitStack | None = None) -> Episode:
    """With `keep_files`, the entrants' files stay until that ends, for a plug-in that imports as it plays."""
    game = plugins.game(job.task.spec.game)
    with contextlib.ExitStack() as briefly:
        given = (keep_files or briefly).enter_context(_temporary_copies(job.sources))
        episode = compose(
            game,
            job.task,
            given,
            job.settings,
            seed=job.seed,
            budget=job.budget,
            turns=job.turns,
            tokens=job.tokens,
            attempt=job.attempt,
        )
    players = (
        dataclasses.replace(player, entrant=_renamed(player.entrant, text, source))
        for player, text, source in zip(episode.players, given, job.sources, strict=True)
    )
    return dataclasses.replace(episode, players=tuple(players), sweep=job.sweep)


def identify(candidate: Candidate) -> Identified:
    """Resolves the entrant's name and version, which needs no provider key."""
    with _temporary_copies([candidate.source]) as (given,):
        player = resolve(given, plugins.game(candidate.task.spec.game), candidate.task)
    entrant = _renamed(player.entrant, given, candidate.source)
    if entrant.harness == HUMAN:
        raise BadInput(
            "human cannot play in a tournament, whose episodes have no terminal. Remove it, and play its episodes "
            "with: tiltyard run TASK human --out DIR"
        )
    if (plays := plugins.only_role(player.agent)) and (others := set(candidate.roles) - {plays}):
        raise BadInput(
            f"{entrant.name} plays only the {plays}, and not the {min(others)}. List it as `seats: {{{plays}: [...]}}`."
        )
    return Identified(entrant, tuple(map(_with_original_paths, player.warnings)))


def validate(candidate: Candidate) -> Identified:
    """The entrant as it resolves on this machine. Raises BadInput if it could not play here."""
    plugins.deployer(candidate.backend)
    found = identify(candidate)
    for role in candidate.roles:
        _admitted(candidate, role)
    return found


def _admitted(candidate: Candidate, role: str) -> Player:
    with _temporary_copies([candidate.source]) as (given,):
        return admit(given, plugins.game(candidate.task.spec.game), candidate.task, role, candidate.budget)


async def install(candidate: Candidate, progress: Progress) -> None:
    """Builds the entrant's packages on this machine, so that a mistake in them stops a season before it begins."""
    await install_software([_admitted(candidate, candidate.roles[0])], plugins.deployer(candidate.backend), progress)


def check_ceiling(candidate: Candidate) -> float:
    """The most that `check` can cost. Both are for an entrant that has a model."""
    return check_ceiling_usd(_admitted(candidate, candidate.roles[0]))


async def check(candidate: Candidate) -> ProviderChecked:
    return (await check_player(candidate.roles[0], _admitted(candidate, candidate.roles[0])))[1]
