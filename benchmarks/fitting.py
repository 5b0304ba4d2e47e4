"""Times the latent model on a simulated season, and on one with ten times the matches and four times the entrants.

Each size runs in a new process with one BLAS thread. Times are medians of five runs, in seconds of CPU, and memory is
the peak of the whole process. A fit includes the scores and their intervals, and a batch is 24 matches.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.simulation import World
from tiltyard.analysis.expectation import expect
from tiltyard.analysis.latent import fit
from tiltyard.analysis.scheduler import propose


def measure(entrants: int, count: int) -> None:
    matches, fits, batches = World(0, entrants).play_at_random(count), [], []
    for _ in range(5):
        started = time.process_time()
        expected = expect(model := fit(matches))
        fits.append(time.process_time() - started)
        propose(model, expected, matches, 24)
        batches.append(time.process_time() - started - fits[-1])
    peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    times = f"fit {median(fits):.3f} s, batch {median(batches):.3f} s"
    print(f"{count} matches, {entrants} entrants: {times}, {peak_kb >> 10} MB")


def main() -> None:
    for size in ((12, 466), (48, 4660)):
        command = [sys.executable, "-c", f"from {__name__} import measure; measure{size}"]
        subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=True)
