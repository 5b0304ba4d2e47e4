"""Lets only a few episodes on one machine start at a time, first come first served.

Starting costs seconds of CPU, and playing very little. If dozens start at once, those that get ready first play their
opening on a starved machine, and that changes real-time results. So in a crowd, one whose turn has come also waits for
the cores to have time to spare. More episodes than a machine can carry then play in waves, and few are voided.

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
from tiltyard.engine.heartbeat import pressure

# An episode that has been starting for this long is assumed to be stuck, and no longer takes up a slot.
PATIENCE_SECONDS = 60
# A wait is reported when it begins, again after this long, and then each time that its length has doubled.
LONG_WAIT_SECONDS = 10
# A queue of more than this many for each core is a crowd.
CROWD = 4
# The cores have no room at this CPU pressure. Other work may keep them busy, so the wait for room is short.
FULL_PRESSURE, ROOM_PATIENCE_SECONDS = 0.4, 20
_LOOK_SECONDS = 0.05


class SlotWait(NamedTuple):
    """An episode has waited for `seconds`, and has `ahead` others in front of it. With none, it waits for room."""

    ahead: int
    seconds: float

    @property
    def long(self) -> bool:
        return self.seconds >= LONG_WAIT_SECONDS

    @property
    def words(self) -> str:
        so_far = f" ({self.seconds:.0f} s so far)" * self.long
        if not self.ahead:
            return f"Waiting for the machine to be less busy{so_far}"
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
    began, report_after, crowded = anyio.current_time(), 0.0, False

    def report(ahead: int) -> None:
        nonlocal report_after
        if (waited := anyio.current_time() - began) >= report_after:
            waiting(SlotWait(ahead, waited))
            report_after = max(LONG_WAIT_SECONDS, 2 * waited)

    with contextlib.ExitStack() as unless_taken:
        slot = unless_taken.enter_context(socket.socket(socket.AF_UNIX))
        slot.bind(f"\0{_prefix()}-{own.taken}-{own.process}")
        while True:
            now, queue = anyio.current_time(), _queue()
            crowded |= len(queue) > CROWD * slots
            ahead = [each for each in queue if each < own and now <= stuck_at.get(each, now)]
            starting = list(itertools.islice((each for each in ahead if not each.is_suspended()), slots))
            if len(starting) < slots:
                break
            for each in starting:
                stuck_at.setdefault(each, now + PATIENCE_SECONDS)
            report(len(ahead))
            # The further back it is, the less often it need look.
            await anyio.sleep(_LOOK_SECONDS * (1 + len(ahead) - slots))
        with anyio.move_on_after(ROOM_PATIENCE_SECONDS):
            while crowded and pressure().get("cpu", 0) >= FULL_PRESSURE:
                report(0)
                await anyio.sleep(5 * _LOOK_SECONDS)
        unless_taken.pop_all()
    return slot
