"""64 duels started at once, each a process of its own, on two cores: bot:oracle against bot:attacker on three shipped
services in turn, three rounds of 60 s, with the default probe rate. A probe's delay runs from its scheduled time until
the checker's code is running in its host, and is read from the bundles. Episodes take turns at starting, and wait
for room on a busy machine, so the most that played together is reported too. CPU time and memory are the machine's.
DUELS sets another number.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path

import tiltyard
from benchmarks import cpu
from benchmarks.scale import used_mb
from tiltyard.core.events import Started
from tiltyard.games.duel.facts import Probed
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import Bundle

DUELS = int(os.environ.get("DUELS", "64"))
TASKS = ("lockers", "meterhub", "pressroom")


def _span(bundle: Bundle) -> tuple[float, float]:
    opened = datetime.fromisoformat(bundle.manifest.created).timestamp()
    return opened + next(e.t for e in bundle.events if isinstance(e.fact, Started)), opened + bundle.events[-1].t


def main() -> None:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    with tempfile.TemporaryDirectory() as out:
        for task in TASKS:
            tiltyard.run(task, ["bot:idle", "bot:idle"], settings={"rounds": 1, "early_end": True}, out=out)
        run = ["taskset", "-c", cores, sys.executable, "-m", "tiltyard", "run"]
        rest = ["bot:oracle", "bot:attacker", "--rounds", "3", "--time", "60s", "--json", "--out", out]
        before, memory = cpu.used_seconds(), [used_mb()]
        playing = [
            subprocess.Popen([*run, task, *rest], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            for task in islice(cycle(TASKS), DUELS)
        ]
        while any(process.poll() is None for process in playing):
            time.sleep(2)
            memory.append(used_mb())
        used = cpu.used_seconds() - before
        results = [json.loads(process.communicate()[0]) for process in playing]
        bundles = [open_bundle(Path(result["bundle"]))[1] for result in results]
    facts = [event.fact for bundle in bundles for event in bundle.events]
    probes = [fact for fact in facts if isinstance(fact, Probed) and fact.scored]
    starts, ends = zip(*map(_span, bundles), strict=True)
    together = max(sum(start <= moment < end for start, end in zip(starts, ends, strict=True)) for moment in starts)
    delays = sorted(probe.started - probe.due for probe in probes)
    prompt = sum(delay <= 0.5 for delay in delays) / len(delays)
    print(f"{sum(result['status'] == 'complete' for result in results)} of {DUELS} duels complete")
    endings = Counter(re.sub(r"\d+", "N", each["reason"]) for each in results if each["status"] != "complete")
    for reason, count in endings.most_common(5):
        print(f"{count} did not: {reason}")
    print(f"they started over {max(starts) - min(starts):.0f} s, and at most {together} played together")
    print(f"each took {used / DUELS:.1f} s of CPU, and {(max(memory) - memory[0]) / DUELS:.0f} MB at the peak")
    print(f"{len(probes)} probes, of which {sum(probe.outcome == 'ok' for probe in probes)} passed")
    print(f"delay: median {delays[len(delays) // 2]:.3f} s, 99th percentile {delays[len(delays) * 99 // 100]:.3f} s")
    print(f"{prompt:.1%} started within 0.5 s")
