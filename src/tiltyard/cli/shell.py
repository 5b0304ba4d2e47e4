"""`tiltyard shell`: a terminal in a seat, in an episode that is not kept."""

import tempfile
from pathlib import Path
from typing import Annotated

import anyio
import typer

from tiltyard.agents.human import HUMAN
from tiltyard.cli.episodes import read_settings
from tiltyard.cli.live_display import BesideAPerson
from tiltyard.cli.output import say, scoreboard, stdout
from tiltyard.cli.running import Backend, complete
from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import BadInput, TiltyardError, unknown
from tiltyard.core.events import AgentEnded, Event
from tiltyard.core.game import Idle
from tiltyard.engine.episode import run_episode
from tiltyard.results.scoring import score_bundle

TIME = "12h"


class _Waiting(Idle):
    """Unlike an idle bot it never leaves, which would end some games."""

    async def run(self, seat: Seat) -> None:
        await anyio.sleep_forever()


class _UntilThePersonLeaves(BesideAPerson):
    def __init__(self) -> None:
        super().__init__()
        self.ending: AgentEnded | None = None
        self.scope: anyio.CancelScope

    def event(self, event: Event) -> None:
        if isinstance(event.fact, AgentEnded) and event.fact.how != "stopped":
            self.ending = event.fact
            self.scope.cancel()


def shell(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A shipped task's name, or a path.")],
    seat: Annotated[str | None, typer.Option(metavar="ROLE", help="By default, the game's first seat.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Varies the task.")] = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a rule.")] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
) -> None:
    """Open a terminal in a seat's host, to look at a task or debug it. Nothing is kept."""
    game, loaded = open_task(task)
    if (role := game.roles[0] if seat is None else seat) not in game.roles:
        raise BadInput(unknown("seat", role, game.roles))
    settings = ({"time": TIME} if "time" in game.rules_schema.model_fields else {}) | read_settings(changes or [])
    entrants: list[str | Agent] = [HUMAN if each == role else _Waiting() for each in game.roles]
    episode = compose(game, loaded, entrants, settings, seed=seed)
    deployer, spectator = plugins.deployer(backend), _UntilThePersonLeaves()

    async def sit(out: Path) -> Path | None:
        with anyio.CancelScope() as spectator.scope:
            return await run_episode(episode, deployer, out, spectator)
        return None

    with tempfile.TemporaryDirectory(prefix="tiltyard-") as folder:
        result = score_bundle(bundle) if (bundle := complete(lambda: sit(Path(folder)))) else None
    if spectator.ending and spectator.ending.how == "failed":
        raise TiltyardError(f"{spectator.ending.detail}\n{spectator.ending.last_lines}".strip())
    if result and result.status == "void":
        raise TiltyardError(f"the episode is void: {result.reason}")
    for own in (each for each in result.seats if each.role == role) if result else ():
        say("The game has ended the episode.", "bold")
        stdout.print(scoreboard({role: own.entrant}, {role: own}))
        for note in own.notes:
            say(note)
