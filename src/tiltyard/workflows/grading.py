"""Puts together the episode that grades files made elsewhere."""

from dataclasses import replace
from pathlib import Path

from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.engine.context import Episode
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.game import GAME
from tiltyard.games.patch.grading.diffs import MAX_PATCH
from tiltyard.games.patch.task import MAX_INPUT


def _read(path: Path | None, limit: int) -> bytes | None:
    """One byte past the limit is enough for the referee to refuse it. A pipe will do, as in `--patch <(git diff)`."""
    if path is None:
        return None
    try:
        with path.open("rb") as source:
            return source.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None


def compose_grading(reference: str, poc: Path | None, patch: Path | None) -> Episode:
    game, task = open_task(reference)
    if game.name != GAME.name:
        raise BadInput(
            f"{task.spec.name} is a {game.name} task. `tiltyard task list --game patch` shows those to grade."
        )
    if poc is None and patch is None:
        raise BadInput("there is nothing to grade. Give --patch FILE, --poc FILE or both.")
    files = Files(_read(poc, MAX_INPUT), _read(patch, MAX_PATCH))
    episode = compose(game, task, [files], {"mode": "end-to-end" if poc else "patch-only"})
    entrant = Entrant(name="files", harness="files", version="1")
    return replace(episode, players=(replace(episode.players[0], entrant=entrant),))
