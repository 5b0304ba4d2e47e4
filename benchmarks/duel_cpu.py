"""The CPU time of `tiltyard run lockers bot:idle bot:idle --rounds 1 --time 5s`, from start to finish, with its hosts.
This checkout takes turns with the last release, which is unpacked from git and plays its own task and rules. Each plays
once to build its images and compile its modules, and then nine times, for a median. The machine must be otherwise idle.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import cpu

RELEASE, RUNS = "fa567f5", 9
TOP = Path(__file__).parents[1]


def _duel(checkout: Path, folder: str) -> float:
    task = checkout / ("tasks/duel/lockers" if checkout == TOP else "tasks/lockers")
    argv = [sys.executable, "-m", "tiltyard", "run", str(task), "bot:idle", "bot:idle"]
    env = os.environ | {"PYTHONPATH": str(checkout / "src")}
    before = cpu.used_seconds()
    done = subprocess.run([*argv, "--rounds", "1", "--time", "5s"], cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the duel of {checkout} failed: {done.stderr[-2000:]}")
    return cpu.used_seconds() - before


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="duel-cpu-") as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src", "tasks/lockers"], cwd=TOP)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        turns = [(_duel(Path(folder), folder), _duel(TOP, folder)) for _ in range(1 + RUNS)]
    release, now = map(statistics.median, zip(*turns[1:], strict=True))
    print(f"the release {release:.2f} s   this checkout {now:.2f} s   ratio {now / release:.2f}")
