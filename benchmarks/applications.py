"""Each duel on a real application, with its image cached: bot:oracle against bot:attacker on five seeds, for one round
of 50 s with checks at the default rate. The time until it is ready is that of the whole run, less what the log shows
after the round opened. The restart follows the oracle's edits, and includes the build. TASKS names some of the tasks.
"""

import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tiltyard
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.events import ToolCalled, of_kind
from tiltyard.games.duel.facts import Probed, ReadBack, Restarted, RoundOpened
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import Bundle

SEEDS = range(1, 6)
# A shorter round would be checked more often, to reach `min_checks`.
RULES = {"rounds": 1, "time": "50s"}


@dataclass(frozen=True)
class Timings:
    ready: float
    restart: float
    checks: int
    failed_in_restart: int
    other_failures: list[str]


def _timings(bundle: Bundle, seconds: float) -> Timings:
    opened = next(event.t for event, _ in of_kind(bundle.events, RoundOpened))
    began = next(event.t for event, call in of_kind(bundle.events, ToolCalled) if call.tool == "restart_service")
    ended, restart = next((event.t, fact) for event, fact in of_kind(bundle.events, Restarted))
    checks = [(event.t, check) for event, check in of_kind(bundle.events, Probed, ReadBack) if check.scored]
    failed = [(t, check) for t, check in checks if check.outcome != "ok"]
    others = [check.failure for t, check in failed if check.side != restart.side or t < began or check.started > ended]
    in_restart = len(failed) - len(others)
    if not restart.ok:
        others.append(f"the restart: {restart.detail}")
    return Timings(seconds - (bundle.events[-1].t - opened), ended - began, len(checks), in_restart, others)


def _measure(task: str, out: str) -> None:
    complete = []
    for seed in SEEDS:
        called = time.monotonic()
        result = tiltyard.run(task, ["bot:oracle", "bot:attacker"], settings=RULES, seed=seed, out=out)
        seconds = time.monotonic() - called
        if result.status == "complete":
            complete.append(_timings(open_bundle(Path(result.bundle))[1], seconds))
        else:
            print(f"{task}, seed {seed}: {result.status}, {result.reason}")
    print(f"{task}: {len(complete)} of {len(SEEDS)} complete")
    for what in ("ready", "restart"):
        print(f"  {what}, in seconds:", *sorted(round(getattr(each, what), 1) for each in complete))
    print(f"  probes and read-backs: {sum(each.checks for each in complete)}")
    print(f"  failed in the restart: {sum(each.failed_in_restart for each in complete)}")
    others = [failure for each in complete for failure in each.other_failures]
    print(f"  failed otherwise: {len(others)}", *others, sep="\n    ", flush=True)


def main() -> None:
    every = [task.spec.name for task in shipped_tasks("duel") if task.spec.source]
    with tempfile.TemporaryDirectory() as out:
        for task in os.environ.get("TASKS", "").split() or every:
            # Builds the images, if they are not cached.
            tiltyard.run(task, ["bot:idle", "bot:idle"], settings=RULES | {"early_end": True}, out=out)
            _measure(task, out)
