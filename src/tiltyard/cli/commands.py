"""The table of commands. Importing them all takes longer than many run, so only the one that was typed is imported."""

import ast
from collections.abc import Collection
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Annotated

import typer

# The commands of each module in this package, in the order of `--help`. Each is a function of the same name.
_MODULES = (
    ("machine", "setup doctor"),
    ("episodes", "demo run"),
    ("shell", "shell"),
    ("episodes", "grade score verify"),
    ("seasons", "tournament rank"),
    ("reports", "report compare export view"),
    ("detect", "detect"),
    ("agents", "brief scripted"),
)
# Each group of commands, with the module whose `app` holds them.
_GROUPS = {
    "task": ("tasks", "List, make, import and prove tasks."),
    "image": ("images", "Bring in the container images that tasks name."),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tiltyard {metadata.version('tiltyard')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure AI security agents in sealed networks."""


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    parsed = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())
    return {each.name: ast.get_docstring(each) for each in parsed.body if isinstance(each, ast.FunctionDef)}


def application(typed: Collection[str] | None = None) -> typer.Typer:
    """Given the words that were `typed`, the commands that are not among them can be listed but not run."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for module, names in _MODULES:
        for name in names.split():
            if typed is None or name in typed:
                app.command()(getattr(import_module(f"{__package__}.{module}"), name))
            else:
                app.command(name, help=_docstrings(module)[name])(lambda: None)
    for name, (module, text) in _GROUPS.items():
        group = import_module(f"{__package__}.{module}").app if typed is None or name in typed else typer.Typer()
        app.add_typer(group, name=name, help=text)
    return app
