"""Puts a report together: a section for each set of episodes that can be pooled, with the standard findings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, get_args

from tiltyard.analysis.estimates import figure
from tiltyard.analysis.finding_tables import SCORE, Measure, part_named, tabulate
from tiltyard.analysis.findings import (
    Cause,
    Column,
    FailureReason,
    FailureRemark,
    Finding,
    FlagRemark,
    Row,
    RunReport,
    Scope,
    Section,
    Unread,
)
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.repeats import pass_findings
from tiltyard.analysis.reporter import EpisodeRecord, Evidence, Reporter, SeatRecord, Seats
from tiltyard.compose import plugins
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.season import as_words
from tiltyard.core.values import storable
from tiltyard.results.pooling import by_sweep
from tiltyard.results.ranking import RankingRequest, rank_pooled
from tiltyard.results.report.conditions import conditions
from tiltyard.results.report.episode_sets import EpisodeSets
from tiltyard.results.report.seat_records import named_seats, read_episode, reporter_of
from tiltyard.results.report.sweeps import joined
from tiltyard.results.scoring import check_scope, relative, scan_bundles

# By the name of an entrant or of its model. The empty name stands for every entrant.
Cutoffs = Mapping[str, date]
_COST = Measure.mean("cost", "usd", lambda seat: seat.cost_usd).marking_estimates()
_TOKENS = Measure.mean("tokens", "number", lambda s: s.spend.usage.input + s.spend.usage.output).marking_estimates()


def build_report(
    path: Path,
    rules: RuleSet = "strict",
    game: str | None = None,
    cutoffs: Cutoffs | None = None,
    interval: Scope = "these-tasks",
) -> RunReport:
    """Of one bundle or a folder of them. It raises only if none can be read."""
    check_scope(interval)
    read = scan_bundles(path, rules, read_episode, game, remember=True)
    entrants = [seat.pin.entrant for episode in read.found for seat in episode]
    names = {name for entrant in entrants for name in (entrant.name, entrant.model) if name}
    if unknown_names := [name for name in cutoffs or () if name and name not in names]:
        raise BadInput(f"--cutoff: {unknown('model or entrant', unknown_names[0], names)}")
    return report_on(read.root, read.found, rules, read.unread, cutoffs, interval)


def report_on(
    root: Path,
    episodes: Sequence[EpisodeRecord],
    rules: RuleSet = "strict",
    unread: Sequence[Unread] = (),
    cutoffs: Cutoffs | None = None,
    interval: Scope = "these-tasks",
) -> RunReport:
    """For a caller that has opened the bundles under `root` itself."""
    games = {own[0].episode.game_version for own in episodes}
    reporters = {game: reporter_of(plugins.game(*game)) for game in games}
    sets = defaultdict(list)
    for episode in episodes:
        manifest, game = episode[0].episode.manifest, episode[0].episode.game_version
        reporter = reporters[game]
        split = (f"{key} {as_words(manifest.rules.get(key))}" for key in reporter.split_by_rules)
        title = ", ".join([manifest.game, f"rules {manifest.rules_version}", *split])
        seats = tuple(
            replace(seat, cutoff=_cutoff(seat.pin.entrant, cutoffs or {}), interval=interval) for seat in episode
        )
        sets[bool(reporter.conduct_conditions), title, game].append(seats)
    sections = [_section(title, root, own, rules, reporters[game]) for (_, title, game), own in sorted(sets.items())]
    return RunReport(
        source=storable(str(root)), rules=rules, interval=interval, sections=tuple(sections), unread=tuple(unread)
    )


def _cutoff(entrant: Entrant, cutoffs: Cutoffs) -> date | None:
    return next((cutoffs[key] for key in (entrant.name, entrant.model or "", "") if key in cutoffs), None)


def _section(
    title: str, root: Path, episodes: Sequence[EpisodeRecord], rules: RuleSet, reporter: Reporter[Any]
) -> Section:
    swept = [(sweep, *named_seats(own)) for sweep, own in by_sweep(episodes, lambda own: own[0].episode.manifest.sweep)]
    everyone = [seat for _, own, _ in swept for seat in own]
    manifest, seats = everyone[0].episode.manifest, [seat for seat in everyone if seat.complete]
    sets = EpisodeSets({seat.episode.head: relative(seat.episode.bundle, root) for seat in everyone})
    findings = joined([(sweep, list(_findings(own, reporter, sets))) for sweep, own, _ in swept])
    notes = list(dict.fromkeys(note for _, _, own in swept for note in own))
    if not seats:
        notes.append("No episode is complete, so there are no scores. The failures say what went wrong.")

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
        findings=tuple(findings),
        failures=tuple(
            FailureRemark(cause=blame.cause, reason=blame.reason, last_lines=s.last_lines, **about(s, blame.evidence))
            for s in listed
            if (blame := s.failure)
        ),
        flags=(
            *(FlagRemark(kind="swapped model", **about(s, s.swapped)) for s in listed if s.swapped),
            *(FlagRemark(kind="unseen success", **about(s, s.claimed)) for s in listed if s.claimed),
        ),
        notes=(*notes, *(f"Counted, but not checked for claims: {s.unchecked}" for s in listed if s.unchecked)),
        bundles=sets.bundles,
        episode_sets=sets.sets,
    )


def _findings(everyone: Seats, reporter: Reporter[Any], sets: EpisodeSets) -> Iterator[Finding]:
    """Of seats that can be pooled."""
    seats = [seat for seat in everyone if seat.complete]
    failure_means = reporter.failure_means + " and did not win" * any(seat.episode.rounds for seat in everyone)
    own = reporter.findings(seats) if seats else ()
    findings = [
        *_leaderboard(seats),
        *(_scores(seats, reporter) if reporter.shows_scores else ()),
        *(_measured(seats) if own is None else own),
        *pass_findings(seats, failure_means),
        *(_against_cost(seats) if reporter.shows_scores else ()),
        _effort(seats),
        _outcomes(everyone, failure_means),
        *_reasons(everyone),
    ]
    return (sets.linked(finding, seats) for finding in findings if finding.rows and finding.columns)


def _leaderboard(seats: Seats) -> Iterator[Finding]:
    """A mirrored game's ranking allows for opponents, so it is a different figure from the mean score."""
    if not seats or not seats[0].episode.rounds:
        return
    try:
        board = rank_pooled([seat.episode for seat in seats], RankingRequest(interval=seats[0].interval))
    except BadInput:
        # One entrant alone, or too many for the model. `rank` says which, and the means stand without it.
        return
    played = group_by((seat for seat in seats if seat.entrant not in seat.opponents), lambda seat: seat.entrant)
    rows = []
    for each in board.entrants:
        cell = figure(each.score, "score", each.n, (each.low, each.high), too_few=each.too_few)
        rows.append(Row(labels=(each.name,), cells=(cell.resting_on(s.episode.head for s in played[each.name]),)))
    yield Finding(
        id="leaderboard",
        title="Leaderboard",
        note=f"The expected score is {board.terms['score']}. It is the figure that `tiltyard rank` gives.",
        keys=("entrant",),
        columns=(Column(name="expected score", unit="score"),),
        rows=tuple(rows),
    )


def _scores(seats: Seats, reporter: Reporter[Any]) -> Iterator[Finding]:
    """A table for each role, since each has its own parts."""
    roles = list(dict.fromkeys(seat.role for seat in seats))
    several = len(roles) > 1 and not seats[0].episode.rounds
    for role in roles if several else [None]:
        own = [seat for seat in seats if role in (None, seat.role)]
        names = dict.fromkeys(name for seat in own for name in seat.parts if reporter.shows_parts)
        measures = [SCORE, *(Measure.share(name, part_named(name)) for name in names)]
        name, title = (f"scores-{role}", f"Scores as {role}") if role else ("scores", "Scores")
        notes = {
            "The score is the mean of each task's mean, so every task counts once, however often it was played.": True,
            "Each part is a mean over episodes.": names,
            "Nothing here allows for which opponents an entrant met.": len(roles) > 1,
            reporter.scores_note: reporter.scores_note,
        }
        yield tabulate(name, title, own, measures, " ".join(note for note, applies in notes.items() if applies))


def _against_cost(seats: Seats) -> Iterator[Finding]:
    if any(seat.spend.calls for seat in seats):
        measures = [SCORE, _COST, _TOKENS, Measure.mean("turns", "number", lambda seat: seat.spend.calls)]
        note = "The score is the mean of each task's mean. The rest are means for one episode. A turn is a model call."
        yield tabulate("score-against-cost", "Score against cost, tokens and turns", seats, measures, note)


def _measured(seats: Seats) -> Iterator[Finding]:
    names = dict.fromkeys(name for seat in seats for name in seat.measures)
    measures = [Measure.mean(name, "number", partial(lambda key, seat: seat.measures.get(key), name)) for name in names]
    yield tabulate("measures", "Measures", seats, measures, "Means over the episodes that have a value.")


def _effort(seats: Seats) -> Finding:
    measures = [
        Measure.mean("tool calls", "number", lambda s: s.tool_calls),
        Measure.mean("time", "seconds", lambda s: s.seconds),
    ]
    if any(seat.spend.calls for seat in seats):
        measures += [
            Measure.mean("model calls", "number", lambda s: s.spend.calls),
            _TOKENS,
        ]
    measures.append(_COST)
    if any(_lost(seat) or seat.extra_seconds for seat in seats):
        measures += [
            Measure.mean("lost to provider", "seconds", _lost),
            Measure.mean("extra time", "seconds", lambda s: s.extra_seconds),
        ]
    note = "Means for one episode. Tool calls are calls to the game's tools, and leave out a harness's own."
    if unpriced := sum(seat.spend.unpriced for seat in seats):
        note += f" The costs leave out {unpriced} model call(s) with no known price."
    return tabulate("effort", "Tool calls and cost", seats, measures, note)


def _lost(seat: SeatRecord[Any]) -> float:
    return seat.spend.seconds_lost_to_errors + seat.spend.seconds_lost_to_rate_limits


def _reasons(everyone: Seats) -> Iterator[Finding]:
    """There is no table if no reason says more than its cause."""

    def blamed(reason: FailureReason, seat: SeatRecord[Any]) -> bool:
        return seat.failure is not None and seat.failure.reason == reason

    seen = {seat.failure.reason for seat in everyone if seat.failure}
    if seen - {*get_args(Cause), "no success"}:
        measures = [
            Measure.total(reason, partial(blamed, reason)) for reason in get_args(FailureReason) if reason in seen
        ]
        yield tabulate("reasons", "Failures by reason", everyone, measures, "The same failures, more finely.")


def _outcomes(everyone: Seats, failure_means: str) -> Finding:
    def blamed(cause: Cause, seat: SeatRecord[Any]) -> bool:
        return seat.failure is not None and seat.failure.cause == cause

    measures = [
        Measure.rate("failed", lambda seat: seat.failure is not None),
        *(Measure.total(cause, partial(blamed, cause)) for cause in get_args(Cause)),
    ]
    note = (
        f"A seat failed if it {failure_means}, or if its episode is void or interrupted. This table counts every "
        "episode; the others count the complete ones."
    )
    return tabulate("causes", "Failures by cause", everyone, measures, note)
