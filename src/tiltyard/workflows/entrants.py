"""Turns what the user typed for a seat into an entrant and its agent."""

import os
from pathlib import Path
from typing import Any

from tiltyard.agents.command import CommandAgent, runnable
from tiltyard.core.agent import Agent
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task, tree_digest
from tiltyard.core.values import storable
from tiltyard.engine.context import Player
from tiltyard.store.trees import read_file, read_tree


def resolve(entrant: str | Agent, game: AnyGame, task: Task[Any]) -> Player:
    if not isinstance(entrant, str):
        name = f"python:{type(entrant).__qualname__}"
        return Player(Entrant(name=name, harness="python", version=type(entrant).__module__), entrant)
    harness, colon, rest = entrant.partition(":")
    bots = game.bots(task)
    if not colon:
        raise BadInput(f"{unknown('entrant', entrant, [f'bot:{name}' for name in bots])} Write bot:NAME or cmd:PATH.")
    if harness == "bot":
        if rest not in bots:
            raise BadInput(unknown("bot", rest, bots))
        return Player(Entrant(name=entrant, harness="bot", version=str(game.rules_version)), bots[rest]())
    if harness == "cmd":
        return _command(storable(entrant), rest)
    raise BadInput(unknown("harness", harness, ["bot", "cmd"]))


def _command(name: str, given: str) -> Player:
    path = Path(os.path.expanduser(given))
    if not given or not os.path.exists(path):
        raise BadInput(f"{name}: no such file or folder. Give an executable, or a folder that holds `run`.")
    files, program = (read_tree(path), "run") if path.is_dir() else ({path.name: read_file(path)}, path.name)
    if program not in files:
        raise BadInput(f"{path}: the folder has no file called `run`. Add one that starts the agent.")
    files[program] = runnable(files[program], str(path / program if path.is_dir() else path))
    return Player(Entrant(name=name, harness="cmd", version=tree_digest(files)), CommandAgent(files, program))
