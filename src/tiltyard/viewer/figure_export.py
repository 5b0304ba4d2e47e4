"""Every chart and table of a folder, as files for a paper."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from tiltyard.analysis.findings import Scope, Unread
from tiltyard.analysis.reporter import EpisodeRecord
from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.game import AnyGame
from tiltyard.results.report.build import report_on
from tiltyard.results.report.seat_records import read_episode
from tiltyard.results.scoring import check_scope, scan_bundles
from tiltyard.store.reader import Bundle
from tiltyard.viewer.divisions import Division, divide
from tiltyard.viewer.episodes import ListedEpisode, keep, progress
from tiltyard.viewer.figure_files import TABLE_ENDINGS, NamedFigure
from tiltyard.viewer.findings import section_figures
from tiltyard.viewer.standings import by_batch, by_swept_value, details, headline


def export_figures(
    path: Path, file: Callable[[str, str], Path], rules: RuleSet, game: str | None, interval: Scope
) -> tuple[list[str], tuple[Unread, ...]]:
    """`file` gives the place for a stem and a suffix. Returns notes, and the bundles that cannot be read."""

    def both(game: AnyGame, bundle: Bundle, result: Result) -> tuple[ListedEpisode, EpisodeRecord]:
        return keep(path, game, bundle, result), read_episode(game, bundle, result)

    check_scope(interval)
    read = scan_bundles(path, rules, both, game)
    episodes = [episode for episode, _ in read.found]
    divisions = divide(episodes, interval)
    report = report_on(read.root, [seats for each, seats in read.found if not each.playing], rules, interval=interval)
    figures = [named for division in divisions for named in (*headline(division), *details(division))]
    figures += [*(named for division in divisions for named in by_batch(division)), *by_swept_value(divisions)]
    figures += [named for section in report.sections for named in section_figures(report, section).named()]
    so_far = "" if game else progress(read.root, episodes)
    notes = [f"Episodes: {so_far}."] * bool(so_far) + [note for each in divisions for note in _left_out(each)]
    taken, missing = set[tuple[str, str]](), set[str]()
    for named in figures:
        if so_far:
            named = replace(named, figure=replace(named.figure, caption=f"{named.figure.caption} Episodes: {so_far}."))
        if named.undrawn:
            notes.append(f"{named.about}, {named.figure.title}: {named.undrawn}")
        stem = _free_stem(named, taken)
        for ending in named.endings:
            taken.add((stem, ending))
            target = file(stem, f".{ending}")
            if ending in TABLE_ENDINGS:
                target.write_bytes(named.written(ending, stem).encode())
            else:
                target.write_bytes((drawn := named.drawn(ending)).content)
                missing.update(drawn.missing)
    if missing:
        notes.append(
            f"No installed font has {' '.join(sorted(missing)[:10])}, so PDF and PNG charts give such letters as "
            "codes. Install a font that has them, such as Noto, and export again."
        )
    return notes, read.unread


def _free_stem(named: NamedFigure, taken: set[tuple[str, str]]) -> str:
    """Titles that differ only in signs or in another script have the same stem, so the later ones get a number."""
    stems = (named.stem + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(stem for stem in stems if taken.isdisjoint((stem, ending) for ending in named.endings))


def _left_out(division: Division) -> Iterator[str]:
    if isinstance(board := division.ranked, str):
        yield f"{division.title}: {board}"
    elif not any(standing.cost_usd for standing in board.entrants):
        yield f"{division.title}: No entrant cost money, so there is no chart of score against cost."
