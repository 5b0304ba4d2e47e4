"""Commands by which agents draft a task and a person approves it.

They import their work when they run, so that no other command waits for it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.running import AsJson, Backend
from tiltyard.compose import plugins

_SOURCE = "An idea in words or in a text file, a service's folder, or an advisory's YAML file."
_ENTRANT = "The author: HARNESS:MODEL[@EFFORT], cmd:PATH or an entrant file."
_INSTALL = "A package for the agents' hosts, such as gcc, pypi:flask or npm:express."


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
    from tiltyard.cli import task_author
    from tiltyard.workflows.authoring.source import read_source
    from tiltyard.workflows.authoring.steps import AuthoringRequest

    origin, reviewer = read_source(source), reviewer or entrant
    request = AuthoringRequest(
        source=origin,
        game=task_author.target(game),
        entrants=task_author.cast(entrant, reviewer, referee or reviewer),
        packages=task_author.packages(install or []),
        rounds=rounds,
        time=time,
        budget=budget,
        out=out or Path("drafts", origin.slug),
    )
    task_author.draft(request, backend, as_json)


def approve(
    task: Annotated[str, typer.Argument(metavar="TASK", help="An accepted draft's folder.")],
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who approves. By default, your login.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Approve without being asked.")] = False,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Show a draft with its evidence and reviews, and record that you approve it."""
    from tiltyard.cli import task_approve

    task_approve.approve(task, by, yes, backend, as_json)


COMMANDS: tuple[Callable[..., None], ...] = (author, approve)
