"""Plays, scores and verifies one episode."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from tiltyard.agents.human import HUMAN
from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.episode import Manifest, Result, RuleSet
from tiltyard.core.errors import BadInput
from tiltyard.core.events import Event, Started
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.engine.start_queue import SlotWait
from tiltyard.results.scoring import score_bundle, verify_bundle
from tiltyard.workflows import regrading
from tiltyard.workflows.api.event_loops import cancellable, wait_for
from tiltyard.workflows.api.paths import PathLike, as_path
from tiltyard.workflows.api.status_line import StatusLine


def run(  # noqa: PLR0913 - one for each flag of `tiltyard run`
    task: PathLike,
    entrants: Sequence[PathLike | Agent],
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    budget: float | None = None,
    turns: int | None = None,
    tokens: int | None = None,
    briefs: Mapping[str, PathLike] | None = None,
    backend: str = plugins.DEFAULT_BACKEND,
    out: PathLike = "runs",
    progress: bool | None = None,
) -> Result:
    """Plays one episode, as `tiltyard run` does. An interrupt stops its hosts and seals its bundle, and is then raised.

    `progress` is shown by default only in a notebook or a terminal, except for a long wait for a start slot.
    """
    episode = _compose(task, entrants, settings, briefs, seed=seed, budget=budget, turns=turns, tokens=tokens)
    return wait_for(partial(_play, episode, plugins.deployer(backend), as_path(out), _line(episode, progress)))


async def run_async(  # noqa: PLR0913 - as run
    task: PathLike,
    entrants: Sequence[PathLike | Agent],
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    budget: float | None = None,
    turns: int | None = None,
    tokens: int | None = None,
    briefs: Mapping[str, PathLike] | None = None,
    backend: str = plugins.DEFAULT_BACKEND,
    out: PathLike = "runs",
    progress: bool | None = None,
) -> Result:
    """As `run`, on the caller's asyncio loop. Cancelling it stops its hosts and seals its bundle before it returns."""
    # In a thread, since reading a task and importing a harness would hold up the loop's other episodes.
    episode = await anyio.to_thread.run_sync(
        partial(_compose, task, entrants, settings, briefs, seed=seed, budget=budget, turns=turns, tokens=tokens)
    )
    return await cancellable(partial(_play, episode, plugins.deployer(backend), as_path(out), _line(episode, progress)))


def _line(episode: Episode, wanted: bool | None) -> StatusLine:
    """A person in a seat has the terminal, and must not see the other seat's play."""
    return StatusLine(False if any(player.entrant.harness == HUMAN for player in episode.players) else wanted)


async def _play(episode: Episode, deployer: Deployer, out: Path, line: StatusLine) -> Result:
    with line.showing():
        bundle = await run_episode(episode, deployer, out, status := _EpisodeStatus(episode, line))
    result = await anyio.to_thread.run_sync(score_bundle, bundle)
    status.progress(result.status)
    return result


def _compose(
    task: PathLike,
    entrants: Sequence[PathLike | Agent],
    settings: Mapping[str, object] | None,
    briefs: Mapping[str, PathLike] | None,
    **limits: Any,
) -> Episode:
    if isinstance(entrants, Mapping):
        raise BadInput("entrants must be a list, with one for each seat in the game's order, and not a dict.")
    listed: list[Any] = [entrants] if isinstance(entrants, str) or not isinstance(entrants, Iterable) else [*entrants]
    templates = {role: as_path(path) for role, path in (briefs or {}).items()}
    return compose(*open_task(os.fspath(task)), listed, settings or {}, briefs=templates, **limits)


class _EpisodeStatus(Spectator):
    def __init__(self, episode: Episode, line: StatusLine) -> None:
        self._game, self._task, self._line = episode.game, episode.task.spec.name, line

    def progress(self, step: str) -> None:
        self._line.show(f"{self._task}: {step}")

    def waiting(self, wait: SlotWait) -> None:
        self._line.show(f"{self._task}: {wait.words}", urgent=wait.long)

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        self.progress("deploying")

    def event(self, event: Event) -> None:
        if self._line.shown and (
            said := "playing" if isinstance(event.fact, Started) else self._game.describe(event.fact)
        ):
            self.progress(f"{said}, at {event.t:.0f} s")


class _LongWaits(Spectator):
    def waiting(self, wait: SlotWait) -> None:
        if wait.long:
            print(wait.words, file=sys.stderr, flush=True)


def score(bundle: PathLike, *, rules: RuleSet = "strict") -> Result:
    """Recomputes the scores from a bundle's log. Raises DamagedBundle if the log is not intact."""
    return score_bundle(as_path(bundle), rules)


def verify(
    bundle: PathLike, *, task: PathLike | None = None, regrade: bool = True, backend: str = plugins.DEFAULT_BACKEND
) -> list[Check]:
    """Checks a bundle's log and blobs against their hashes, and regrades a patch, as `tiltyard verify` does."""
    checks = verify_bundle(path := as_path(bundle))
    if not (regrade and all(check.ok for check in checks) and regrading.can_regrade(path)):
        return checks
    reference = None if task is None else os.fspath(task)
    return checks + wait_for(partial(regrading.regrade, path, reference, plugins.deployer(backend), _LongWaits()))


def deployer(name: str) -> Deployer:
    """An installed deployer, for a plug-in that wraps one."""
    return plugins.deployer(name)
