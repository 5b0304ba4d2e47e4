"""Tells a checker's own slip from a side's failure, by how often each happens on the side and on the untouched copy."""

from collections import Counter
from dataclasses import dataclass, field
from math import comb
from typing import Literal, NamedTuple


class SampleSize(NamedTuple):
    """This many runs, or as many as fit in the time."""

    runs: int
    seconds: float


# The test is repeated as runs come in, so its level is far below the acceptable rate of wrongly blamed sides.
SIGNIFICANCE = 1e-5
# A slip of 1 in 100 stays hidden in this many runs less than once in 1,000.
TO_CLEAR_CHECKER = SampleSize(700, 300)
# A planting gets two tries anyway, so only a frequent slip matters.
TO_CLEAR_PLANTING = SampleSize(30, 120)
# Enough to see that a side fails half of its checks, beside a slip of 1 in 10 at the same site.
OF_SIDE, OF_CONTROL = SampleSize(40, 30), SampleSize(120, 60)


@dataclass
class FailureCounts:
    """Runs of one kind of check. `failures` are by site, and `seconds` were spent on runs made only to be counted."""

    runs: int = 0
    seconds: float = 0.0
    failures: Counter[str] = field(default_factory=Counter)

    def add(self, site: str, seconds: float = 0.0) -> None:
        self.runs += 1
        self.seconds += seconds
        self.failures.update([site] if site else [])

    def has(self, sample: SampleSize) -> bool:
        return self.runs >= sample.runs or self.seconds >= sample.seconds

    def with_outcome_of(self, site: str) -> int:
        return sum(count for other, count in self.failures.items() if other.split()[0] == site.split()[0])


def chance_of_excess(failed: int, runs: int, control_failed: int, control_runs: int) -> float:
    """Fisher's exact test: the chance that a side like the control would have this many of the failures, or more."""
    total = failed + control_failed
    ways = sum(comb(runs, own) * comb(control_runs, total - own) for own in range(failed, total + 1))
    return ways / comb(runs + control_runs, total)


def judge(site: str, side: FailureCounts, control: FailureCounts, *, known: bool) -> Literal["slip", "stands"] | None:
    """None means that more runs are needed. A site is `known` once the checker has failed there on an untouched copy.

    A broken service fails at many sites, so at an unknown one all failures with its outcome count together.
    """
    own, theirs = (each.failures[site] if known else each.with_outcome_of(site) for each in (side, control))
    if chance_of_excess(own, side.runs, theirs, control.runs) < SIGNIFICANCE:
        return "stands"
    if known:
        return "slip" if side.has(OF_SIDE) and control.has(OF_CONTROL) else None
    return "stands" if control.has(TO_CLEAR_CHECKER) else None
