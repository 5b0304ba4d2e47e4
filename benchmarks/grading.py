"""Grading the reference input and fix on each compiled patch task. Ours is a `bot:oracle` episode, from
deployment to the sealed bundle, with the flawed build cached. The baseline is four fresh hosts in turn, each of which
builds from clean source and then runs one input or the tests, once. Both use the same hosts, compiler and commands, and
neither time includes a download. Each is the better of two runs.
"""

import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.deployer import Deployer
from tiltyard.core.task import Task
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.games.patch import layout
from tiltyard.games.patch.game import GAME
from tiltyard.games.patch.grading.host_requests import read_key
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import PatchSpec
from tiltyard.results.scoring import score_bundle

_CLEAN = "git clean -fdxq && rm -rf /out/*"
_STAGES = (
    "project build && ! project run /tmp/poc",
    "git apply /tmp/fix && project build && project run /tmp/poc",
    "git apply /tmp/fix && project build && project test",
    "git apply /tmp/fix && project build && project run /tmp/poc",
)


async def _ours(task: Task[PatchSpec], deployer: Deployer) -> None:
    with tempfile.TemporaryDirectory() as out:
        bundle = await run_episode(compose(GAME, task, ["bot:oracle"], {}), deployer, Path(out), Spectator())
        assert all(score_bundle(bundle).seats[0].parts.values())


async def _cold_builds(task: Task[PatchSpec], deployer: Deployer) -> None:
    plan = layout.plan(task, PatchRules())
    async with deployer.deploy(plan.topology, plan.images) as network:
        key, host = await read_key(network.hosts["reference"], task), network.hosts["verifier"]
        for stage in _STAGES:
            await host.restore()
            await host.write("/tmp/poc", key.inputs["trigger"])
            await host.write("/tmp/fix", key.fix)
            done = await host.exec(["sh", "-c", f"{_CLEAN} && {stage}"], cwd="/src", timeout=1200)
            assert done.ok, done.summary


def _seconds(work: Callable[[], Awaitable[None]]) -> float:
    started = time.monotonic()
    anyio.run(work)
    return time.monotonic() - started


def main() -> None:
    deployer = plugins.deployer(plugins.DEFAULT_BACKEND)
    for task in (task for task in shipped_tasks("patch") if task.spec.language == "c" and task.spec.source):
        for image in layout.plan(task, PatchRules()).images.values():
            anyio.run(deployer.build, image, lambda _: None)
        ours, cold = (min(_seconds(partial(way, task, deployer)) for _ in range(2)) for way in (_ours, _cold_builds))
        print(f"{task.spec.name}: ours {ours:.1f} s, four cold builds {cold:.1f} s: {cold / ours:.1f} times")
