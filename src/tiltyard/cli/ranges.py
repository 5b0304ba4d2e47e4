"""The command that generates a range."""

from pathlib import Path
from typing import Annotated

import typer

from tiltyard.cli.output import print_json, say
from tiltyard.cli.running import AsJson
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.task import TaskSpec
from tiltyard.core.validation import validate
from tiltyard.store.tasks import SUFFIXES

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
