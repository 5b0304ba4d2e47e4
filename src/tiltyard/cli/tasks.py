"""The `task` commands."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli import authoring, game_commands, task_import
from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_checks, print_json, say, stdout, table
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows.task_check import check_task

_UNPROVED = "plays, but is unproved: no reference solution shows that a flag can be captured"

app = typer.Typer(help="List, make, import and prove tasks.", no_args_is_help=True)
new = typer.Typer(help="Start a task of your own.", no_args_is_help=True)
app.add_typer(new, name="new")
new.command("duel")(game_commands.new_duel)
new.command("patch")(game_commands.new_patch)


@app.command("list")
def list_tasks(
    game: Annotated[str | None, typer.Option("--game", metavar="GAME", help="Only this game's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the shipped tasks."""
    tasks = shipped_tasks(game)
    if as_json:
        shown = {"name", "game", "origin", "summary"}
        print_json(
            [t.spec.model_dump(include=shown) | {"path": t.path, "mechanisms": t.spec.mechanisms} for t in tasks]
        )
        return
    rows = [[task.spec.name, task.spec.game, ", ".join(task.spec.mechanisms), task.spec.summary] for task in tasks]
    stdout.print(table(["name", "game", "mechanisms", "summary"], rows))
    for folder in {str(Path(task.path).parent) for task in tasks}:
        say(f"Their folders are in {folder}")


@app.command()
def check(
    references: Annotated[list[str], typer.Argument(metavar="TASK...", help="Shipped tasks' names, or paths.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the episodes' bundles here.")] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Prove tasks, by episodes that bots play."""
    opened, deployer, reports = [open_task(reference) for reference in references], plugins.deployer(backend), []
    if out:
        prepare_folder(out)
    for game, task in opened:
        terminal = Terminal()
        with terminal.showing():
            reports.append(report := complete(partial(check_task, game, task, deployer, out, terminal)))
        if not as_json:
            passes = _UNPROVED if report.unproved else "passes"
            say(f"{report.task}: {passes if report.ok else 'fails'}", "bold")
            print_checks(report.checks)
            for bundle in report.bundles:
                say(f"Bundle: {bundle}")
    if as_json:
        print_json([report.model_dump() for report in reports])
    raise typer.Exit(int(not all(report.ok for report in reports)))


app.command("import")(task_import.import_)
for command in (game_commands.generate, *authoring.COMMANDS):
    app.command()(command)
