"""What a season keeps of each episode, and its line in the list."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.episode import Result
from tiltyard.core.game import AnyGame
from tiltyard.core.season import sweep_words
from tiltyard.results.report.seat_records import reporter_of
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
    """Each seat has its role, entrant, score and cost. `copy_of` is an earlier episode with the very same log."""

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


def keep(root: Path, game: AnyGame, bundle: Bundle, result: Result) -> ListedEpisode:
    condition = "".join(result.seats[0].parts).replace("_", " ") if reporter_of(game).conduct_conditions else ""
    return ListedEpisode(episode_id(root, bundle.path), summarise(game, bundle, result), condition, bundle.playing)


def listing(episodes: Sequence[ListedEpisode]) -> list[Listed]:
    originals = {episode.summary.head: episode.id for episode in reversed(episodes)}
    return [_listed(episode, originals[episode.summary.head]) for episode in episodes]


def _listed(episode: ListedEpisode, original: str) -> Listed:
    summary = episode.summary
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
    )
