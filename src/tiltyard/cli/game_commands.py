"""Commands that belong to one game. They load it when they run, so that no other command waits for it."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.episodes import Out, play
from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_checks, print_json, say
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.compose import plugins
from tiltyard.compose.episode import compose_grading
from tiltyard.core.errors import BadInput
from tiltyard.core.task import TaskSpec
from tiltyard.core.validation import validate
from tiltyard.store.tasks import SUFFIXES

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
    play(compose_grading(task, {"poc": poc, "patch": patch}), backend, out, as_json)


def new_patch(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A recipe's YAML file, or its folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make the task's folder in this one.")] = Path("tasks"),
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Make a patch task from a recipe, and prove it."""
    from tiltyard.workflows.new_tasks import make_task, read_recipe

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


def new_duel(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The new folder, whose name the task takes.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make the new folder in this one.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Start a duel task that already passes `task check`."""
    from tiltyard.workflows.new_tasks import scaffold, write_scaffold

    folder = out / name
    write_scaffold(scaffold(plugins.game("duel"), name.name), folder)
    if as_json:
        print_json({"name": name.name, "game": "duel", "path": str(folder.absolute())})
        return
    # With its ./ the path cannot be taken for a shipped task's name.
    reference = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    say(f"Made {folder}. Prove it now, and after each change:\n  tiltyard task check {reference}")


_OUT = "A .yaml file to make, or a folder to put NAME.yaml in. By default, this folder."


def generate(
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed, size and depth give the same range.")] = 0,
    size: Annotated[int, typer.Option(metavar="N", help="How many hosts.")] = 20,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="How many hosts a chain crosses. By default, 3.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="By default, range-SEED-SIZE-DEPTH.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PATH", help=_OUT)] = Path(),
    as_json: AsJson = False,
) -> None:
    """Generate a range for the network game."""
    game = plugins.game("network")
    assert game.task_maker.generate
    depth = min(3, size) if depth is None else depth
    chosen = name or f"range-{seed}-{size}-{depth}"
    text = game.task_maker.generate(seed, size, depth, chosen)
    validate(TaskSpec, {"game": game.name, "name": chosen}, lambda _: "--name")
    path = out if out.suffix.lower() in SUFFIXES else out / f"{chosen}.yaml"
    _write_new(path, text)
    if as_json:
        print_json({"name": chosen, "game": game.name, "path": str(path.absolute())})
    else:
        say(f"Wrote {path}. Prove it with: tiltyard task check {path}")


def _write_new(path: Path, text: str) -> None:
    try:
        if path.is_file() and path.read_bytes() == text.encode():
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as target:
            target.write(text)
    except OSError as error:
        cause = "something else is there already" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"cannot write {path}: {cause}. Choose another place with --out.") from None
