"""One attempt at an episode, as plain data, and the process that plays it.

The process reads its job from standard input, and stops cleanly when that is closed. So it cannot outlive
whoever started it, even if they are killed.
"""

import contextlib
import dataclasses
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import anyio
from pydantic import JsonValue

from tiltyard.agents.human import HUMAN
from tiltyard.compose import plugins
from tiltyard.compose.entrant_files import EntrantEntry
from tiltyard.compose.entrants import admit, resolve
from tiltyard.compose.episode import compose
from tiltyard.core.deployer import Progress
from tiltyard.core.episode import Entrant, Manifest
from tiltyard.core.errors import BadInput, DiskFailure, Fault, NotReady, TiltyardError, explain, fault_of, leaves
from tiltyard.core.models import ProviderChecked
from tiltyard.core.task import Task
from tiltyard.core.values import as_text
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.engine.player import Player, check_ceiling_usd, check_player, install_software
from tiltyard.engine.start_queue import SlotWait
from tiltyard.workflows.tournament.entrant_sources import EntrantSource

# How long a process that was told to stop may take to seal its bundle.
GRACE_SECONDS = 60
_COPIES = "tiltyard-entrants-"
_BOOT = f"from {__name__} import main; main()"
_LOOK_SECONDS = 0.25
# Hears of an episode's wait for a start slot, and then gets None when the wait is over.
Waiting = Callable[[SlotWait | None], None]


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


async def play(job: EpisodeJob, out: Path, waiting: Waiting, inherited: Sequence[int] = ()) -> JobOutcome:
    # In memory, so that the process can still report a full disk.
    with open(os.memfd_create("report"), "w+b") as report, open(os.memfd_create("log"), "w+b") as log:
        # In a session of its own, so that Ctrl-C reaches the tournament alone.
        process = await anyio.open_process(
            [sys.executable, "-P", "-c", _BOOT, str(out.absolute()), str(report.fileno())],
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=[report.fileno(), *inherited],
            start_new_session=True,
        )
        assert process.stdin
        try:
            with contextlib.suppress(anyio.BrokenResourceError, ConnectionError):
                await process.stdin.send(pickle.dumps(job))
            async with anyio.create_task_group() as group:
                group.start_soon(_pass_on_waits, report, waiting)
                await process.wait()
                group.cancel_scope.cancel()
        finally:
            with anyio.move_on_after(GRACE_SECONDS, shield=True):
                await process.aclose()
        return _outcome(report, log, process.returncode)


def _said(report: IO[bytes]) -> dict[str, Any]:
    """The process shares the file's position, and may be writing, so this leaves the position alone."""
    *lines, _ = os.pread(report.fileno(), os.fstat(report.fileno()).st_size, 0).split(b"\n")
    return {key: value for line in lines for key, value in json.loads(line).items()}


async def _pass_on_waits(report: IO[bytes], waiting: Waiting) -> None:
    told = None
    try:
        while "bundle" not in (said := _said(report)):
            if (wait := said.get("waiting")) and wait != told:
                waiting(SlotWait(*(told := wait)))
            await anyio.sleep(_LOOK_SECONDS)
    finally:
        if told:
            waiting(None)


def _outcome(report: IO[bytes], log: IO[bytes], status: int | None) -> JobOutcome:
    said = _said(report)
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
    last_line = as_text(log.read()).strip().rpartition("\n")[2]
    return JobOutcome(
        bundle=Path(said["bundle"]) if "bundle" in said else None,
        failure=said.get("failure") or f"the episode's process ended with status {status}. {last_line}".strip(),
        not_ready=said.get("not_ready", False),
        fault=said.get("fault"),
    )


class _Reporter(Spectator):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def say(self, **fields: object) -> None:
        os.write(self._descriptor, json.dumps(fields).encode() + b"\n")

    def waiting(self, wait: SlotWait) -> None:
        self.say(waiting=wait)

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        self.say(bundle=str(bundle))


async def _play_until_input_closes(job: EpisodeJob, out: Path, reporter: _Reporter) -> None:
    async def watch() -> None:
        await anyio.wait_readable(sys.stdin.fileno())
        group.cancel_scope.cancel()

    with contextlib.ExitStack() as files:
        episode = assemble(job, files)
        async with anyio.create_task_group() as group:
            group.start_soon(watch)
            await run_episode(episode, plugins.deployer(job.backend), out, reporter)
            group.cancel_scope.cancel()


def main() -> None:
    out, reporter = Path(sys.argv[1]), _Reporter(int(sys.argv[2]))
    try:
        anyio.run(_play_until_input_closes, pickle.load(sys.stdin.buffer), out, reporter)
    except* TiltyardError as failures:
        not_ready = isinstance(leaves(failures)[0], NotReady)
        reporter.say(failure=explain(failures), not_ready=not_ready, fault=fault_of(failures))
