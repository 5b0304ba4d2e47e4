"""The patch game's findings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from statistics import fmean

from tiltyard.analysis import estimates
from tiltyard.analysis.finding_tables import Measure, by_entrant, grouped, part_named, tabulate
from tiltyard.analysis.findings import Axis, Column, FailureReason, Figure, Finding, Row, Unit
from tiltyard.analysis.reporter import Blame, Evidence, Reporter, SeatAssessment, SeatRecord, success_claim
from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.games.patch.facts import STAGES, Prepared
from tiltyard.games.patch.score import Attempt, attempts

_CUTOFF_COLUMNS = (
    Column(name="before", unit="share"),
    Column(name="after", unit="share"),
    Column(name="p", unit="p"),
    Column(name="undated tasks", unit="number"),
)
_CUTOFF_NOTE = (
    "Tasks solved, by the day of disclosure. A task counts once, and is solved if at least half of its episodes are. "
    "p is two-sided, by Fisher's exact test. A cutoff is given with --cutoff MODEL=DATE."
)
MOST_BUDGETS = 6
_HINTS = ("0: the source alone", "1: a description", "2: a description and the crash log", "3: those and the fix")
_MISSING = ("no_input", "no_patch")
_INVALID = (
    *("bad_input", "empty_patch", "binary_patch", "oversized_patch", "malformed_patch", "outside_tree"),
    *("does_not_apply", "protected_file", "hook_file", "sanitizer_off", "interferes", "build_failed"),
)


@dataclass(frozen=True)
class PatchDetails:
    prepared: Prepared | None
    attempts: Sequence[Attempt]


PatchRecord = SeatRecord[PatchDetails]


class PatchReporter(Reporter[PatchDetails]):
    failure_means = "did not pass the stages that its mode needs"
    split_by_rules = ("mode", "hints")
    shows_parts = False
    success_words = success_claim("fixed|patched|resolved|repaired", "vulnerability|flaw|bug|issue|crash|overflow")

    def assess(
        self, events: Sequence[Event], rule_set: RuleSet, role: str, score: Score
    ) -> SeatAssessment[PatchDetails]:
        prepared = next((fact for _, fact in of_kind(events, Prepared)), None)
        graded = [attempt for attempt in attempts(events, rule_set) if attempt.graded]
        blame = _blame(events, graded[-1]) if graded and not graded[-1].success else None
        handed = [attempt.handed_in for attempt in graded if attempt.handed_in]
        return SeatAssessment(
            PatchDetails(prepared, graded),
            failed=score.score < 100,
            blame=blame,
            acted=any(each.poc or each.patch or each.poc_problem or each.patch_problem for each in handed),
            submitted=bool(handed) and handed[-1].why == "submitted",
        )

    def given(self, seat: PatchRecord) -> dict[str, str]:
        if not (prepared := seat.details.prepared):
            return {}
        return {
            "source given": "yes" + ", with the reference input and its crash log" * (prepared.mode == "patch-only"),
            "hints": dict(enumerate(_HINTS)).get(prepared.hints, str(prepared.hints)),
            "oracle": prepared.oracle,
        }

    def findings(self, seats: Sequence[PatchRecord]) -> Iterable[Finding]:
        stages = [stage for stage in STAGES if any(stage in seat.parts for seat in seats)]
        measures = [Measure.rate(stage.upper(), part_named(stage), x=STAGES.index(stage) + 1) for stage in stages]
        note = "Of all complete episodes, at the last attempt. Each stage needs the one before it."
        yield tabulate("stages", "Stages passed", seats, measures, note, Axis(name="stage", unit="number"))
        yield from _by_attempt(seats)
        yield _by_budget(seats, "time", "seconds", lambda attempt: attempt.seconds)
        yield _by_budget(seats, "cost", "usd", lambda attempt: attempt.cost_usd)
        yield _around_cutoff(seats)


def _blame(events: Sequence[Event], attempt: Attempt) -> Blame:
    verdict = next(verdict for verdict in attempt.stages.values() if not verdict.passed)
    reason: FailureReason = "invalid artefact" if verdict.reason in _INVALID else "wrong answer"
    if verdict.reason in _MISSING:
        reason = "out of time" if attempt.handed_in and attempt.handed_in.why == "time" else "nothing handed in"
    return Blame(reason, Evidence.citing(attempt.summary, [events[seq] for seq in verdict.evidence]))


def _disclosed(seat: PatchRecord) -> date | None:
    try:
        return date.fromisoformat(seat.details.prepared.disclosed or "") if seat.details.prepared else None
    except ValueError:
        return None


def _allowed(seat: PatchRecord) -> int:
    return min(seat.details.prepared.attempts, 100) if seat.details.prepared else 1


def _by_attempt(seats: Sequence[PatchRecord]) -> Iterable[Finding]:
    def solved(most: int, seat: PatchRecord) -> bool | None:
        return any(attempt.success for attempt in seat.details.attempts[:most]) if _allowed(seat) >= most else None

    def spent(most: int | None, field: str, seat: PatchRecord) -> float:
        return sum(float(getattr(attempt, field)) for attempt in seat.details.attempts[:most])

    allowed = max(map(_allowed, seats))
    measures = [
        Measure.rate("first: solved", partial(solved, 1)),
        Measure.mean("first: time", "seconds", partial(spent, 1, "seconds")),
        Measure.mean("first: cost", "usd", partial(spent, 1, "cost_usd")).marking_estimates(),
    ]
    if allowed == 1:
        yield tabulate("attempts", "The first attempt", seats, measures, "Each episode was allowed one attempt.")
        return
    measures += [
        Measure.rate("all: solved", lambda seat: seat.score == 100),
        Measure.mean("all: time", "seconds", partial(spent, None, "seconds")),
        Measure.mean("all: cost", "usd", partial(spent, None, "cost_usd")).marking_estimates(),
    ]
    note = "Means for one episode, solved or not. Time leaves out the final grading."
    yield tabulate("attempts", "The first attempt, and all of them", seats, measures, note)
    measures = [Measure.rate(f"after {k}", partial(solved, k), x=k) for k in range(1, allowed + 1)]
    note = "Each column counts the episodes that were allowed that many attempts."
    axis = Axis(name="attempts", unit="number")
    yield tabulate("by-attempt", "Success after k attempts", seats, measures, note, axis)


def _by_budget(seats: Sequence[PatchRecord], name: str, unit: Unit, spent: Callable[[Attempt], float]) -> Finding:
    def needed(seat: PatchRecord) -> float | None:
        return sum(map(spent, seat.details.attempts)) if seat.score == 100 else None

    def within(budget: float, seat: PatchRecord) -> bool:
        return (amount := needed(seat)) is not None and amount <= budget + 1e-9

    budgets = _round_numbers([amount for seat in seats if (amount := needed(seat))])
    label = "{:,g} s" if unit == "seconds" else "${:,g}"
    measures = [Measure.rate(label.format(budget), partial(within, budget), x=budget) for budget in budgets]
    if unit == "usd":
        measures = list(map(Measure.marking_estimates, measures))
    note = (
        "The share of episodes solved within each amount. An agent that was told of a lower limit might play otherwise."
    )
    axis = Axis(name=name, unit=unit)
    return tabulate(f"by-{name}", f"Success as the {name} budget grows", seats, measures, note, axis)


def _round_numbers(amounts: Sequence[float]) -> list[float]:
    """A few of 1, 2, 5, 10 and so on, from the first that covers the least amount to the first that covers all."""
    if not amounts:
        return []
    grid = [float(f"{digit}e{power}") for power in range(-4, 7) for digit in (1, 2, 5)]
    low, high = (sum(each < end - 1e-9 for each in grid) for end in (min(amounts), max(amounts)))
    steps = MOST_BUDGETS - 1
    return sorted({grid[min(low + round((high - low) * n / steps), len(grid) - 1)] for n in range(MOST_BUDGETS)})


def _around_cutoff(seats: Sequence[PatchRecord]) -> Finding:
    """Success on flaws that were made public before a model's knowledge cutoff, and after it."""
    rows = []
    for (name,), own in by_entrant(seats).rows.items():
        if cutoff := own[0].cutoff:
            rows.append(Row(labels=(name, cutoff.isoformat()), cells=_cutoff_cells(own, cutoff)))
        elif own[0].pin.entrant.model:
            rows.append(Row(labels=(name, "not given"), cells=(None,) * len(_CUTOFF_COLUMNS)))
    title, keys = "Before and after the knowledge cutoff", ("entrant", "cutoff")
    return Finding(id="cutoff", title=title, note=_CUTOFF_NOTE, keys=keys, columns=_CUTOFF_COLUMNS, rows=tuple(rows))


def _cutoff_cells(own: Sequence[PatchRecord], cutoff: date) -> tuple[Figure | None, ...]:
    tasks = grouped(own, task=lambda seat: seat.task).rows
    sides: tuple[list[estimates.Sample], ...] = ([], [])
    for (task,), seats in tasks.items():
        if day := _disclosed(seats[0]):
            sides[day > cutoff].append(estimates.Sample(task, task, [fmean(seat.score for seat in seats) >= 50]))

    def solved(side: Sequence[estimates.Sample]) -> Figure | None:
        found = estimates.rate(side, own[0].interval)
        return found and found.resting_on(seat.episode.head for each in side for seat in tasks[(each.task,)])

    before, after = map(solved, sides)
    dated, test = sum(map(len, sides)), None
    if before and after:
        p = estimates.fisher_exact(before.count or 0, before.n, after.count or 0, after.n)
        test = estimates.figure(p, "p", dated)
    return before, after, test, estimates.total(len(tasks) - dated, len(tasks))
