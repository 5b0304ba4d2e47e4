"""Pairs two runs, entrant by entrant and task by task."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from tiltyard.analysis.differences import difference
from tiltyard.analysis.estimates import Sample
from tiltyard.analysis.findings import Arm, Change, Comparison, Contrast, Scope, TaskPair, Unread
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import EpisodeRecord, SeatRecord, Seats
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.season import sweep_words, swept_word
from tiltyard.core.values import storable
from tiltyard.results.pooling import NOT_SWEPT, Sweep, by_sweep
from tiltyard.results.report.conditions import changes, identity
from tiltyard.results.report.seat_records import named_seats, read_episode
from tiltyard.results.scoring import BundleScan, check_scope, scan_bundles

# By game, and role. Mirrored seats have the empty role.
Place = tuple[str, str]


class Entries(NamedTuple):
    """One run's seats in one place, under one value of what it swept, by entrant."""

    place: Place
    sweep: Sweep
    entrants: Mapping[str, Seats]


def compare_runs(
    a: Path,
    b: Path,
    rules: RuleSet = "strict",
    game: str | None = None,
    entrants: tuple[str, str] | None = None,
    interval: Scope = "these-tasks",
) -> Comparison:
    """An entrant is paired with its namesake, and if that leaves one on each side, those with each other."""
    check_scope(interval)
    read = [_read(path, rules, game) for path in (a, b)]
    (one, one_notes), (other, other_notes) = (_run(each.found) for each in read)
    for path, run, name in zip((a, b), (one, other), entrants or (), strict=False):
        if name not in (names := {each for own in run for each in own.entrants}):
            raise BadInput(f"{path}: {unknown('entrant', name, names)}")
    contrasts, paired, unscored = [], set(), []
    for ours, theirs, sweep in _alike(one, other):
        for first, second in _pairs(ours.entrants, theirs.entrants, entrants):
            if contrast := _contrast(ours.place, sweep, ours.entrants[first], theirs.entrants[second], interval):
                contrasts.append(contrast)
                paired |= {_entry("A", ours, first), _entry("B", theirs, second)}
            elif not any(seat.complete for seat in theirs.entrants[second]):
                unscored.append(_entry("B", theirs, second))
    everyone = (
        _entry(side, own, name) for side, run in (("A", one), ("B", other)) for own in run for name in own.entrants
    )
    alone = [entry for entry in everyone if entry not in paired]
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
        a=storable(str(a)),
        b=storable(str(b)),
        rules=rules,
        interval=interval,
        contrasts=contrasts,
        unscored=tuple(unscored),
        unread=tuple(unread),
        notes=notes,
    )


def _read(path: Path, rules: RuleSet, game: str | None) -> BundleScan[EpisodeRecord]:
    read = scan_bundles(path, rules, read_episode, game, remember=True)
    if not any(episode[0].complete for episode in read.found):
        raise BadInput(f"{path}: no episode is complete, so there is nothing to pair. `tiltyard report` says why.")
    return read


def _entry(side: str, own: Entries, name: str) -> str:
    return f"{name} ({', '.join(filter(None, [' '.join(own.place).strip(), sweep_words(own.sweep), f'in {side}']))})"


def _run(episodes: Sequence[EpisodeRecord]) -> tuple[list[Entries], list[str]]:
    run, notes = [], []
    for game, played in sorted(group_by(episodes, lambda seats: seats[0].episode.manifest.game).items()):
        for sweep, own in by_sweep(played, lambda seats: seats[0].episode.manifest.sweep):
            seats, pooling = named_seats(own)
            if len(versions := {seat.episode.manifest.rules_version for seat in seats}) > 1:
                pooling.append(f"It pools {game} rules {' and '.join(map(str, sorted(versions)))}.")
            notes += pooling
            for role, seated in sorted(group_by(seats, lambda seat: "" if seat.episode.rounds else seat.role).items()):
                run.append(Entries((game, role), sweep, group_by(seated, lambda seat: seat.entrant)))
    return run, list(dict.fromkeys(notes))


def _alike(one: Sequence[Entries], other: Sequence[Entries]) -> Iterator[tuple[Entries, Entries, Sweep]]:
    """Pairs each swept value with itself. A key with one value a side is what is being compared, and may differ."""

    def word(own: Entries, key: str) -> str:
        return swept_word(own.sweep[key]) if key in own.sweep else NOT_SWEPT

    others = group_by(other, lambda own: own.place)
    for place, here in group_by(one, lambda own: own.place).items():
        sides = here, others.get(place, [])
        keys = {key for side in sides for own in side for key in own.sweep}
        values = {key: [{word(own, key) for own in side} for side in sides] for key in keys}
        varied = {key for key in keys if any(len(seen) > 1 for seen in values[key])}
        # A run that never swept a key is the baseline for each of the other's values.
        matched = [key for key in varied if {NOT_SWEPT} not in values[key]]
        for ours, theirs in product(*sides):
            if all(word(ours, key) == word(theirs, key) for key in matched):
                yield ours, theirs, {key: it for key, it in {**ours.sweep, **theirs.sweep}.items() if key in varied}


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


def _task(seat: SeatRecord[Any]) -> str:
    """By name, so that a task that was changed between the runs is still paired."""
    return seat.episode.manifest.task.name


def _contrast(place: Place, sweep: Sweep, a: Seats, b: Seats, scope: Scope) -> Contrast | None:
    one, other = (group_by((seat for seat in side if seat.complete), _task) for side in (a, b))
    if not (shared := sorted(one.keys() & other.keys())):
        return None
    tasks = tuple(_task_pair(task, one[task], other[task]) for task in shared)

    def arm(seats: Seats, score: float) -> Arm:
        statuses = [seat.episode.status for seat in seats]
        return Arm(
            entrant=seats[0].entrant,
            score=score,
            void=statuses.count("void"),
            interrupted=statuses.count("interrupted"),
            unpaired=tuple(sorted(set(map(_task, seats)).difference(shared))),
        )

    before, after = ([seat for task in shared for seat in side[task]] for side in (one, other))
    samples = [[Sample(_task(seat), seat.episode.head, [seat.score]) for seat in side] for side in (before, after)]
    change, unit = difference(samples[0], samples[1], scope)
    changed, warnings = changes(before, after), []
    if len(changed) > 1:
        names = ", ".join(each.name for each in changed)
        warnings.append(f"More than one thing differs ({names}), so the difference cannot be put down to any one.")
    if len(tasks) == 1:
        warnings.append("Only one task is paired, so this says nothing of any other.")
    if swapped := sum(seat.swapped is not None for seat in (*before, *after)):
        warnings.append(
            f"Another model than the one asked for answered in {swapped} episode(s). See `tiltyard report`."
        )
    worse, bystander = (change.high or 0) < 0, _only_an_opponent(before, after, changed)
    if worse and bystander:
        warnings.append(
            "This is not counted as a regression, because the entrant is the same and its opponents may not be."
        )
    return Contrast(
        game=place[0],
        role=place[1] or None,
        sweep=dict(sweep),
        a=arm(a, fmean(pair.a for pair in tasks)),
        b=arm(b, fmean(pair.b for pair in tasks)),
        difference=change,
        unit=unit,
        regression=worse and not bystander,
        tasks=tasks,
        changes=changed,
        warnings=tuple(warnings),
    )


def _task_pair(task: str, a: Seats, b: Seats) -> TaskPair:
    one, other = (fmean(seat.score for seat in side) for side in (a, b))
    return TaskPair(task=task, a=one, b=other, difference=other - one, a_episodes=len(a), b_episodes=len(b))


def _only_an_opponent(a: Seats, b: Seats, changed: Sequence[Change]) -> bool:
    """When an agent improves, whoever it plays scores less, and that must not fail a gate.

    So an unchanged entrant is excused if its opponents changed. A bot that played agents always is, since a model can
    change behind its name.
    """
    if len({identity(seat.pin.entrant) for seat in (*a, *b)}) > 1:
        return False
    opponents = {pin.entrant.harness for seat in b for pin in seat.episode.manifest.seats if pin.role != seat.role}
    sparring = b[0].pin.entrant.harness == "bot" and bool(opponents - {"bot"})
    return sparring or any(each.name == "opponents" for each in changed)
