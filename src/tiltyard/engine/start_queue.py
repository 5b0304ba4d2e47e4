"""Lets only a few episodes on one machine start at a time.

Starting costs seconds of CPU, and playing very little. If dozens start at once, those that get ready first play their
opening on a starved machine, and that changes real-time results.
"""

import contextlib
import os
import socket

import anyio

from tiltyard.core.deployer import Progress

# After this, the episodes that hold the slots are assumed to be stuck.
PATIENCE_SECONDS = 300


async def wait_for_slot(progress: Progress) -> socket.socket:
    """Closing the socket frees the slot. Its name is abstract, so the kernel frees it however the process dies."""
    names = [f"\0tiltyard-turn-{os.geteuid()}-{number}" for number in range(max(1, len(os.sched_getaffinity(0)) // 2))]
    with contextlib.ExitStack() as unless_taken:
        slot = unless_taken.enter_context(socket.socket(socket.AF_UNIX))
        with anyio.move_on_after(PATIENCE_SECONDS):
            if not _claim(slot, names):
                progress("Waiting for other episodes to finish starting")
                while not _claim(slot, names):
                    await anyio.sleep(0.1)
        unless_taken.pop_all()
    return slot


def _claim(slot: socket.socket, names: list[str]) -> bool:
    for name in names:
        with contextlib.suppress(OSError):
            slot.bind(name)
            return True
    return False
