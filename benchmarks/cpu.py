"""CPU time that includes hosts and engines. `wait4` misses those, since the caller's children do not collect them."""

from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")


def used_seconds() -> float:
    """By this process's accounting group under cgroup v1, which is usually the whole machine, or else by all."""
    for _, controllers, group in (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()):
        if "cpuacct" in controllers.split(","):
            return int(Path(f"{_GROUPS}/cpuacct{group}/cpuacct.usage").read_text()) / 1e9
    return int(dict(map(str.split, (_GROUPS / "cpu.stat").read_text().splitlines()))["usage_usec"]) / 1e6
