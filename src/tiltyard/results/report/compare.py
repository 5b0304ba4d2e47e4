"""Pairs two runs, entrant by entrant and task by task."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from tiltyard.analysis.estimates import figure, paired_interval, unpaired_interval
from tiltyard.analysis.findings import Arm, Comparison, Contrast, Figure, TaskPair, Unread
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import EpisodeRecord, SeatRecord, Seats
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.values import storable
from tiltyard.results.report.conditions import changes
from tiltyard.results.report.seat_records import named_seats, read_episode
from tiltyard.results.scoring import scan_bundles

# By game and role, and then by entrant. Mirrored seats have the empty role.
ComparedRun = Mapping[tuple[str, str], Mapping[str, Seats]]


def compare_runs(
    a: Path, b: Path, rules: RuleSet = "strict", game: str | None = None, entrants: tuple[str, str] | None = None
) -> Comparison:
    """An entrant is paired with its namesake, and if that leaves one on each side, those with each other."""
    read = [scan_bundles(path, rules, read_episode, game) for path in (a, b)]
    (one, one_notes), (other, other_notes) = (_run(each.found) for each in read)
    for path, run, name in zip((a, b), (one, other), entrants or (), strict=False):
        if name not in (names := {each for own in run.values() for each in own}):
            raise BadInput(f"{path}: {unknown('entrant', name, names)}")
    contrasts, paired = [], set()
    for place in sorted(one.keys() & other.keys()):
        for first, second in _pairs(one[place], other[place], entrants):
            if contrast := _contrast(*place, one[place][first], other[place][second]):
                contrasts.append(contrast)
                paired |= {("A", place, first), ("B", place, second)}
    alone = [
        f"{name} ({' '.join(place).strip()}, in {side})"
        for side, run in (("A", one), ("B", other))
        for place, own in run.items()
        for name in own
        if (side, place, name) not in paired
    ]
    if not contrasts:
        raise BadInput(
            f"{a} and {b} have nothing to pair: {', '.join(alone[:10])}. Both sides need complete episodes of the same "
            "game, role and task. Name the two entrants with --entrants if they differ."
        )
    notes = [*(f"A: {note}" for note in one_notes), *(f"B: {note}" for note in other_notes)]
    if alone and not entrants:
        notes.append(f"Not paired: {', '.join(alone)}. To compare two of them, use --entrants.")
    unread = (
        Unread(bundle=storable(str(r.root / each.bundle)), problem=each.problem) for r in read for each in r.unread
    )
    return Comparison(
        a=storable(str(a)), b=storable(str(b)), rules=rules, contrasts=contrasts, unread=tuple(unread), notes=notes
    )


def _run(episodes: Sequence[EpisodeRecord]) -> tuple[ComparedRun, list[str]]:
    games, notes = group_by(episodes, lambda seats: seats[0].episode.manifest.game), []
    run: dict[tuple[str, str], dict[str, list[SeatRecord[Any]]]] = defaultdict(lambda: defaultdict(list))
    for game, own in games.items():
        seats, pooling = named_seats(own)
        if len(versions := {seat.episode.manifest.rules_version for seat in seats}) > 1:
            pooling.append(f"It pools {game} rules {' and '.join(map(str, sorted(versions)))}.")
        notes += pooling
        for seat in seats:
            run[game, "" if seat.episode.rounds else seat.role][seat.entrant].append(seat)
    return run, notes


def _pairs(
    one: Mapping[str, Seats], other: Mapping[str, Seats], named: tuple[str, str] | None
) -> Iterator[tuple[str, str]]:
    if named:
        yield from [named] if named[0] in one and named[1] in other else []
        return
    only_one, only_other = one.keys() - other.keys(), other.keys() - one.keys()
    if len(only_one) == len(only_other) == 1:
        yield only_one.pop(), only_other.pop()
    yield from ((name, name) for name in sorted(one.keys() & other.keys()))


def _scores(seats: Seats) -> dict[str, list[float]]:
    by_task = defaultdict(list)
    for seat in seats:
        if seat.complete:
            by_task[seat.episode.manifest.task.name].append(seat.score)
    return by_task


def _contrast(game: str, role: str, a: Seats, b: Seats) -> Contrast | None:
    one, other = _scores(a), _scores(b)
    if not (shared := one.keys() & other.keys()):
        return None
    tasks, difference = _pair_tasks(one, other)

    def arm(seats: Seats, score: float) -> Arm:
        statuses = [seat.episode.status for seat in seats]
        return Arm(
            entrant=seats[0].entrant,
            score=score,
            void=statuses.count("void"),
            interrupted=statuses.count("interrupted"),
            unpaired=tuple(sorted({seat.episode.manifest.task.name for seat in seats} - shared)),
        )

    used = [[seat for seat in side if seat.complete and seat.episode.manifest.task.name in shared] for side in (a, b)]
    changed, warnings = changes(*used), []
    if len(changed) > 1:
        names = ", ".join(change.name for change in changed)
        warnings.append(f"More than one thing differs ({names}), so the difference cannot be put down to any one.")
    if len(tasks) == 1:
        warnings.append("Only one task is paired, so the interval is about that task alone.")
    if swapped := sum(seat.swapped is not None for side in used for seat in side):
        warnings.append(
            f"Another model than the one asked for answered in {swapped} episode(s). See `tiltyard report`."
        )
    return Contrast(
        game=game,
        role=role or None,
        a=arm(a, fmean(pair.a for pair in tasks)),
        b=arm(b, fmean(pair.b for pair in tasks)),
        difference=difference,
        tasks=tasks,
        changes=changed,
        warnings=tuple(warnings),
    )


def _pair_tasks(
    a: Mapping[str, Sequence[float]], b: Mapping[str, Sequence[float]]
) -> tuple[tuple[TaskPair, ...], Figure]:
    """The sides give their scores by task, and share at least one. On just one, the interval is over its episodes."""
    pairs = tuple(
        TaskPair(
            task=task,
            a=fmean(a[task]),
            b=fmean(b[task]),
            difference=fmean(b[task]) - fmean(a[task]),
            a_episodes=len(a[task]),
            b_episodes=len(b[task]),
        )
        for task in sorted(a.keys() & b.keys())
    )
    differences, first = [pair.difference for pair in pairs], pairs[0].task
    interval = paired_interval(differences) if len(pairs) > 1 else unpaired_interval(a[first], b[first])
    return pairs, figure(fmean(differences), "score", len(pairs), interval)
