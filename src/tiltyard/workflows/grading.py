"""Puts together the episode that grades files made elsewhere."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.engine.context import Episode


def _read(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for the referee to refuse it. A pipe will do, as in `--patch <(git diff)`."""
    try:
        with path.open("rb") as source:
            return source.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None


def compose_grading(reference: str, paths: Mapping[str, Path | None]) -> Episode:
    game, task = open_task(reference)
    if not game.hand_in:
        raise BadInput(
            f"{task.spec.name} is a {game.name} task. `tiltyard task list --game patch` shows those to grade."
        )
    agent, rules = game.hand_in({name: partial(_read, path) for name, path in paths.items() if path})
    episode = compose(game, task, [agent], rules)
    entrant = Entrant(name="files", harness="files", version="1")
    return replace(episode, players=(replace(episode.players[0], entrant=entrant),))
