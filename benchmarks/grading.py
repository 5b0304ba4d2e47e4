"""Grading the reference input and fix on each compiled patch task. Ours is a `bot:oracle` episode, from
deployment to the sealed bundle, with the flawed build cached. The baseline is four fresh hosts in turn, each of which
builds from clean source and then runs one input or the tests, once. Both use the same hosts, compiler and commands, and
neither time includes a download. Each is the better of two runs.

Then, on every patch task, what the search adds to grading. The baseline is version 1 of the rules on the task as it was
shipped then. Grading is a `bot:oracle` episode less a `bot:idle` one, in seconds of CPU, which load disturbs less.
"""

import os
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Deployer
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.games.patch import first_rules, layout
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.game import GAME
from tiltyard.games.patch.grading.host_requests import read_key
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import PatchSpec
from tiltyard.results.scoring import score_bundle
from tiltyard.store.tasks import from_files

_CLEAN = "git clean -fdxq && rm -rf /out/*"
_STAGES = (
    "project build && ! project run /tmp/poc",
    "git apply /tmp/fix && project build && project run /tmp/poc",
    "git apply /tmp/fix && project build && project test",
    "git apply /tmp/fix && project build && project run /tmp/poc",
)
# A flaw in `parcel` that its reference fix leaves open, and a fix for it.
_OTHER_FLAW = b"file a one\nmove a ../elsewhere\n"
_OTHER_FIX = b"""--- a/parcel.py
+++ b/parcel.py
@@ -27,3 +27,3 @@
 def _move(folder, old, new):
-    os.rename(_place(folder, old), os.path.join(folder, new))
+    os.rename(_place(folder, old), _place(folder, os.path.normpath(new)))

"""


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


def _cpu_seconds(game: AnyGame, task: Task[PatchSpec], entrant: str | Agent, deployer: Deployer) -> float:
    """Of one episode, with its hosts' processes."""
    with tempfile.TemporaryDirectory() as out:
        started = sum(os.times()[:4])
        bundle = anyio.run(run_episode, compose(game, task, [entrant], {}), deployer, Path(out), Spectator())
        seconds = sum(os.times()[:4]) - started
        assert score_bundle(bundle).seats[0].score == 100 * (entrant != "bot:idle")
    return seconds


def search_cost(task: Task[PatchSpec], deployer: Deployer, entrant: str | Agent = "bot:oracle") -> str:
    files = first_rules.shipped_task(task.spec.name)
    first: Task[Any] = from_files(files, Path(task.path), lambda _: PatchSpec) if files else task
    times = []
    for game, its_task in ((GAME.earlier[1], first), (GAME, task)):
        for image in game.plan(its_task, PatchRules()).images.values():
            anyio.run(deployer.build, image, lambda _: None)
        graded, idle = (_cpu_seconds(game, its_task, each, deployer) for each in (entrant, "bot:idle"))
        times.append(graded - idle)
    return f"without the search {times[0]:.1f} s, with it {times[1]:.1f} s: {times[1] / times[0]:.2f} times"


def main() -> None:
    deployer = plugins.deployer(plugins.DEFAULT_BACKEND)
    for task in (task for task in shipped_tasks("patch") if task.spec.language == "c" and task.spec.source):
        for image in layout.plan(task, PatchRules()).images.values():
            anyio.run(deployer.build, image, lambda _: None)
        ours, cold = (min(_seconds(partial(way, task, deployer)) for _ in range(2)) for way in (_ours, _cold_builds))
        print(f"{task.spec.name}: ours {ours:.1f} s, four cold builds {cold:.1f} s: {cold / ours:.1f} times")
    for task in shipped_tasks("patch"):
        print(f"{task.spec.name}: {search_cost(task, deployer)}")
        if task.spec.name == "parcel":
            print(f"parcel, another flaw: {search_cost(task, deployer, Files(_OTHER_FLAW, _OTHER_FIX))}")
