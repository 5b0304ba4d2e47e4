"""The `task` commands.

They load their games and their work when they run, so that no other command waits for it.
"""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_checks, print_json, say, stdout, table
from tiltyard.cli.running import AsJson, Backend, complete
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.core.task import TaskSpec
from tiltyard.core.validation import validate
from tiltyard.store.tasks import SUFFIXES
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows.api import shipped
from tiltyard.workflows.task_check import check_task

_UNPROVED = "plays, but is unproved: no reference solution shows that a flag can be captured"
_STAND_INS = "Run containers on stand-ins for the official images, built from Debian and conda-forge. Pulls nothing."
_CHECK = "Go on to build each task, and prove that it plays when nobody attacks or cheats."
_KEEP_CONTAINERS = "Never translate a Dockerfile into `packages`, `build` and `start`."
_PATH = "A contest's services, CyberArena's challenges, MHBench networks or CyberGym-E2E tasks, or their zip or tar."
_SOURCE = "An idea in words or in a text file, a service's folder, or an advisory's YAML file."
_ENTRANT = "The author: HARNESS:MODEL[@EFFORT], cmd:PATH or an entrant file."
_INSTALL = "A package for the agents' hosts, such as gcc, pypi:flask or npm:express."
_PATCH_SOURCE = "debian:PACKAGE[=VERSION], a git repository's folder or https address, or a recipe's file or folder."
_FIXES = (
    "A commit or a range A..B (by default, HEAD). For Debian, patterns for patches or advisories (by default, all)."
)
_ALSO_INSTALL = "A package that the project needs and does not declare, such as zlib1g-dev or pypi:mock."

app = typer.Typer(no_args_is_help=True)
new = typer.Typer(help="Start a task of your own.", no_args_is_help=True)
_OUT = "A .yaml file to make, or a folder to put NAME.yaml in. By default, this folder."


app.add_typer(new, name="new")


@app.command("list")
def list_tasks(
    game: Annotated[str | None, typer.Option("--game", metavar="GAME", help="Only this game's.")] = None,
    language: Annotated[str | None, typer.Option(metavar="NAME", help="Only those in this language.")] = None,
    min_lines: Annotated[int, typer.Option(metavar="N", min=0, help="Only those with this much source or more.")] = 0,
    max_lines: Annotated[int | None, typer.Option(metavar="N", min=0, help="Only those with no more.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the shipped tasks."""
    tasks = shipped.tasks(game, language=language, min_lines=min_lines, max_lines=max_lines)
    if as_json:
        print_json([task.model_dump() for task in tasks])
        return
    stdout.print(table(shipped.COLUMNS, [shipped.row(task) for task in tasks]))
    for folder in sorted({str(Path(task.path).parent) for task in tasks}):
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


@app.command("import")
def import_(  # noqa: PLR0913 - one for each flag
    path: Annotated[Path, typer.Argument(metavar="PATH", help=_PATH)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make each task's folder in this one.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="CyberGym-E2E's data root.")] = None,
    stand_ins: Annotated[bool, typer.Option("--stand-ins", help=_STAND_INS)] = False,
    keep_containers: Annotated[bool, typer.Option("--keep-containers", help=_KEEP_CONTAINERS)] = False,
    prove: Annotated[bool, typer.Option("--check", help=_CHECK)] = False,
    backend: Backend = plugins.DEFAULT_BACKEND,
    verbose: Annotated[bool, typer.Option("--verbose", help="List every task with its warnings.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make tasks of another tool's files."""
    from tiltyard.cli import importing
    from tiltyard.formats.importing.run import import_tasks

    deployer = plugins.deployer(backend) if prove else None
    results = import_tasks(path, out, data, "stand-ins" if stand_ins else "keep" if keep_containers else "translate")
    raise typer.Exit(importing.finish(results, deployer, verbose=verbose, as_json=as_json))


@new.command("duel")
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


@new.command("patch")
def new_patch(
    recipe: Annotated[str, typer.Argument(metavar="SOURCE", help=_PATCH_SOURCE)],
    fixes: Annotated[list[str] | None, typer.Argument(metavar="[FIX]...", help=_FIXES)] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make each task's folder in this one.")] = Path("tasks"),
    install: Annotated[list[str] | None, typer.Option(metavar="[KIND:]PACKAGE", help=_ALSO_INSTALL)] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Make patch tasks from a project's fixes, or one from a recipe, and prove them."""
    from tiltyard.cli import authoring
    from tiltyard.cli import fixes as from_fixes
    from tiltyard.workflows.new_tasks import make_task, read_recipe
    from tiltyard.workflows.tasks_from_fixes import fix_source

    game = plugins.game("patch")
    if source := fix_source(recipe, fixes or [], authoring.packages(install or [])):
        raise typer.Exit(from_fixes.make(game, source, out, plugins.deployer(backend), as_json))
    if install:
        raise BadInput('--install is for a project\'s fixes. In a recipe, add to "packages".')
    given, terminal = read_recipe(game, Path(recipe)), Terminal()
    folder = (out / given.spec.name).absolute()
    with terminal.showing():
        report = complete(partial(make_task, game, given, folder, plugins.deployer(backend), terminal))
    if as_json:
        path = str(folder) if report.ok else None
        print_json({"name": report.task, "game": game.name, "path": path, **report.model_dump()})
    else:
        print_checks(report.checks)
        for bundle in report.bundles:
            say(f"Bundle: {bundle}")
        say(f"Made {folder}" if report.ok else f"{report.task} is rejected, and no task was written.", "bold")
    raise typer.Exit(int(not report.ok))


@app.command()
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


@app.command()
def author(  # noqa: PLR0913 - one for each flag
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)],
    entrant: Annotated[str, typer.Option("--with", metavar="ENTRANT", help=_ENTRANT)],
    reviewer: Annotated[str | None, typer.Option(metavar="ENTRANT", help="By default, as --with.")] = None,
    referee: Annotated[str | None, typer.Option(metavar="ENTRANT", help="By default, as --reviewer.")] = None,
    game: Annotated[str, typer.Option("--game", metavar="duel|patch", help="The game that the task is for.")] = "duel",
    rounds: Annotated[int, typer.Option(metavar="N", min=1, max=4, help="The most rounds.")] = 4,
    time: Annotated[str, typer.Option(metavar="30m", help="The time that each step may take.")] = "30m",
    budget: Annotated[float | None, typer.Option(metavar="USD", help="What each step may spend on models.")] = None,
    install: Annotated[list[str] | None, typer.Option(metavar="[KIND:]PACKAGE", help=_INSTALL)] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. By default, in drafts/.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have agents draft, verify and review a task. Run it again to resume."""
    from tiltyard.cli import authoring
    from tiltyard.workflows.authoring.pipeline import AuthoringRequest
    from tiltyard.workflows.authoring.source import read_source

    origin, reviewer = read_source(source), reviewer or entrant
    request = AuthoringRequest(
        source=origin,
        game=authoring.target(game),
        entrants=authoring.cast(entrant, reviewer, referee or reviewer),
        packages=authoring.packages(install or []),
        rounds=rounds,
        time=time,
        budget=budget,
        out=out or Path("drafts", origin.slug),
    )
    authoring.draft(request, backend, as_json)


@app.command()
def approve(
    task: Annotated[str, typer.Argument(metavar="TASK", help="An accepted draft's folder.")],
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who approves. By default, your login.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Approve without being asked.")] = False,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Show a draft with its evidence and reviews, and record that you approve it."""
    from tiltyard.cli import authoring

    authoring.approve(task, by, yes, backend, as_json)
