"""Commands that report on, compare, export and view results. They import their work when they run."""

import contextlib
import gc
import os
import threading
import webbrowser
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from tiltyard.cli.output import print_json, say, tell, wrapped
from tiltyard.cli.running import AsJson
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.values import storable

if TYPE_CHECKING:
    from tiltyard.analysis.findings import Scope

Rules = Annotated[str, typer.Option(metavar="strict|classic", help="The rule set that scores the bundles.")]
Interval = Annotated[
    str, typer.Option(metavar="these-tasks|tasks-like-these", help="The tasks that each 90% interval is about.")
]
OneGame = Annotated[str | None, typer.Option("--game", metavar="GAME", help="Only this game's bundles.")]


def one_thread() -> None:
    """The matrices are small. On a busy machine, threads that spin waiting for each other make a fit far slower."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def collect_seldom() -> None:
    """Events and summaries hold no cycles, and searching them for garbage takes up to a third of the time."""
    gc.set_threshold(1_000_000)


def report(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of bundles, or one bundle.")],
    details: Annotated[bool, typer.Option("--details", help="List every failure and flag with its events.")] = False,
    cutoff: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]DATE", help="The knowledge cutoff of a model or an entrant, or of all."),
    ] = None,
    interval: Interval = "these-tasks",
    rules: Rules = "strict",
    game: OneGame = None,
    as_json: AsJson = False,
) -> None:
    """Give the findings, with counts and intervals."""
    one_thread()
    collect_seldom()
    from tiltyard.cli.findings import print_report, tell_unread
    from tiltyard.results.report.build import build_report

    found = build_report(source, cast(RuleSet, rules), game, _cutoffs(cutoff or ()), cast("Scope", interval))
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_report(found, details=details)
    tell_unread(found.unread)


def _cutoffs(given: Sequence[str]) -> dict[str, date]:
    cutoffs = {}
    for each in given:
        name, _, day = each.rpartition("=")
        try:
            cutoffs[name.strip()] = date.fromisoformat(day.strip())
        except ValueError:
            raise BadInput(f'--cutoff: "{day[:40]}" is not a date. Write one such as gpt-4o=2023-10-31.') from None
    return cutoffs


def compare(  # noqa: PLR0913 - one for each flag
    a: Annotated[Path, typer.Argument(metavar="A", help="A folder of bundles.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, or the same with --entrants.")],
    entrants: Annotated[
        tuple[str, str] | None, typer.Option(metavar="NAME NAME", help="Compare this entrant of A with that of B.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if the whole interval says that B is worse.")
    ] = False,
    interval: Interval = "these-tasks",
    rules: Rules = "strict",
    game: OneGame = None,
    as_json: AsJson = False,
) -> None:
    """Pair two runs task by task, and say what differed."""
    collect_seldom()
    from tiltyard.cli.findings import print_comparison, tell_unread
    from tiltyard.results.report.compare import compare_runs

    found = compare_runs(a, b, cast(RuleSet, rules), game, entrants, cast("Scope", interval))
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_comparison(found)
    tell_unread(found.unread)
    if gate and (worse := dict.fromkeys(each.b.entrant for each in found.contrasts if each.regression)):
        tell(wrapped(f"A regression: {', '.join(worse)} did worse in B, by more than luck explains."), "red")
        raise typer.Exit(1)
    if gate and found.unscored:
        tell(wrapped(f"No episode is complete for {', '.join(found.unscored)}, so the gate cannot pass."), "red")
        raise typer.Exit(1)


def export(
    source: Annotated[Path, typer.Argument(metavar="PATH", help="A folder of bundles, or one bundle.")],
    kind: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="html, figures, csv, table, telemetry, inspect, atif.")
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder, or a file with the format's ending.")],
    interval: Interval = "these-tasks",
    rules: Rules = "strict",
    game: OneGame = None,
    as_json: AsJson = False,
) -> None:
    """Write results as static pages, as figures for a paper, or for another tool."""
    one_thread()
    from tiltyard.cli.findings import tell_unread
    from tiltyard.formats import export as formats
    from tiltyard.formats.destination import refuse_bundle, writing

    if kind not in (known := ("html", "figures", *formats.FORMATS)):
        raise BadInput(unknown("format", kind, known))
    if kind == "html":
        from tiltyard.viewer.static import export_html

        if game is not None:
            raise BadInput("--game does not apply to html, whose pages hold every game. Drop it.")
        refuse_bundle(out)
        left_out = export_html(source, out, cast(RuleSet, rules), cast("Scope", interval))
        done = formats.Exported(files=(storable(str(out / "index.html")),), notes=tuple(left_out))
    elif kind == "figures":
        from tiltyard.viewer.figure_export import export_figures

        if out.suffix.lower() in (".svg", ".pdf", ".png", ".csv", ".tex") and not out.is_dir():
            raise BadInput(f"{out}: the figures take many files. Give --out a folder.")
        with writing(out, ()) as destination:
            notes, unread = export_figures(
                source, destination.file, cast(RuleSet, rules), game, cast("Scope", interval)
            )
        done = formats.Exported(files=(storable(str(file)) for file in destination.files), unread=unread, notes=notes)
    elif interval != "these-tasks":
        raise BadInput(f"--interval does not apply to {kind}, which holds no intervals. Drop it.")
    else:
        done = formats.export(source, kind, out, cast(RuleSet, rules), game)
    if as_json:
        print_json(done.model_dump(mode="json"))
    else:
        written = ", ".join(done.files) if len(done.files) < 9 else f"{len(done.files)} files in {out}"
        say(wrapped(f"Wrote {written or 'nothing.'}"))
    for note in done.notes:
        tell(wrapped(note), "yellow")
    tell_unread(done.unread)


def view(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A bundle, or a folder of bundles.")],
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any free port.")] = 0,
    rules: Annotated[str, typer.Option(metavar="strict|classic", help="The rule set that scores bundles.")] = "strict",
    interval: Interval = "these-tasks",
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Open a replay or a whole season in the browser, live while it is played."""
    one_thread()
    collect_seldom()
    from tiltyard.viewer.site import Site

    site = Site(path, cast(RuleSet, rules), cast("Scope", interval))
    site.refresh(0)
    from tiltyard.viewer.server import LOOPBACK, listen, server

    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        serving, address = server(site), f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        tell(f"Serving {path}. Stop it with Ctrl-C.")
        # With no screen, Python would start a text browser, which takes over the terminal and runs no scripts.
        if not no_open and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        serving.run([listener])
