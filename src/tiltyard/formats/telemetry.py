"""A game's telemetry with its ground truth, as JSON Lines."""

import json
from functools import partial
from typing import IO

from tiltyard.core.errors import DamagedBundle
from tiltyard.core.game import AnyGame
from tiltyard.store.reader import Bundle, read_blob

VERSION = 1


def write_telemetry(game: AnyGame, bundle: Bundle, target: IO[str]) -> tuple[int, int]:
    """Returns how many records were written, and how many the sensors had dropped. A damaged bundle adds none."""
    if not game.telemetry:
        return 0, 0
    telemetry = game.telemetry(bundle.events, partial(read_blob, bundle.path))
    manifest, start, count = bundle.manifest, target.tell(), 0
    about = {
        "tiltyard.version": VERSION,
        "tiltyard.episode": bundle.head,
        "tiltyard.status": bundle.ending.status,
        "tiltyard.task": manifest.task.name,
        **{f"tiltyard.{seat.role}": seat.entrant.name for seat in manifest.seats},
    }
    try:
        for each in telemetry.records:
            target.write(json.dumps(each.record | {"tiltyard.label": each.label, "tiltyard.t": each.t} | about) + "\n")
            count += 1
    except DamagedBundle as error:
        target.seek(start)
        target.truncate()
        raise DamagedBundle(f"{bundle.path}: {str(error).removeprefix(f'{bundle.path}/')}") from None
    return count, telemetry.dropped
