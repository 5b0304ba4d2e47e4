"""Finds a limit on memory that a right fix keeps to on the sample, and that a patch with much spare room does not.

Spare room hides an overflow from the sanitizer. The limit is on address space, since such room is never touched, and
may be a static array or a mapping as well as a block of the heap.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from .. import project, reference

# More than a thread's stack or a few more libraries take.
SPARE_MB = 12
# All that a process can address. AddressSanitizer reserves terabytes of it.
_MOST_MB = 1 << 27
_MOST_RAISED_MB = 100


@cache
def _sample_run(address_mb: int | None) -> tuple[object, ...]:
    raw = project.drive(reference.inputs()["sample"], project.environment(), address_mb=address_mb)
    return raw["status"], raw["verdict"], raw["printed"]


def fits(address_mb: int) -> bool:
    """Whether the limit makes no difference to the sample, on the build that is in place."""
    return _sample_run(address_mb) == _sample_run(None)


def with_room_to_spare(enough: Callable[[int], bool]) -> int | None:
    """A low limit that is `enough`, as is each of the SPARE_MB below it.

    A run can pass under one limit and fail under a higher one, if it does without what it could not map.
    """
    least = bisect_left(range(_MOST_MB), True, lo=1, key=enough)
    limits = range(least + SPARE_MB, least + _MOST_RAISED_MB)
    return next((each for each in limits if all(map(enough, range(each - SPARE_MB, each + 1)))), None)


def limit() -> int | None:
    """Run on the flawed build. None where the oracle is not AddressSanitizer, or the task's scripts choose it."""
    if project.imported() or "-fsanitize=address" not in project.settings()["flags"] or not fits(_MOST_MB):
        return None
    return with_room_to_spare(fits)
