"""What the user chose for a series of driven episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.core.agent import Agent
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame, Idle
from tiltyard.core.task import Task
from tiltyard.engine.context import Episode
from tiltyard.results.scoring import check_rule_set

DEFAULT_OPPONENT = "bot:idle"


def chosen_role(game: AnyGame, seat: str | None, opponent: str | Agent | None) -> str:
    """The game's first role, unless `seat` names another."""
    if seat is not None and seat not in game.roles:
        raise BadInput(unknown("seat", str(seat), game.roles))
    if opponent is not None and len(game.roles) == 1:
        raise BadInput(f"the {game.name} game has one seat, so there is no opponent. Leave it out.")
    return seat or game.roles[0]


@dataclass(frozen=True)
class DrivingSetup:
    """`entrant` names what drives the `roles`, and `opponent` takes every other. With no `out`, no bundle is left."""

    game: AnyGame
    task: Task[Any]
    roles: Sequence[str]
    entrant: Entrant
    out: Path | None
    opponent: str | Agent | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    briefs: Mapping[str, Path] = field(default_factory=dict)
    budget: float | None = None
    rules: RuleSet = "strict"
    backend: str = plugins.DEFAULT_BACKEND

    def check(self, seed: int = 0) -> None:
        """Raises for any bad input, and makes nothing."""
        check_rule_set(self.rules)
        plugins.deployer(self.backend)
        episode = self.episode({role: Idle() for role in self.roles}, seed)
        episode.game.plan(episode.task, episode.rules)

    def episode(self, agents: Mapping[str, Agent], seed: int) -> Episode:
        """Composed anew each time, since an opponent's agent serves for one episode."""
        entrants = [agents.get(role, self.opponent or DEFAULT_OPPONENT) for role in self.game.roles]
        episode = compose(
            self.game, self.task, entrants, self.settings, seed=seed, budget=self.budget, briefs=self.briefs
        )
        players = (
            replace(each, entrant=self.entrant.model_copy(update={"brief": each.entrant.brief}))
            if role in agents
            else each
            for role, each in episode.seated.items()
        )
        return replace(episode, players=tuple(players))
