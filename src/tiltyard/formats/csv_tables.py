"""The tables that `rank` reads."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.errors import BadInput
from tiltyard.core.matches import RoundOutcome, pairs_of
from tiltyard.formats.destination import Destination
from tiltyard.results.pooling import NamedEpisode, comparable, pooled
from tiltyard.store.sheets import Shape, as_cell
from tiltyard.store.tables import PAIRS, ROUNDS, SCORES

CsvRow = Sequence[str | float | None]


def write_tables(everything: Sequence[EpisodeSummary], destination: Destination) -> list[str]:
    """Returns notes. Each game, rules version and swept value has its own tables, since they are never pooled."""
    notes = []
    for _, label, _, own in comparable(everything):
        stem = label.replace(", rules version", "")
        pool = pooled(own)
        notes += pool.notes
        if not any(summary.rounds for summary in own):
            _write(destination, f"{stem}-scores", SCORES, _scores(pool.episodes), ("fault",))
            continue
        if self_matches := len(pool.episodes) - len(pool.contests):
            notes.append(f"{self_matches} match(es) of an entrant against itself are left out, as in a ranking.")
        if pool.contests:
            _write(destination, f"{stem}-rounds", ROUNDS, _rounds(pool.contests), ("match_fault",))
        if pool.contests and not destination.single:
            _write(destination, f"{stem}-pairs", PAIRS, _pairs(pool.contests))
    if not destination.names:
        raise BadInput("no episode is between two different entrants, so there is no table to write.")
    return notes


def _write(destination: Destination, stem: str, shape: Shape, rows: Iterable[CsvRow], more: Sequence[str] = ()) -> None:
    with destination.file(stem, ".csv").open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target)
        writer.writerow(dict.fromkeys((*shape.required, *shape.optional, *more)))
        writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _scores(episodes: Sequence[NamedEpisode]) -> Iterator[CsvRow]:
    for summary, task, names in episodes:
        for seat in summary.appearances(task, names):
            outcome = summary.status, seat.cost_usd, int(seat.estimated), summary.fault
            yield summary.head, task, seat.role, seat.entrant, seat.score, *outcome


def _rounds(episodes: Sequence[NamedEpisode]) -> Iterator[CsvRow]:
    for summary, task, names in episodes:
        mechanisms = "+".join(summary.manifest.task.mechanisms)
        for seat, opponent, rounds in zip(summary.appearances(task, names), names[::-1], summary.rounds, strict=True):
            outcome = summary.status, seat.score, seat.cost_usd, int(seat.estimated), summary.fault
            known = rounds if rounds and seat.score is not None else [RoundOutcome(1, None, None)]
            for number, captured, available, _ in known:
                taken = None if captured is None else int(captured)
                yield summary.head, number, task, seat.entrant, opponent, taken, available, mechanisms, *outcome


def _pairs(episodes: Sequence[NamedEpisode]) -> Iterator[CsvRow]:
    matches = [match for summary, task, names in episodes if (match := summary.match(task, names))]
    for a, b, outcome in pairs_of(matches):
        yield a, b, {1.0: "a", 0.0: "b"}.get(outcome, "tie")
