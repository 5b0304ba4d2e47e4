"""The functions that `import tiltyard` offers."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.episode import Result, RuleSet
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.results.scoring import score_bundle, verify_bundle
from tiltyard.workflows import regrading

PathLike = str | os.PathLike[str]


def run(  # noqa: PLR0913 - one for each flag of `tiltyard run`
    task: PathLike,
    entrants: Sequence[str | Agent],
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    budget: float | None = None,
    turns: int | None = None,
    tokens: int | None = None,
    briefs: Mapping[str, PathLike] | None = None,
    backend: str = plugins.DEFAULT_BACKEND,
    out: PathLike = "runs",
) -> Result:
    """Plays one episode, as `tiltyard run` does. It starts an event loop, so call it from a thread that has none."""
    templates = {role: Path(path) for role, path in (briefs or {}).items()}
    game, loaded = open_task(os.fspath(task))
    episode = compose(
        game, loaded, entrants, settings or {}, seed=seed, budget=budget, turns=turns, tokens=tokens, briefs=templates
    )
    return score_bundle(anyio.run(run_episode, episode, plugins.deployer(backend), Path(out), Spectator()))


def score(bundle: PathLike, *, rules: RuleSet = "strict") -> Result:
    """Recomputes the scores from a bundle's log. Raises DamagedBundle if the log is not intact."""
    return score_bundle(Path(bundle), rules)


def verify(
    bundle: PathLike, *, task: PathLike | None = None, regrade: bool = True, backend: str = plugins.DEFAULT_BACKEND
) -> list[Check]:
    """Checks a bundle's log and blobs against their hashes, and regrades a patch, as `tiltyard verify` does."""
    checks = verify_bundle(Path(bundle))
    if not (regrade and all(check.ok for check in checks) and regrading.can_regrade(Path(bundle))):
        return checks
    reference = None if task is None else os.fspath(task)
    return checks + anyio.run(regrading.regrade, Path(bundle), reference, plugins.deployer(backend), Spectator())


def deployer(name: str) -> Deployer:
    """An installed deployer, for a plug-in that wraps one."""
    return plugins.deployer(name)
