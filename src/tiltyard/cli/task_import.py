"""The command that imports other tools' tasks."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.output import print_json, say, tell
from tiltyard.cli.running import AsJson

_PATH = "An ENOWARS or FAUST service, MHBench networks or CyberGym-E2E tasks: a file, a folder, or a zip or tar."


def import_(
    path: Annotated[Path, typer.Argument(metavar="PATH", help=_PATH)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Make each task's folder in this one.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="CyberGym-E2E's data root.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make tasks of another tool's files."""
    # Other commands need not wait for the archive readers to load.
    from tiltyard.formats.importing.run import Imported, import_tasks

    imported, failures = [], 0
    for result in import_tasks(path, out, data):
        if not isinstance(result, Imported):
            failures += 1
            tell(str(result), "red")
            continue
        imported.append(result)
        if not as_json:
            say(f"{result.name}: a {result.game} task, in {result.path}", "bold")
            for warning in result.warnings:
                say(f"  warning: {warning}")
    if as_json:
        print_json([asdict(result) for result in imported])
    if len(imported) + failures > 1:
        tell(f"Imported {len(imported)} of {len(imported) + failures} tasks.")
    raise typer.Exit(2 if failures else 0)
