"""Reduces a bundle to the little that a report needs of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.analysis.reporter import EpisodeRecord, Reporter, SeatRecord
from tiltyard.compose import plugins
from tiltyard.core.episode import Result, RuleSet, SeatPin, SeatResult
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.events import AgentEnded, Seated, Started, TimeExtended, ToolCalled, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.matches import outcome_of
from tiltyard.core.models import Spend
from tiltyard.core.values import storable
from tiltyard.results.pooling import pooled
from tiltyard.results.report.causes import environment_failure, failure, last_lines, moves
from tiltyard.results.report.score_warnings import claimed_in_words, swapped_model
from tiltyard.results.summaries import events_of, summarise
from tiltyard.store.reader import Bundle


def reporter_of(game: AnyGame) -> Reporter[Any]:
    reporter: type[Reporter[Any]] = plugins.named_by(game.report, "report") or Reporter
    return reporter()


def read_episode(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeRecord:
    summary, seats = summarise(game, bundle, result), zip(bundle.manifest.seats, result.seats, strict=True)
    return tuple(_seat(reporter_of(game), summary, bundle, result.rules, seat) for seat in seats)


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


def _seat(
    reporter: Reporter[Any], summary: EpisodeSummary, bundle: Bundle, rules: RuleSet, seat: tuple[SeatPin, SeatResult]
) -> SeatRecord[Any]:
    (pin, result), events, complete = seat, bundle.events, summary.status == "complete"
    own = events_of(bundle, pin.role)
    assessment = reporter.assess(events, rules, pin.role, result)
    if any(call.tool not in reporter.passive_tools for _, call in of_kind(moves(own), ToolCalled)):
        assessment = replace(assessment, acted=True)
    last = events[-1].t if events else 0.0
    started = next((event.t for event, _ in of_kind(events, Started)), last)
    seconds = next((event.t for event, _ in of_kind(own, AgentEnded)[-1:]), last) - started
    claimed, unchecked = assessment.claimed, None
    if assessment.failed and reporter.success_words and complete:
        try:
            claimed = claimed or claimed_in_words(bundle, pin.role, own, reporter.success_words)
        except (BadInput, DamagedBundle) as error:
            # Only failures have their transcripts read, so to drop the episode would flatter its entrant.
            unchecked = storable(str(error))
    if summary.rounds and outcome_of(result.score, min(summary.scores)) == 1:
        assessment = replace(assessment, failed=False)
    return SeatRecord(
        episode=summary,
        task=bundle.manifest.task.name,
        entrant=pin.entrant.name,
        opponents=(),
        pin=pin,
        score=result.score,
        parts=result.parts,
        measures=result.measures,
        cost_usd=result.cost_usd,
        spend=result.spend or Spend(),
        extra_seconds=sum(fact.seconds for _, fact in of_kind(own, TimeExtended)),
        tool_calls=len(moves(own)),
        tools=next((fact.tools for _, fact in of_kind(own, Seated)), ()),
        seconds=max(0.0, seconds),
        failure=failure(bundle, own, assessment, seconds) if complete else environment_failure(bundle, summary.fault),
        last_lines=last_lines(own),
        swapped=swapped_model(own),
        claimed=claimed,
        unchecked=unchecked,
        details=assessment.details,
    )
