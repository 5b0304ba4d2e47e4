"""Printing. Results go to standard output, and progress and errors to standard error."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tiltyard.core.deployer import Check
from tiltyard.core.episode import Result, Score
from tiltyard.core.models import Spend
from tiltyard.core.values import printable

PAGE = 100
stdout = Console(highlight=False, markup=False, emoji=False)
stderr = Console(highlight=False, markup=False, emoji=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Text from an agent, a task or a file, with terminal control characters escaped."""
    return Text(printable(text), style)


def wrapped(line: str, indent: int = 2) -> str:
    """A long word, such as a path, stays whole so that it can be copied. So does a command to run."""
    line = re.sub(r"`tiltyard [^`]*`|(?<=Run: ).*", lambda command: command[0].replace(" ", "\0"), line)
    text = textwrap.fill(line, PAGE, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False)
    return text.replace("\0", " ")


def say(text: str, style: str = "") -> None:
    stdout.print(plain(text, style), soft_wrap=True)


def tell(text: str, style: str = "") -> None:
    stderr.print(plain(text, style), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int | None = None) -> Table:
    built = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        numeric = numbers_from is not None and index >= numbers_from
        built.add_column(plain(heading), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        built.add_row(*map(plain, row))
    return built


def scoreboard(entrants: Mapping[str, str], scores: Mapping[str, Score]) -> Table:
    parts = list(dict.fromkeys(part for score in scores.values() for part in score.parts))
    rows = [
        [role, entrant, f"{scores[role].score:.1f}", *(_share(scores[role].parts.get(part)) for part in parts)]
        for role, entrant in entrants.items()
    ]
    return table(["seat", "entrant", "score", *parts], rows, numbers_from=2)


def _share(part: float | None) -> str:
    return "" if part is None else f"{part:.0%}"


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    say(f"{result.game} on {result.task}: {result.status}, {result.rules} rules", "bold")
    if result.reason:
        say(result.reason)
    stdout.print(scoreboard({s.role: s.entrant for s in result.seats}, {s.role: s for s in result.seats}))
    for seat in result.seats:
        if seat.spend:
            say(wrapped(f"{seat.role}: {spending(seat.spend)}"))
        if seat.crash:
            say(f"{seat.role}'s program failed: {seat.crash}", "yellow")
        for note in seat.notes:
            say(wrapped(f"{seat.role}: {note}"))
    say(f"Bundle: {result.bundle}")


def spending(spend: Spend) -> str:
    about = "about " * bool(spend.estimated)
    lost = spend.seconds_lost_to_errors + spend.seconds_lost_to_rate_limits
    parts = {
        f"{about}${spend.cost_usd:.4f} for {spend.calls} model call(s)": True,
        f"{about}{spend.usage.input:,} tokens in and {spend.usage.output:,} out": True,
        f"served by {', '.join(spend.served_models)}": spend.served_models,
        f"{spend.unpriced} call(s) with no known price": spend.unpriced,
        f"{spend.estimated} call(s) estimated": spend.estimated,
        f"{spend.refusals} refusal(s)": spend.refusals,
        f"{lost:.1f} s lost to the provider": lost,
    }
    return "; ".join(text for text, shown in parts.items() if shown)


def print_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        mark = Text("ok    ", "green") if check.ok else Text("FAIL  ", "bold red")
        stdout.print(mark + plain(f"{check.name}: {check.detail}".removesuffix(": ")), soft_wrap=True)


def report_checks(checks: Sequence[Check], as_json: bool, *, failure: int) -> None:
    """Ends the command, with the status `failure` if any check failed."""
    if as_json:
        print_json([check.model_dump() for check in checks])
    else:
        print_checks(checks)
    raise typer.Exit(0 if all(check.ok for check in checks) else failure)
