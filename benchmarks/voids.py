"""Plays 200 short duels between bots, and counts the voids. A machine that is not overloaded should give none.

Each is one round of `lockers` that ends when both bots are done. bot:shutdown fails the referee's timed checks, which
are what a stall could be blamed for. EPISODES sets how many are played, and JOBS how many at once (2).
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tiltyard.results.summaries import read_summary
from tiltyard.store.folders import find_bundles


def main() -> None:
    duels = int(os.environ.get("EPISODES", "200"))
    season = {
        "tasks": ["lockers"],
        "entrants": ["bot:attacker", "bot:idle", "bot:shutdown"],
        "rules": {"rounds": 1, "time": "30s", "early_end": True},
        "schedule": {"kind": "adaptive", "matches": duels, "calibration": duels, "settle": 0},
    }
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "season.yaml").write_text(json.dumps(season))
        command = [sys.executable, "-m", "tiltyard", "tournament", "season.yaml", "--jobs", os.environ.get("JOBS", "2")]
        started, done = time.monotonic(), subprocess.run(command, cwd=name, capture_output=True, text=True, check=False)
        played = [read_summary(path) for path in find_bundles(Path(name))]
    statuses, minutes = Counter(each.status for each in played), (time.monotonic() - started) / 60
    print(f"{statuses['complete']} of {duels} complete and {statuses['void']} void", end=", ")
    print(f"in {minutes:.1f} min, at load {os.getloadavg()[1]:.1f}")
    for each in played:
        if each.status != "complete":
            print(f"  {each.fault or each.status}: {each.reason}")
    if done.returncode:
        sys.exit(done.stderr)
