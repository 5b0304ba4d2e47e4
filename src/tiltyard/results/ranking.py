"""Ranks a folder of bundles or a table, pooling only results that are comparable."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.analysis.findings import Scope
from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.analysis.means import rank_by_means
from tiltyard.analysis.ranking import rank_by_bradley_terry, rank_by_latent
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.matches import Appearance, Match, Pair, pairs_of
from tiltyard.core.values import counted
from tiltyard.results.pooling import Comparable, NamedEpisode, comparable, pooled
from tiltyard.results.scoring import check_rule_set, check_scope, scan_bundles
from tiltyard.results.summaries import summarise
from tiltyard.store.tables import read_table

MODELS = ("latent", "bradley-terry")
MAX_NEXT = 1000


@dataclass(frozen=True)
class RankingRequest:
    """With no `model`, the results get the richest one that they allow."""

    model: str | None = None
    upcoming: int = 0
    rules: RuleSet = "strict"
    game: str | None = None
    rules_version: int | None = None
    interval: Scope = "these-tasks"


def rank(source: Path, request: RankingRequest) -> Leaderboard:
    if request.model not in (None, *MODELS):
        raise BadInput(unknown("model", str(request.model), MODELS))
    check_rule_set(request.rules)
    check_scope(request.interval)
    if not 0 <= request.upcoming <= MAX_NEXT:
        raise BadInput(f"--next takes a number from 0 to {MAX_NEXT}.")
    if os.path.isdir(source):
        return _rank_folder(source, request)
    table = read_table(source)
    if request != RankingRequest(request.model, request.upcoming, interval=request.interval):
        raise BadInput(f"{source}: --rules, --game and --rules-version apply to bundles, not to a table. Drop them.")
    try:
        return _noted(_rank_results(table.matches, table.pairs, table.appearances, request), table.notes)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


def _rank_folder(folder: Path, request: RankingRequest) -> Leaderboard:
    read = scan_bundles(folder, request.rules, summarise, remember=True)
    try:
        board = rank_episodes(read.found, request)
    except BadInput as error:
        left_out = "".join(f"\nLeft out, as it cannot be read: {each.problem}" for each in read.unread)
        raise BadInput(f"{folder}: {error}{left_out}") from None
    # The note keeps the omission in sight of whoever reads only the ranking.
    notes = [f"Bundles that cannot be read: {', '.join(each.bundle for each in read.unread)}."] if read.unread else []
    return _noted(board, notes).model_copy(update={"unread": read.unread})


def rank_episodes(episodes: Sequence[EpisodeSummary], request: RankingRequest) -> Leaderboard:
    """Games, versions of their rules and swept values are ranked apart, each in a division of the result."""
    sets = comparable(episodes, request.game, request.rules_version)
    if len(sets) < 2:
        return rank_pooled(sets[0].episodes if sets else (), request)
    divisions, notes = [], []
    mirrored = any(episode.rounds for each in sets for episode in each.episodes)
    for each in sets:
        # --model and --next are for the games that can use them, if there are any.
        plain = mirrored and not any(episode.rounds for episode in each.episodes)
        try:
            board = rank_pooled(each.episodes, replace(request, model=None, upcoming=0) if plain else request)
            divisions.append(_labelled(board, each))
        except BadInput as error:
            notes.append(f"{each.label}: {error}")
    if not divisions:
        raise BadInput("\n".join(notes))
    return Leaderboard(
        model=divisions[0].model if len({board.model for board in divisions}) == 1 else "mixed",
        interval=request.interval,
        matches=sum(board.matches for board in divisions),
        entrants=tuple(standing for board in divisions for standing in board.entrants),
        next=tuple(match for board in divisions for match in board.next),
        divisions=tuple(divisions),
        notes=tuple(notes),
    )


def _labelled(board: Leaderboard, played: Comparable) -> Leaderboard:
    place = {"game": played.game, "sweep": dict(played.sweep)}
    entrants = tuple(standing.model_copy(update=place) for standing in board.entrants)
    return board.model_copy(update={"label": played.label, "entrants": entrants})


def rank_pooled(episodes: Sequence[EpisodeSummary], request: RankingRequest) -> Leaderboard:
    """For episodes that the caller knows to be comparable."""
    pool = pooled(episodes)
    matches, appearances = [], []
    for episode, task, names in pool.contests:
        matches += [match] if (match := episode.match(task, names)) else []
        appearances += episode.appearances(task, names)
    self_matches = len(pool.episodes) - len(pool.contests)
    if all(appearance.score is None for appearance in appearances):
        raise BadInput(_nothing_to_rank(pool.episodes))
    board = _rank_results(matches, (), appearances, request)
    left_out = {
        "copy of another bundle": pool.copies,
        "an entrant against itself": self_matches,
        **Counter[str](each.summary.status for each in pool.episodes if each.summary.status != "complete"),
    }
    notes = list(pool.notes)
    if counts := ", ".join(f"{cause} ({count})" for cause, count in left_out.items() if count):
        notes.append(f"Episodes left out: {counts}.")
    notes += _void_and_crash_notes(pool.episodes)
    if unranked := {appearance.entrant for appearance in appearances} - {each.name for each in board.entrants}:
        notes.append(f"Not ranked, for want of a complete episode: {', '.join(sorted(unranked))}.")
    if forfeits := _forfeits(pool.contests):
        listed = ", ".join(f"{name} {won} of {rounds}" for name, (won, rounds) in forfeits.items())
        notes.append(f"Rounds won by the opponent's forfeit, which count as attack with no capture: {listed}.")
    return _noted(board, notes).model_copy(update={"forfeits": forfeits})


def _nothing_to_rank(episodes: Sequence[NamedEpisode]) -> str:
    statuses = Counter(each.summary.status for each in episodes)
    if statuses["complete"]:
        return "no complete match is between two different entrants, so there is nothing to rank. Add an entrant."
    found = " and ".join(counted(count, f"{status} episode") for status, count in statuses.items()) or "no episode"
    return f"there is nothing to rank, with {found} and none that is complete. `tiltyard report` says what failed."


def _forfeits(episodes: Sequence[NamedEpisode]) -> dict[str, tuple[int, int]]:
    won, played = Counter[str](), Counter[str]()
    for summary, _, names in episodes:
        if summary.status == "complete":
            for name, rounds in zip(names, summary.rounds, strict=False):
                won[name] += sum(each.by_forfeit for each in rounds)
                played[name] += len(rounds)
    return {name: (count, played[name]) for name, count in sorted(won.items()) if count > 0}


def _void_and_crash_notes(episodes: Sequence[NamedEpisode]) -> Iterator[str]:
    """Whose failure each void was, and the scores that are those of a program that crashed."""
    if faults := Counter(each.summary.fault for each in episodes if each.summary.fault):
        yield f"Void, by what failed: {', '.join(f'{fault} ({count})' for fault, count in sorted(faults.items()))}."
    complete = (each for each in episodes if each.summary.status == "complete")
    seats = (seat for each in complete for seat in zip(each.entrants, each.summary.crashes, strict=False))
    if crashes := Counter(name for name, crash in seats if crash is not None):
        listed = ", ".join(f"{name} ({count})" for name, count in sorted(crashes.items()))
        yield f"Agents that crashed, and keep their scores: {listed}. `tiltyard report --details` has their last lines."


def _rank_results(
    matches: Sequence[Match], pairs: Sequence[Pair], appearances: Sequence[Appearance], request: RankingRequest
) -> Leaderboard:
    if not matches and not pairs:
        if request.model or request.upcoming:
            raise BadInput("this game has no mirrored seats, so it is ranked by means. Drop --model and --next.")
        return rank_by_means(appearances, request.interval)
    if matches and request.model != "bradley-terry":
        return rank_by_latent(matches, appearances, request.upcoming, request.interval)
    if request.model == "latent":
        raise BadInput("a table of winners has no rounds for the latent model. Use --model bradley-terry.")
    if request.interval != "these-tasks":
        raise BadInput("Bradley-Terry knows nothing of tasks, so it has no interval on others. Drop --interval.")
    if not (pairs := pairs or pairs_of(matches)):
        raise BadInput("no match has captures for both sides, so none has a winner. Use --model latent.")
    return rank_by_bradley_terry(pairs, appearances, request.upcoming)


def _noted(board: Leaderboard, notes: Sequence[str]) -> Leaderboard:
    return board.model_copy(update={"notes": (*notes, *board.notes)})
