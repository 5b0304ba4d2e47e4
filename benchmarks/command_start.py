"""CPU time of `tiltyard --help`, beside that of a Python that does nothing, and that of an earlier commit.

The earlier commit is `BASE`, or else the first release. It comes from `git archive`, and runs with this checkout's
libraries. The three take turns, and each figure is the median of seven runs after one that writes the bytecode.
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.costs import cost_of

ROOT = Path(__file__).parents[1]
RELEASE = "fa567f5"
RUNS = 7


def main() -> None:
    base = os.environ.get("BASE") or RELEASE
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "-C", ROOT, "archive", base, "src"], check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        asking = ("-m", "tiltyard", "--help")
        commands = {
            "bare Python": (("-c", "pass"), ""),
            base: (asking, f"{folder}/src"),
            "now": (asking, f"{ROOT}/src"),
        }
        rounds = [
            [
                cost_of(*words, environment={"PYTHONPATH": source, "PYTHONDONTWRITEBYTECODE": ""}).cpu_seconds
                for words, source in commands.values()
            ]
            for _ in range(RUNS + 1)
        ]
    bare, then, now = medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    print(", ".join(f"{name} {seconds:.3f} s" for name, seconds in zip(commands, medians, strict=True)))
    print(f"--help takes {now / then:.0%} of the time that it took, and {now / bare:.1f} times a bare Python's")
