"""Lets only a few episodes on one machine start at a time, first come first served.

Starting costs seconds of CPU, and playing very little. If dozens start at once, those that get ready first play their
opening on a starved machine, and that changes real-time results.

A ticket is an abstract socket, named by when it was taken and by whom. So the kernel's list of sockets is the queue,
and a ticket is given back however its process dies.
"""

import contextlib
import itertools
import os
import re
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import anyio

from tiltyard.core.values import counted

# An episode that has been starting for this long is assumed to be stuck, and no longer takes up a slot.
PATIENCE_SECONDS = 60
# A wait is reported when it begins, again after this long, and then each time that its length has doubled.
LONG_WAIT_SECONDS = 10
_LOOK_SECONDS = 0.05


class SlotWait(NamedTuple):
    """An episode has waited for `seconds`, and has `ahead` others in front of it."""

    ahead: int
    seconds: float

    @property
    def long(self) -> bool:
        return self.seconds >= LONG_WAIT_SECONDS

    @property
    def words(self) -> str:
        so_far = f" ({self.seconds:.0f} s so far)" * self.long
        return f"Waiting for {counted(self.ahead, 'other episode')} to finish starting{so_far}"


class Ticket(NamedTuple):
    taken: int
    process: int

    def is_suspended(self) -> bool:
        try:
            return Path(f"/proc/{self.process}/stat").read_bytes().rpartition(b") ")[2][:1] in (b"T", b"t")
        except OSError:
            return False


def _prefix() -> str:
    return f"tiltyard-start-{os.geteuid()}"


def _queue() -> list[Ticket]:
    found = re.findall(rf" @{_prefix()}-(\d+)-(\d+)$".encode(), Path("/proc/net/unix").read_bytes(), re.MULTILINE)
    return sorted(Ticket(int(taken), int(process)) for taken, process in found)


async def wait_for_slot(waiting: Callable[[SlotWait], None]) -> socket.socket:
    """A machine has a slot for each core. Closing the socket frees the slot."""
    own, slots = Ticket(time.monotonic_ns(), os.getpid()), len(os.sched_getaffinity(0))
    stuck_at: dict[Ticket, float] = {}
    began, report_after = anyio.current_time(), 0.0
    with contextlib.ExitStack() as unless_taken:
        slot = unless_taken.enter_context(socket.socket(socket.AF_UNIX))
        slot.bind(f"\0{_prefix()}-{own.taken}-{own.process}")
        while True:
            now = anyio.current_time()
            ahead = [each for each in _queue() if each < own and now <= stuck_at.get(each, now)]
            starting = list(itertools.islice((each for each in ahead if not each.is_suspended()), slots))
            if len(starting) < slots:
                break
            for each in starting:
                stuck_at.setdefault(each, now + PATIENCE_SECONDS)
            if (waited := now - began) >= report_after:
                waiting(SlotWait(len(ahead), waited))
                report_after = max(LONG_WAIT_SECONDS, 2 * waited)
            # The further back it is, the less often it need look.
            await anyio.sleep(_LOOK_SECONDS * (1 + len(ahead) - slots))
        unless_taken.pop_all()
    return slot
