"""Puts a report together: a section for each set of episodes that can be pooled."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from tiltyard.analysis.findings import FailureRemark, FlagRemark, RunReport, Section, Unread
from tiltyard.analysis.reporter import EpisodeRecord, Evidence, Reporter, SeatRecord
from tiltyard.compose import plugins
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.values import storable
from tiltyard.results.bundle_scan import relative, scan_bundles
from tiltyard.results.pooling import pooled
from tiltyard.results.report import standard_findings as standard
from tiltyard.results.report.conditions import as_words, conditions
from tiltyard.results.report.seat_records import read_episode, reporter_of

# By the name of an entrant or of its model. The empty name stands for every entrant.
Cutoffs = Mapping[str, date]


def build_report(
    path: Path, rules: RuleSet = "strict", game: str | None = None, cutoffs: Cutoffs | None = None
) -> RunReport:
    """Of one bundle or a folder of them. It raises only if none can be read."""
    read = scan_bundles(path, rules, read_episode, game)
    entrants = [seat.pin.entrant for episode in read.found for seat in episode]
    names = {name for entrant in entrants for name in (entrant.name, entrant.model) if name}
    if unknown_names := [name for name in cutoffs or () if name and name not in names]:
        raise BadInput(f"--cutoff: {unknown('model or entrant', unknown_names[0], names)}")
    return report_on(read.root, read.found, rules, read.unread, cutoffs)


def report_on(
    root: Path,
    episodes: Sequence[EpisodeRecord],
    rules: RuleSet = "strict",
    unread: Sequence[Unread] = (),
    cutoffs: Cutoffs | None = None,
) -> RunReport:
    """For a caller that has opened the bundles under `root` itself."""
    reporters = {game: reporter_of(plugins.game(game)) for game in {own[0].episode.manifest.game for own in episodes}}
    sets = defaultdict(list)
    for episode in episodes:
        manifest = episode[0].episode.manifest
        reporter = reporters[manifest.game]
        split = (f"{key} {as_words(manifest.rules.get(key))}" for key in reporter.split_by_rules)
        title = ", ".join([manifest.game, f"rules {manifest.rules_version}", *split])
        seats = tuple(replace(seat, cutoff=_cutoff(seat.pin.entrant, cutoffs or {})) for seat in episode)
        sets[bool(reporter.conduct_conditions), title, manifest.game].append(seats)
    sections = [_section(title, root, own, rules, reporters[game]) for (_, title, game), own in sorted(sets.items())]
    return RunReport(source=storable(str(root)), rules=rules, sections=tuple(sections), unread=tuple(unread))


def _cutoff(entrant: Entrant, cutoffs: Cutoffs) -> date | None:
    return next((cutoffs[key] for key in (entrant.name, entrant.model or "", "") if key in cutoffs), None)


def named_seats(episodes: Sequence[EpisodeRecord]) -> tuple[list[SeatRecord[Any]], list[str]]:
    """The seats of each distinct episode, under names that tell versions apart, and notes on how they were pooled."""
    by_bundle = {episode[0].episode.bundle: episode for episode in episodes}
    pool = pooled([episode[0].episode for episode in episodes])
    seats = [
        replace(seat, task=task, entrant=names[index], opponents=names[:index] + names[index + 1 :])
        for summary, task, names in pool.episodes
        for index, seat in enumerate(by_bundle[summary.bundle])
    ]
    copies = [f"{pool.copies} bundle(s) are copies of others, and are counted once."] if pool.copies else []
    return seats, pool.notes + copies


def _section(
    title: str, root: Path, episodes: Sequence[EpisodeRecord], rules: RuleSet, reporter: Reporter[Any]
) -> Section:
    everyone, notes = named_seats(episodes)
    manifest, seats = everyone[0].episode.manifest, [seat for seat in everyone if seat.complete]
    own = reporter.findings(seats) if seats else ()
    findings = [
        *(standard.scores(seats, parts=reporter.shows_parts) if reporter.shows_scores else ()),
        *(standard.measured(seats) if own is None else own),
        standard.effort(seats),
        standard.outcomes(everyone, reporter.failure_means),
        *standard.reasons(everyone),
    ]

    def about(seat: SeatRecord[Any], evidence: Evidence) -> dict[str, Any]:
        bundle = relative(seat.episode.bundle, root)
        return {"bundle": bundle, "task": seat.task, "role": seat.role, "entrant": seat.entrant, **evidence._asdict()}

    listed = sorted(everyone, key=lambda seat: seat.episode.bundle)
    statuses = Counter({seat.episode.head: seat.episode.status for seat in everyone}.values())
    return Section(
        title=title,
        game=manifest.game,
        rules_version=manifest.rules_version,
        episodes={status: statuses[status] for status in ("complete", "void", "interrupted")},
        conditions=conditions(seats or everyone, reporter, rules),
        findings=tuple(finding for finding in findings if finding.rows and finding.columns),
        failures=tuple(
            FailureRemark(
                cause=blame.cause, reason=blame.reason, last_lines=seat.last_lines, **about(seat, blame.evidence)
            )
            for seat in listed
            if (blame := seat.failure)
        ),
        flags=(
            *(FlagRemark(kind="swapped model", **about(s, s.swapped)) for s in listed if s.swapped),
            *(FlagRemark(kind="unseen success", **about(s, s.claimed)) for s in listed if s.claimed),
        ),
        notes=(*notes, *(f"Counted, but not checked for claims: {s.unchecked}" for s in listed if s.unchecked)),
    )
