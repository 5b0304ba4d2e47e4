"""The `tiltyard` command, and its exit statuses."""

import io
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from tiltyard.cli import agents, detect, episodes, images, machine, reports, seasons, shell, tasks
from tiltyard.cli.output import tell
from tiltyard.cli.running import Interrupted
from tiltyard.core.errors import BadInput, NotReady, TiltyardError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(machine.setup, machine.doctor),
    *(episodes.demo, episodes.run, shell.shell, episodes.grade, episodes.score, episodes.verify),
    *(seasons.tournament, seasons.rank),
    *(reports.report, reports.compare, reports.export, reports.view, detect.detect),
    *(agents.brief, agents.scripted),
)
for command in _COMMANDS:
    app.command()(command)
app.add_typer(tasks.app, name="task")
app.add_typer(images.app, name="image")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tiltyard {metadata.version('tiltyard')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure AI security agents in sealed networks."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks is spelled out, as it is on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tiltyard")
    except Interrupted as stop:
        tell("Interrupted.")
        sys.exit(stop.status)
    except TiltyardError as error:
        tell(str(error), "red")
        sys.exit(2 if isinstance(error, BadInput) else 3 if isinstance(error, NotReady) else 1)
