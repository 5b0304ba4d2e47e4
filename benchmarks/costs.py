"""What a command costs in CPU time and memory, and the two sizes at which a benchmark shows how that grows."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple

# A process starts with its parent's peak of memory as its own, so a small Python stands between the two.
_MEASURE = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024} {os.waitstatus_to_exitcode(status)}")
"""


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float
    output: str
    errors: str

    def __str__(self) -> str:
        return f"{self.cpu_seconds:6.2f} s {self.peak_mb:5.0f} MB"


def cost_of(*arguments: object, status: int = 0, environment: Mapping[str, str] | None = None) -> Cost:
    """Of Python with these arguments, and of the processes that it waits for. It must end with `status`."""
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env={**os.environ, **(environment or {})}
    )
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, peak, ended = figures.split()
    if int(ended) != status:
        raise RuntimeError(f"{arguments} ended with status {ended}: {done.stderr[-2000:]}")
    return Cost(float(seconds), float(peak), output, done.stderr)


def two_sizes(usual: int) -> tuple[int, int]:
    """A tenth of `SIZE`, and `SIZE`."""
    size = int(os.environ.get("SIZE") or usual)
    return max(1, size // 10), size
