"""How much of a machine is free, and whether another episode fits there. Contention changes real-time results."""

import contextlib
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
# Idle time is measured over at least this long.
WINDOW_SECONDS = 0.4
# A machine is never quite idle, so this share of an episode's CPUs being free is enough.
ENOUGH_IDLE = 0.75


@dataclass(frozen=True)
class MachineLoad:
    machine: str
    cpus: float
    idle_cpus: float
    free_mb: float


@dataclass(frozen=True)
class Admission:
    """What one episode reserves. `jobs`, if given, is how many run on a machine whatever its load."""

    cpus: float
    memory_mb: int
    jobs: int | None = None

    def most(self, reading: MachineLoad) -> int:
        """How many episodes the machine holds at once. It is at least one, or a small machine would never play."""
        return self.jobs or max(1, math.floor(min(reading.cpus / self.cpus + 1e-9, reading.free_mb / self.memory_mb)))

    def admits(self, reading: MachineLoad, running: int) -> bool:
        """A running episode's memory is reserved on top of what it uses, since it may yet grow."""
        quiet = bool(self.jobs) or not running or reading.idle_cpus >= ENOUGH_IDLE * self.cpus
        return quiet and running < self.most(reading)


class Gauge:
    """Reads this machine, within the limits of the container that it may be."""

    def __init__(self) -> None:
        self._machine = f"{os.uname().nodename} {Path('/proc/sys/kernel/random/boot_id').read_text().strip()}"
        self._since, self._ticks = time.monotonic(), _ticks()
        self._idle_share = 0.0

    def read(self) -> MachineLoad:
        if time.monotonic() - self._since >= WINDOW_SECONDS:
            (idle_before, all_before), self._ticks, self._since = self._ticks, _ticks(), time.monotonic()
            self._idle_share = (self._ticks[0] - idle_before) / max(self._ticks[1] - all_before, 1)
        cores, quota = len(os.sched_getaffinity(0)), cpu_quota(CGROUPS)
        fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        free_mb = min(int(fields["MemAvailable:"]) / 1024, memory_room_mb(CGROUPS))
        return MachineLoad(self._machine, min(cores, quota), min(self._idle_share * cores, quota), free_mb)


def _ticks() -> tuple[int, int]:
    """Idle time and all time, on the cores that this process may use."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines() if line.startswith("cpu")]
    times = [list(map(int, row[1:9])) for row in [row for row in rows if row[0] in ours] or rows[:1]]
    return sum(row[3] + row[4] for row in times), sum(map(sum, times))


def cpu_quota(cgroups: Path) -> float:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (cgroups / name).read_text().split())
            return quota / period if quota > 0 else math.inf
    return math.inf


def memory_room_mb(cgroups: Path) -> float:
    """The page cache counts as free, since the kernel gives it up."""
    for limit, held in (
        ("memory.max", ("anon", "shmem")),
        ("memory/memory.limit_in_bytes", ("total_rss", "total_shmem")),
    ):
        with contextlib.suppress(OSError, ValueError):
            stat = dict(map(str.split, (cgroups / limit).with_name("memory.stat").read_text().splitlines()))
            return (int((cgroups / limit).read_text()) - sum(int(stat.get(key, 0)) for key in held)) / 2**20
    return math.inf
