"""The `image` commands, which fill the runc back end's cache. The Docker back end uses its engine's images."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_json, say
from tiltyard.cli.running import AsJson, complete
from tiltyard.compose import plugins

_NAME = "The name that tasks use for it. It also chooses among several images. By default, the archive's own."
app = typer.Typer(no_args_is_help=True)


@app.command()
def pull(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Such as registry.example/team/app:1.2.")],
    as_json: AsJson = False,
) -> None:
    """Pull images now, or again if their tags have moved."""
    from tiltyard.sandbox.runc import pulling

    complete(plugins.deployer("runc").isolation)
    digests: dict[str, str] = {}
    with (terminal := Terminal()).showing():
        for name in names:
            digests |= complete(partial(pulling.pull, name, terminal.progress, again=True)).origins
    _print(digests, as_json)


@app.command()
def load(
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="An OCI archive, or one from `docker save`.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help=_NAME)] = "",
    as_json: AsJson = False,
) -> None:
    """Take an image from an archive, so that no registry is needed."""
    from tiltyard.sandbox.runc import pulling

    complete(plugins.deployer("runc").isolation)
    with (terminal := Terminal()).showing():
        digests = complete(partial(pulling.load, archive, name, terminal.progress))
    _print(digests, as_json)


def _print(digests: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json([{"name": name, "digest": digest} for name, digest in digests.items()])
        return
    for name, digest in digests.items():
        say(f"{name}: {digest}")
