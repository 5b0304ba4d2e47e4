"""Networks of 50 to 500 hosts, each the median of three. Up ends when one host has reached a listener on every host;
down ends when the processes and cgroups are gone. Memory is the rise in the machine's anonymous, shared and kernel
memory while the network idles, so it includes the keeper and each host's listener.
"""

import statistics
from pathlib import Path

import anyio

from benchmarks.flat import up_and_down

SIZES = (50, 125, 250, 500)
_COUNTED = ("AnonPages:", "Shmem:", "Slab:", "KernelStack:", "PageTables:", "Percpu:")


def used_mb() -> float:
    rows = [line.split() for line in Path("/proc/meminfo").read_text().splitlines()]
    return sum(int(row[1]) for row in rows if row[0] in _COUNTED) / 1024


async def _trial(count: int) -> tuple[float, float, float]:
    # The kernel frees the last network's namespaces in the background.
    await anyio.sleep(3)
    readings = [used_mb()]

    async def weigh() -> None:
        await anyio.sleep(1)
        readings.append(used_mb())

    up, down = await up_and_down(count, weigh)
    return up, down, (readings[1] - readings[0]) / count


def main() -> None:
    each = {}
    print("hosts   up s   down s   ms up per host   MB per host")
    for count in SIZES:
        up, down, memory = map(statistics.median, zip(*(anyio.run(_trial, count) for _ in range(3)), strict=True))
        each[count] = (up + down) / count
        print(f"{count:5} {up:6.2f} {down:8.2f} {1000 * up / count:16.1f} {memory:13.2f}", flush=True)
    print(f"Time per host at 500 is {each[500] / each[50]:.2f} times that at 50")
