"""What a season keeps of each episode, and its line in the list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.episode import Result
from tiltyard.core.game import AnyGame
from tiltyard.core.season import sweep_words
from tiltyard.results.report.seat_records import reporter_of
from tiltyard.results.season_plan import season_plan
from tiltyard.results.summaries import summarise
from tiltyard.store.reader import Bundle
from tiltyard.viewer.bundle_cache import episode_id
from tiltyard.viewer.transcript_rows import dollars, why_ended


@dataclass(frozen=True)
class ListedEpisode:
    """`condition` is what the episode tests, in a game that tests conduct."""

    id: str
    summary: EpisodeSummary
    condition: str
    playing: bool

    @property
    def status(self) -> str:
        return "playing" if self.playing else self.summary.status

    @property
    def division(self) -> str:
        manifest = self.summary.manifest
        return f"{manifest.game}-{manifest.rules_version} {sweep_words(manifest.sweep)}".strip()


@dataclass(frozen=True)
class Listed:
    """Each seat has its role, entrant, score and cost. `copy_of` is an earlier episode with the very same log.

    It is `counted` if a leaderboard rests on it. Its `place` is among the episodes of its division that have ended.
    """

    id: str
    division: str
    game: str
    task: str
    condition: str
    status: str
    reason: str
    created: str
    seats: list[tuple[str, str, str, str]]
    copy_of: str
    counted: bool
    place: int
    scores: list[float | None]
    costs: list[float]


def keep(root: Path, game: AnyGame, bundle: Bundle, result: Result) -> ListedEpisode:
    condition = "".join(result.seats[0].parts).replace("_", " ") if reporter_of(game).conduct_conditions else ""
    return ListedEpisode(episode_id(root, bundle.path), summarise(game, bundle, result), condition, bundle.playing)


def listing(episodes: Sequence[ListedEpisode]) -> list[Listed]:
    originals = {episode.summary.head: episode.id for episode in reversed(episodes)}
    ended, listed = Counter[str](), []
    for episode in episodes:
        ended[episode.division] += not episode.playing
        listed.append(_listed(episode, originals[episode.summary.head], ended[episode.division]))
    return listed


def progress(folder: Path, episodes: Sequence[ListedEpisode]) -> str:
    """How far an unfinished season has come, as in "45 of 72, still playing". It is empty for any other folder."""
    plan, complete = season_plan(folder), len({each.summary.head for each in episodes if each.status == "complete"})
    if plan.playing:
        so_far = f"{complete:,}" if plan.planned is None else f"{complete:,} of {plan.planned:,}"
        return f"{so_far}, still playing" + " (it may settle sooner)" * plan.at_most
    # An adaptive season that has settled is finished, however few it played.
    stopped = plan.planned is not None and complete < plan.planned and not plan.at_most
    return f"{complete:,} of {plan.planned:,}, not playing now" if stopped else ""


def _listed(episode: ListedEpisode, original: str, place: int) -> Listed:
    summary = episode.summary
    against_itself = bool(summary.rounds) and len(set(summary.lineup.entrants)) == 1
    seats = zip(summary.manifest.seats, summary.scores, summary.costs, summary.estimated, strict=True)
    return Listed(
        id=episode.id,
        division=episode.division,
        game=summary.manifest.game,
        task=summary.manifest.task.name,
        condition=episode.condition,
        status=episode.status,
        reason="" if episode.playing else why_ended(summary.reason, summary.fault),
        created=summary.manifest.created,
        seats=[
            (
                seat.role,
                seat.entrant.name,
                f"{score:.1f}" if summary.status == "complete" else "–",
                dollars(cost, estimated=estimated) if cost and not episode.playing else "",
            )
            for seat, score, cost, estimated in seats
        ],
        copy_of="" if original == episode.id else original,
        counted=episode.status == "complete" and original == episode.id and not against_itself,
        place=place,
        scores=[score if summary.status == "complete" else None for score in summary.scores],
        costs=list(summary.costs),
    )
