"""The patch game's own commands. They import their work when they run, so that no other command waits for it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.episodes import Out, play
from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_checks, print_json, say
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.compose import plugins

_POC = "An input that shows the flaw. Without one, only the patch is graded."


def grade(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A shipped patch task's name, or a path.")],
    poc: Annotated[Path | None, typer.Option(metavar="FILE", help=_POC)] = None,
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="A unified diff.")] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Grade an input and a patch that were made elsewhere."""
    from tiltyard.workflows.grading import compose_grading

    play(compose_grading(task, {"poc": poc, "patch": patch}), backend, out, as_json)


def new_patch(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A recipe's YAML file, or its folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make the task's folder in this one.")] = Path("tasks"),
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Make a patch task from a recipe, and prove it."""
    from tiltyard.workflows.recipes import make_task, read_recipe

    game = plugins.game("patch")
    given, terminal = read_recipe(game, recipe), Terminal()
    folder = (out / given.spec.name).absolute()
    with terminal.showing():
        report = complete(partial(make_task, game, given, folder, plugins.deployer(backend), terminal))
    if as_json:
        print_json(
            {"name": report.task, "game": game.name, "path": str(folder) if report.ok else None, **report.model_dump()}
        )
    else:
        print_checks(report.checks)
        for bundle in report.bundles:
            say(f"Bundle: {bundle}")
        say(f"Made {folder}" if report.ok else f"{report.task} is rejected, and no task was written.", "bold")
    raise typer.Exit(int(not report.ok))
