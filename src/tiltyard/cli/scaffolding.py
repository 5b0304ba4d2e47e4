"""The command that starts a new duel task."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.output import print_json, say
from tiltyard.cli.running import AsJson
from tiltyard.compose import plugins
from tiltyard.workflows.scaffolds import scaffold, write_scaffold


def duel(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The new folder, whose name the task takes.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make the new folder in this one.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Start a duel task that already passes `task check`."""
    folder = out / name
    write_scaffold(scaffold(plugins.game("duel"), name.name), folder)
    if as_json:
        print_json({"name": name.name, "game": "duel", "path": str(folder.absolute())})
        return
    # With its ./ the path cannot be taken for a shipped task's name.
    reference = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    say(f"Made {folder}. Prove it now, and after each change:\n  tiltyard task check {reference}")
