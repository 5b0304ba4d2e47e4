"""A season's episodes, divided into those that can be pooled, and named as `tiltyard rank` names them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from tiltyard.analysis.findings import Scope
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.analysis.reporter import Reporter
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.results.pooling import Sweep, comparable, pooled
from tiltyard.results.ranking import RankingRequest, rank_episodes
from tiltyard.results.report.seat_records import reporter_of
from tiltyard.viewer.episodes import ListedEpisode


class SeatScore(NamedTuple):
    """One seat of one episode. `score` is None unless the episode is complete and is not a copy of another."""

    episode: str
    task: str
    role: str
    entrant: str
    opponent: str
    score: float | None
    others: tuple[float, ...]
    condition: str
    rounds_won: int


@dataclass(frozen=True)
class Division:
    """The episodes of one game under one version of its rules and one swept value, in the order in which they began."""

    id: str
    title: str
    game: str
    reporter: Reporter[Any]
    episodes: Sequence[ListedEpisode]
    notes: Sequence[str]
    interval: Scope

    def on(self, interval: Scope) -> "Division":
        return replace(self, interval=interval)

    @property
    def sweep(self) -> Sweep:
        return self.episodes[0].summary.manifest.sweep

    @cached_property
    def ranked(self) -> Leaderboard | str:
        """The leaderboard, or why there is none."""
        return self.rank(self.episodes)

    def rank(self, episodes: Sequence[ListedEpisode]) -> Leaderboard | str:
        if not (ended := [episode.summary for episode in episodes if not episode.playing]):
            return "No episode has ended yet."
        try:
            return rank_episodes(ended, RankingRequest(interval=self.interval))
        except BadInput as error:
            return str(error)[:1].upper() + str(error)[1:]

    def seats(self) -> Iterator[SeatScore]:
        heads = set()
        for episode in self.episodes:
            summary, names = episode.summary, episode.summary.lineup.entrants
            counts = summary.status == "complete" and summary.head not in heads
            heads.add(summary.head)
            for at, seat in enumerate(summary.manifest.seats):
                score, others = summary.scores[at] if counts else None, summary.scores[:at] + summary.scores[at + 1 :]
                task, opponent = summary.manifest.task.name, next(iter(names[:at] + names[at + 1 :]), "")
                won = sum(bool(each.captured) for each in summary.rounds[at]) if summary.rounds else 0
                yield SeatScore(episode.id, task, seat.role, names[at], opponent, score, others, episode.condition, won)


def by_role(board: Leaderboard) -> dict[str, list[Standing]]:
    """Mirrored seats have one leaderboard, whose role is empty."""
    return group_by(board.entrants, lambda standing: standing.role or "")


def titled(title: str, role: str, board: Leaderboard) -> str:
    return f"{title}: {role}" if len(by_role(board)) > 1 else title


def divide(episodes: Sequence[ListedEpisode], interval: Scope) -> list[Division]:
    in_order = sorted(episodes, key=lambda episode: (episode.summary.manifest.created, episode.id))
    listed, divisions = {episode.summary.bundle: episode for episode in in_order}, []
    for game, label, _, summaries in comparable([episode.summary for episode in in_order]):
        own, title = [listed[summary.bundle] for summary in summaries], label[:1].upper() + label[1:]
        reporter = reporter_of(plugins.game(*summaries[0].game_version))
        divisions.append(Division(own[0].division, title, game, reporter, *_with_distinct_names(own), interval))
    return sorted(divisions, key=lambda division: bool(division.reporter.conduct_conditions))


def _with_distinct_names(episodes: Sequence[ListedEpisode]) -> tuple[Sequence[ListedEpisode], list[str]]:
    """Renames once, for the whole season, so that an entrant has the same name in every figure and every batch."""
    pool = pooled([episode.summary for episode in episodes])
    names = {named.summary.head: named for named in pool.episodes}

    def renamed(episode: ListedEpisode) -> ListedEpisode:
        manifest, (_, task, entrants) = episode.summary.manifest, names[episode.summary.head]
        if (task, entrants) == episode.summary.lineup[:2]:
            return episode
        seats = tuple(
            seat.model_copy(update={"entrant": seat.entrant.model_copy(update={"name": name})})
            for seat, name in zip(manifest.seats, entrants, strict=True)
        )
        changes = {"task": manifest.task.model_copy(update={"name": task}), "seats": seats}
        return replace(episode, summary=replace(episode.summary, manifest=manifest.model_copy(update=changes)))

    return list(map(renamed, episodes)), pool.notes
