"""What a page shows of a long log while the whole of it is being checked and scored."""

import os
from dataclasses import dataclass
from pathlib import Path

from tiltyard.results.scoring import game_of
from tiltyard.store import chain
from tiltyard.store.reader import read_start
from tiltyard.viewer.transcript_rows import TranscriptRow, row

# About 10,000 events, which take a quarter of a second.
LONG_LOG = 4 << 20
START = 16 << 10


@dataclass(frozen=True)
class ReplayPreview:
    """It has no scores, since a score from the start of a log could be taken for the result."""

    game: str
    task: str
    entrants: list[str]
    megabytes: int
    rows: list[TranscriptRow]


def opening(bundle: Path) -> ReplayPreview | None:
    """None for a log that is short enough to wait for."""
    log = bundle / chain.EVENTS
    if not os.path.isfile(log) or (size := os.path.getsize(log)) < LONG_LOG:
        return None
    game, manifest = game_of(bundle)
    rows = [row(game, event) for event in read_start(bundle, game.facts, START)]
    entrants = [seat.entrant.name for seat in manifest.seats]
    return ReplayPreview(game.name, manifest.task.name, entrants, round(size / 1e6), rows)
