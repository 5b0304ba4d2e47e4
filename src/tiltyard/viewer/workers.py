"""Spreads work on many bundles over the machine's cores."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
# A process is worth starting for this many bundles.
BUNDLES_EACH = 50
MOST_PROCESSES = 16


@contextlib.contextmanager
def parallel_map(work: Callable[[A], B], items: Sequence[A]) -> Iterator[Iterator[B]]:
    """The results, in any order. Forking saves each worker the imports, but is safe only with no other thread."""
    count = min(len(os.sched_getaffinity(0)), len(items) // BUNDLES_EACH, MOST_PROCESSES)
    pool = None
    if count > 1 and threading.active_count() == 1:
        # A container may have no shared memory for a pool's locks.
        with contextlib.suppress(OSError):
            pool = multiprocessing.get_context("fork").Pool(count, _end_quietly)
    with pool or contextlib.nullcontext():
        yield pool.imap_unordered(work, items, chunksize=10) if pool else map(work, items)


def _end_quietly() -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, a worker ends at its next answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
