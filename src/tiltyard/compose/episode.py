"""Puts an episode together from the user's words, checking all of them before anything is deployed."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from tiltyard.agents.human import HUMAN
from tiltyard.agents.human.keyboard import require_terminal
from tiltyard.compose.entrant_files import EntrantEntry
from tiltyard.compose.entrants import admit
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import Agent
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task
from tiltyard.core.validation import validate
from tiltyard.core.values import printable
from tiltyard.engine.context import Episode
from tiltyard.engine.player import Player


def compose(  # noqa: PLR0913 - one for each thing that a user chooses
    game: AnyGame,
    task: Task[Any],
    entrants: Sequence[str | EntrantEntry | Agent],
    settings: Mapping[str, object],
    *,
    seed: int = 0,
    budget: float | None = None,
    turns: int | None = None,
    tokens: int | None = None,
    attempt: int = 1,
    briefs: Mapping[str, Path] | None = None,
) -> Episode:
    """`briefs` gives, by role, a template to use in place of the game's and the entrant's."""
    if len(entrants) != len(game.roles):
        raise BadInput(
            f"a {game.name} has the seats {' and '.join(game.roles)}, and got {len(entrants)} entrant(s). "
            "Name one for each seat, such as bot:idle."
        )
    if budget is not None and not (_is_number(budget) and 0 <= budget < math.inf):
        raise BadInput(f"the budget must be a number of US dollars, zero or more, not {budget!r}.")
    seed = _whole("the seed", seed, 0)
    turns = None if turns is None else _whole("turns", turns, 1)
    tokens = None if tokens is None else _whole("tokens", tokens, 1)
    rules = _rules(game, task, settings)
    briefs = briefs or {}
    if unknown_names := set(briefs) - set(game.roles):
        raise BadInput(unknown("seat", min(unknown_names), game.roles))
    seats = zip(game.roles, entrants, strict=True)
    players = tuple(admit(entrant, game, task, role, budget, briefs.get(role)) for role, entrant in seats)
    if (people := sum(player.entrant.harness == HUMAN for player in players)) > 1:
        raise BadInput("human is in more than one seat, and there is one terminal. Give the others to bots or agents.")
    if people:
        require_terminal()
    _warn(players)
    if game.for_agents:
        game = game.for_agents([player.agent for player in players])
    return Episode(game, task, rules, players, seed, budget, attempt, turns, tokens)


def _rules(game: AnyGame, task: Task[Any], settings: Mapping[str, object]) -> Any:
    wanted, required = (
        validate(game.rules_schema, dict(settings), lambda _: f"{game.name} rules"),
        task.spec.required_rules,
    )
    for name, value in required.items():
        if name in settings and getattr(wanted, name) != value:
            logging.getLogger(__name__).warning(f"{task.spec.name} can only be played with {name}={value}, so it is.")
    return wanted.model_copy(update=required)


def _warn(players: Sequence[Player]) -> None:
    for player in players:
        for warning in player.warnings:
            logging.getLogger(__name__).warning(printable(warning))


def _is_number(given: object) -> bool:
    return isinstance(given, Real | Decimal)


def _whole(name: str, given: float, least: int) -> int:
    """NumPy and pandas give their own kinds of number, which games and bundles do not take."""
    if not (_is_number(given) and least <= given < 2**53 and given == int(given)):
        raise BadInput(f"{name} must be a whole number from {least} to {2**53 - 1}, not {given!r}.")
    return int(given)


def _read(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for the referee to refuse it. A pipe will do, as in `--patch <(git diff)`."""
    try:
        with path.open("rb") as source:
            return source.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None


def compose_grading(reference: str, paths: Mapping[str, Path | None]) -> Episode:
    """The episode that grades files made elsewhere."""
    game, task = open_task(reference)
    if not game.hand_in:
        raise BadInput(
            f"{task.spec.name} is a {game.name} task. `tiltyard task list --game patch` shows those to grade."
        )
    agent, rules = game.hand_in({name: partial(_read, path) for name, path in paths.items() if path})
    episode = compose(game, task, [agent], rules)
    entrant = Entrant(name="files", harness="files", version="1")
    return replace(episode, players=(replace(episode.players[0], entrant=entrant),))
