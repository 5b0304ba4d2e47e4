"""First, what the search adds to grading, on each patch task that version 1 of the rules shipped. The baseline is that
version, on the task as it was then. Grading is timed from the handing in of the reference input and fix to the verdict.

Then grading on each compiled task. Ours is a whole `bot:oracle` episode, from deployment to the sealed bundle, with
the flawed build cached. The baseline is four fresh hosts in turn, each of which builds from clean source and then runs
one input or the tests, once. Both use the same hosts, compiler and commands, and neither time includes a download.

Each time is the better of two runs. CPU time is that of this process's `cpuacct` group, which its hosts are in too.
Without such a group it is the whole machine's. `python -m benchmarks.grading TASK...` measures only those tasks.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Deployer
from tiltyard.core.events import Event
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task, Tree
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.games.patch import first_rules, layout
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Graded, HandedIn
from tiltyard.games.patch.game import GAME
from tiltyard.games.patch.grading.host_requests import read_key
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import FIX, PatchSpec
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


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"

    def since(self, start: "Cost") -> "Cost":
        return Cost(self.seconds - start.seconds, self.cpu_seconds - start.cpu_seconds)

    def over(self, other: "Cost") -> str:
        return f"{self.seconds / other.seconds:.2f} times ({self.cpu_seconds / other.cpu_seconds:.2f} in CPU)"


def _now() -> Cost:
    """`os.times` would miss every process that is killed with its host, since nobody waits for it."""
    if group := re.search(r"(?m)^\d+:(?:\w+,)*cpuacct(?:,\w+)*:(.*)$", Path("/proc/self/cgroup").read_text()):
        return Cost(time.monotonic(), int(Path(f"/sys/fs/cgroup/cpuacct{group[1]}/cpuacct.usage").read_text()) / 1e9)
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return Cost(time.monotonic(), (user + nice + system) / os.sysconf("SC_CLK_TCK"))


class _Stopwatch(Spectator):
    def event(self, event: Event) -> None:
        if isinstance(event.fact, HandedIn):
            self._start = _now()
        elif isinstance(event.fact, Graded):
            self.grading = _now().since(self._start)


def _best(work: Callable[[], Awaitable[Cost]]) -> Cost:
    return Cost(*map(min, anyio.run(work), anyio.run(work)))


async def _solve(game: AnyGame, task: Task[PatchSpec], entrant: str | Agent, deployer: Deployer) -> Cost:
    """Returns what the grading cost."""
    with tempfile.TemporaryDirectory() as out:
        bundle = await run_episode(compose(game, task, [entrant], {}), deployer, Path(out), watch := _Stopwatch())
        assert (seat := score_bundle(bundle).seats[0]).score == 100, seat.notes
    return watch.grading


async def _whole_episode(task: Task[PatchSpec], deployer: Deployer) -> Cost:
    start = _now()
    await _solve(GAME, task, "bot:oracle", deployer)
    return _now().since(start)


async def _cold_builds(task: Task[PatchSpec], deployer: Deployer) -> Cost:
    start, plan = _now(), layout.plan(task, PatchRules())
    async with deployer.deploy(plan.topology, plan.images) as network:
        key, host = await read_key(network.hosts["reference"], task), network.hosts["verifier"]
        for stage in _STAGES:
            await host.restore()
            await host.write("/tmp/poc", key.inputs["trigger"])
            await host.write("/tmp/fix", key.fix)
            done = await host.exec(["sh", "-c", f"{_CLEAN} && {stage}"], cwd="/src", timeout=3600)
            assert done.ok, done.summary
    return _now().since(start)


def _build_images(game: AnyGame, task: Task[PatchSpec], deployer: Deployer) -> None:
    for image in game.plan(task, PatchRules()).images.values():
        anyio.run(deployer.build, image, lambda _: None)


def search_cost(task: Task[PatchSpec], first: Tree, deployer: Deployer, entrant: str | Agent = "bot:oracle") -> str:
    """`first` is the task's folder as version 1 had it."""
    costs, as_it_was = [], from_files(first, Path(task.path), lambda _: PatchSpec)
    versions: list[tuple[AnyGame, Task[Any]]] = [(GAME.earlier[1], as_it_was), (GAME, task)]
    for game, its_task in versions:
        _build_images(game, its_task, deployer)
        costs.append(_best(partial(_solve, game, its_task, entrant, deployer)))
    return f"without the search {costs[0]}, with it {costs[1]}: {costs[1].over(costs[0])}"


def against_cold_builds(task: Task[PatchSpec], deployer: Deployer) -> str:
    _build_images(GAME, task, deployer)
    ours, cold = (_best(partial(way, task, deployer)) for way in (_whole_episode, _cold_builds))
    return f"ours {ours}, four cold builds {cold}: {cold.over(ours)}"


def main(names: Collection[str] = ()) -> None:
    deployer = plugins.deployer(plugins.DEFAULT_BACKEND)
    tasks = {task.spec.name: task for task in shipped_tasks("patch") if not names or task.spec.name in names}
    for name, task in tasks.items():
        if first := first_rules.shipped_task(name):
            print(f"{name}: {search_cost(task, first, deployer)}", flush=True)
        if first and name == "parcel":
            both = task.files[FIX].content + _OTHER_FIX.split(b"\n", 2)[2]
            for title, patch in (("another flaw", _OTHER_FIX), ("another flaw, with both fixed", both)):
                print(f"parcel, {title}: {search_cost(task, first, deployer, Files(_OTHER_FLAW, patch))}", flush=True)
    for name, task in tasks.items():
        if task.spec.language in ("c", "c++") and task.spec.source:
            print(f"{name}: {against_cold_builds(task, deployer)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
