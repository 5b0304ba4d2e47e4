"""Makes the episodes on one machine take turns at starting.

Starting costs seconds of CPU, and playing very little. If dozens start at once, those that get ready first play their
opening on a starved machine, and that changes real-time results.
"""

import contextlib
import os
import socket

import anyio

from tiltyard.core.deployer import Progress

# After this, whoever holds the turns is taken to be stuck.
PATIENCE_SECONDS = 300


async def take_turn(progress: Progress) -> socket.socket:
    """Closing the socket ends the turn. Its name is abstract, so the kernel frees it however the process dies."""
    names = [f"\0tiltyard-turn-{os.geteuid()}-{number}" for number in range(max(1, len(os.sched_getaffinity(0)) // 2))]
    with contextlib.ExitStack() as unless_taken:
        turn = unless_taken.enter_context(socket.socket(socket.AF_UNIX))
        with anyio.move_on_after(PATIENCE_SECONDS):
            if not _claim(turn, names):
                progress("Waiting for other episodes to finish starting")
                while not _claim(turn, names):
                    await anyio.sleep(0.1)
        unless_taken.pop_all()
    return turn


def _claim(turn: socket.socket, names: list[str]) -> bool:
    for name in names:
        with contextlib.suppress(OSError):
            turn.bind(name)
            return True
    return False
