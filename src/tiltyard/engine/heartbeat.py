"""Measures how late the machine runs the referee. docs/reference/validity.md explains the method.

It works in a thread of its own and leaves out the referee's own CPU time, so that neither a busy event loop nor an
agent that blocks the loop looks like a stall.
"""

import contextlib
import hashlib
import os
import queue
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tiltyard.core.events import MachineStalled

BEAT_SECONDS, PAUSE_SECONDS = 0.25, 1.0
# The speed is tested once in this time, and only if the beats in it were this late in all.
TEST_EVERY, SUSPECT_LATENESS = 1.5, 0.01
TEST_CPU_SECONDS = 0.01
# Nor is it tested if the cores were idle for this share of that time, or dozens of episodes would load the machine with
# their tests. Beats that were as late as this point to a quota, which leaves cores idle, so then it is tested anyway.
SPARE_SHARE, THROTTLED_LATENESS = 0.15, 0.05
# An episode whose own processes get this many cores is not starved, and may itself be what slows the referee.
OWN_CORES = 0.5
# An overload that lasts is reported in pieces of this length.
LONGEST_REPORT = 10
_WORK = bytes(1 << 20)


def _now() -> float:
    """It goes on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Heartbeat(threading.Thread):
    def __init__(self, overload_slowdown: float, in_play: Callable[[], bool]) -> None:
        """The machine's speed is tested only while `in_play`."""
        super().__init__(daemon=True)
        self._overload_slowdown, self._in_play = overload_slowdown, in_play
        self.stalls: queue.SimpleQueue[MachineStalled] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._beat = _now(), time.process_time(), _queued_seconds()
        self._tested, self._late, self._idle = _now(), 0.0, _idle_seconds()
        # When the latest slow test was, and the CPU time of the episode's processes by then.
        self._slow: tuple[float, float] | None = None
        self._overload: list[tuple[float, float]] = []

    def run(self) -> None:
        while not self._stopping.wait(BEAT_SECONDS):
            if not self._in_play():
                self._slow = None
                continue
            self._listen()
            if _now() - self._tested >= TEST_EVERY:
                self._test()
        self._listen()
        self._report_overload()

    def stop(self) -> None:
        """Afterwards `stalls` holds all that there were."""
        self._stopping.set()
        self.join()

    def _listen(self) -> None:
        (then, used, waits), self._beat = self._beat, (_now(), time.process_time(), _queued_seconds())
        passed, worked = self._beat[0] - then, self._beat[1] - used
        queued = sum(seconds - waits.get(thread, 0) for thread, seconds in self._beat[2].items())
        self._late += max(0.0, passed - BEAT_SECONDS)
        if (paused := passed - BEAT_SECONDS - worked - queued) >= PAUSE_SECONDS:
            self.stalls.put(MachineStalled(kind="pause", seconds=round(paused, 2), pressure=pressure()))
            self._slow = None

    def _test(self) -> None:
        idle_before, self._idle = self._idle, _idle_seconds()
        spare = self._idle - idle_before >= SPARE_SHARE * (_now() - self._tested)
        suspect = self._late >= (THROTTLED_LATENESS if spare else SUSPECT_LATENESS)
        slowdown = _slowdown() if suspect or self._slow else 1
        earlier = self._slow
        self._slow = (_now(), _own_cpu_seconds()) if slowdown >= self._overload_slowdown else None
        self._tested, self._late = _now(), 0.0
        if earlier and self._slow:
            seconds, own = self._slow[0] - earlier[0], self._slow[1] - earlier[1]
            # A process that leaves takes its count with it, and then nothing is known.
            if 0 <= own < OWN_CORES * seconds:
                self._overload.append((seconds, slowdown))
                if sum(seconds for seconds, _ in self._overload) < LONGEST_REPORT:
                    return
        self._report_overload()

    def _report_overload(self) -> None:
        if self._overload:
            spans, slowdowns = zip(*self._overload, strict=True)
            seconds, slowdown = round(sum(spans), 2), round(sum(slowdowns) / len(slowdowns), 1)
            self.stalls.put(MachineStalled(kind="overload", seconds=seconds, slowdown=slowdown, pressure=pressure()))
            self._overload = []


def _slowdown() -> float:
    """How many times longer a little work takes than the CPU time that this process got meanwhile."""
    began, used, own = _now(), time.process_time(), time.thread_time()
    while time.thread_time() - own < TEST_CPU_SECONDS:
        # Hashing lets the referee's other threads run.
        hashlib.sha256(_WORK)
    return (_now() - began) / (time.process_time() - used)


def _queued_seconds() -> dict[str, float]:
    """How long each of the referee's threads has waited for a core, which is overload and not a pause."""
    waits = {}
    with contextlib.suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(OSError), open(f"/proc/self/task/{thread}/schedstat") as counts:
                waits[thread] = int(counts.read().split()[1]) / 1e9
    return waits


def _idle_seconds() -> float:
    """The mean for the cores that the referee may use."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = [line.split(None, 6) for line in Path("/proc/stat").read_text().splitlines() if line.startswith("cpu")]
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in ours) / len(ours) / os.sysconf("SC_CLK_TCK")


def _own_cpu_seconds() -> float:
    """Of the referee and all that it has started, hosts included.

    It runs when the machine is short of CPU, so it reads only those processes. psutil would read all the machine's.
    The kernel lists children if it is built with CONFIG_PROC_CHILDREN, as those of the common distributions are.
    """
    own, ticks = [os.getpid()], 0
    for process in own:
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2].split()[11:15]))
            for thread in os.listdir(f"/proc/{process}/task"):
                with contextlib.suppress(OSError):
                    own += map(int, Path(f"/proc/{process}/task/{thread}/children").read_bytes().split())
    return ticks / os.sysconf("SC_CLK_TCK")


def pressure() -> dict[str, float]:
    """The share of the last ten seconds in which some task waited for each resource."""
    shares = {}
    for resource in ("cpu", "memory", "io"):
        with contextlib.suppress(OSError):
            if found := re.match(r"some avg10=([\d.]+)", Path("/proc/pressure", resource).read_text()):
                shares[resource] = round(float(found[1]) / 100, 2)
    return shares
