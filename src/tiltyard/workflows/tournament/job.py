"""One attempt at an episode, as plain data, and the process that plays it.

The process reads its job from standard input, and stops in good order when that is closed. So it cannot outlive
whoever started it, even if they are killed.
"""

import contextlib
import dataclasses
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.entrants import admit, resolve
from tiltyard.compose.episode import compose
from tiltyard.core.episode import Entrant, Manifest
from tiltyard.core.errors import BadInput, DiskFailure, Fault, NotReady, TiltyardError, explain, fault_of, leaves
from tiltyard.core.models import ProviderChecked
from tiltyard.core.task import Task
from tiltyard.core.values import as_text
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.engine.player import Player
from tiltyard.engine.preflight import check_ceiling_usd, check_player
from tiltyard.workflows.tournament.entrant_kits import Kit

# How long a process that was told to stop may take to seal its bundle.
GRACE_SECONDS = 60
_BOOT = f"from {__name__} import main; main()"


@dataclass(frozen=True)
class EpisodeJob:
    """It holds no key: an entrant names the variable, which is read where the job is played."""

    task: Task[Any]
    kits: tuple[Kit, ...]
    settings: Mapping[str, object]
    backend: str
    budget: float | None = None
    seed: int = 0
    attempt: int = 1
    turns: int | None = None
    tokens: int | None = None


@dataclass(frozen=True)
class Tryout:
    """One entrant, and the roles in which it must be able to play."""

    task: Task[Any]
    kit: Kit
    roles: tuple[str, ...]
    backend: str
    budget: float | None


@dataclass(frozen=True)
class JobOutcome:
    """`lost` means that the attempt may have been played, and paid for, although no bundle came back.

    `fault` is whose the `failure` was, where the episode's process could tell.
    """

    bundle: Path | None = None
    failure: str = ""
    not_ready: bool = False
    lost: bool = False
    fault: Fault | None = None


@contextlib.contextmanager
def _laid_out(kits: Sequence[Kit]) -> Iterator[list[str]]:
    """The entrants as `tiltyard run` would take them. Errors name the original files and not the copies."""
    with contextlib.ExitStack() as stack:
        try:
            root = stack.enter_context(tempfile.TemporaryDirectory(prefix="tiltyard-entrants-"))
            given = [kit.lay_out(Path(root)) for kit in kits]
        except OSError as error:
            raise DiskFailure(f"cannot copy the entrants' files to a temporary folder: {error.strerror}") from error
        try:
            yield given
        except BadInput as error:
            raise BadInput(str(error).replace(root, "")) from None


def _renamed(entrant: Entrant, given: str, kit: Kit) -> Entrant:
    """An entrant that is named after its path is named as the season file has it, wherever it plays."""
    return entrant.model_copy(update={"name": entrant.name.replace(given, kit.text)})


def assemble(job: EpisodeJob) -> Episode:
    game = plugins.game(job.task.spec.game)
    with _laid_out(job.kits) as given:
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
        dataclasses.replace(player, entrant=_renamed(player.entrant, text, kit))
        for player, text, kit in zip(episode.players, given, job.kits, strict=True)
    )
    return dataclasses.replace(episode, players=tuple(players))


def identify(tryout: Tryout) -> Entrant:
    """It needs no key."""
    with _laid_out([tryout.kit]) as (given,):
        player = resolve(given, plugins.game(tryout.task.spec.game), tryout.task)
    entrant = _renamed(player.entrant, given, tryout.kit)
    if (plays := plugins.only_role(player.agent)) and (others := set(tryout.roles) - {plays}):
        raise BadInput(
            f"{entrant.name} plays only the {plays}, and not the {min(others)}. List it as `seats: {{{plays}: [...]}}`."
        )
    return entrant


def rehearse(tryout: Tryout) -> Entrant:
    """The entrant as this machine would pin it. Raises BadInput if it could not play here."""
    plugins.deployer(tryout.backend)
    entrant = identify(tryout)
    for role in tryout.roles:
        _admitted(tryout, role)
    return entrant


def _admitted(tryout: Tryout, role: str) -> Player:
    with _laid_out([tryout.kit]) as (given,):
        return admit(given, plugins.game(tryout.task.spec.game), tryout.task, role, tryout.budget)


def check_ceiling(tryout: Tryout) -> float:
    """The most that `check` can cost. Both are for an entrant that has a model."""
    return check_ceiling_usd(_admitted(tryout, tryout.roles[0]))


async def check(tryout: Tryout) -> ProviderChecked:
    return (await check_player(tryout.roles[0], _admitted(tryout, tryout.roles[0])))[1]


async def play(job: EpisodeJob, out: Path, inherited: Sequence[int] = ()) -> JobOutcome:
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
            await process.wait()
        finally:
            with anyio.move_on_after(GRACE_SECONDS, shield=True):
                await process.aclose()
        return _outcome(report, log, process.returncode)


def _outcome(report: IO[bytes], log: IO[bytes], status: int | None) -> JobOutcome:
    report.seek(0)
    said = {key: value for line in report for key, value in json.loads(line).items()}
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
    last_words = as_text(log.read()).strip().rpartition("\n")[2]
    return JobOutcome(
        bundle=Path(said["bundle"]) if "bundle" in said else None,
        failure=said.get("failure") or f"the episode's process ended with status {status}. {last_words}".strip(),
        not_ready=said.get("not_ready", False),
        fault=said.get("fault"),
    )


class _Reporter(Spectator):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def say(self, **fields: object) -> None:
        os.write(self._descriptor, json.dumps(fields).encode() + b"\n")

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        self.say(bundle=str(bundle))


async def _play_until_abandoned(job: EpisodeJob, out: Path, reporter: _Reporter) -> None:
    async def watch() -> None:
        await anyio.wait_readable(sys.stdin.fileno())
        group.cancel_scope.cancel()

    episode = assemble(job)
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        await run_episode(episode, plugins.deployer(job.backend), out, reporter)
        group.cancel_scope.cancel()


def main() -> None:
    out, reporter = Path(sys.argv[1]), _Reporter(int(sys.argv[2]))
    try:
        anyio.run(_play_until_abandoned, pickle.load(sys.stdin.buffer), out, reporter)
    except* TiltyardError as failures:
        not_ready = isinstance(leaves(failures)[0], NotReady)
        reporter.say(failure=explain(failures), not_ready=not_ready, fault=fault_of(failures))
