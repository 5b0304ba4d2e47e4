"""Prints reports and comparisons."""

from collections.abc import Iterator, Sequence

from tiltyard.analysis.comparison import Comparison, Contrast
from tiltyard.analysis.findings import FailureRemark, Finding, Remark, RunReport, Section, Unread
from tiltyard.cli.leaderboard import show
from tiltyard.cli.output import say, stdout, tell

MOST_SHOWN = 12
# The width that tables are split to where no terminal sets one.
PAGE = 160
_GAP = 3


def one_line(text: str) -> str:
    """So that a name with a line break in it cannot pass for a line of the report."""
    return " ".join(text.splitlines())


def tell_unread(unread: Sequence[Unread]) -> None:
    for each in unread:
        tell(one_line(f"Left out, as it cannot be read: {each.problem}"), "yellow")


def print_report(report: RunReport, *, details: bool) -> None:
    say("Each figure has its [90% interval] and its count.")
    for section in report.sections:
        _print_section(section, details)
    if report.unread:
        say(one_line(f"\nBundles that cannot be read: {', '.join(each.bundle for each in report.unread)}").strip())


def _print_section(section: Section, details: bool) -> None:
    counts = ", ".join(f"{count} {status}" for status, count in section.episodes.items() if count)
    say(f"\n{one_line(section.title)}: {counts}", "bold reverse")
    for condition in section.conditions:
        values = condition.values if details else condition.values[:MOST_SHOWN]
        more = [f"and {hidden} more"] if (hidden := len(condition.values) - len(values)) else []
        say(f"  {condition.name + ':':14}{one_line(' | '.join([*values, *more]))}")
    for note in section.notes:
        say(one_line(note), "yellow")
    for finding in section.findings:
        _print_finding(finding)
    _print_remarks("Flags", [(flag.kind, flag) for flag in section.flags], details)
    if details:
        _print_remarks("Failures", [(_cause(failure), failure) for failure in section.failures], details)
    elif section.failures:
        say("--details lists each failure with its events.", "dim")


def _cause(failure: FailureRemark) -> str:
    return failure.cause if failure.reason == failure.cause else f"{failure.cause} ({failure.reason})"


def _print_finding(finding: Finding) -> None:
    say(f"\n{one_line(finding.title)}", "bold")
    labels = [[key, *(row.labels[index] for row in finding.rows)] for index, key in enumerate(finding.keys)]
    figures = [
        [column.name, *(cell.text if (cell := row.cells[index]) else "-" for row in finding.rows)]
        for index, column in enumerate(finding.columns)
    ]
    room = (stdout.width if stdout.is_terminal else PAGE) + _GAP - sum(map(_width, labels))
    for number, block in enumerate(_blocks(figures, room)):
        if number:
            say("")
        headings, *rows = zip(*labels, *block, strict=True)
        show(headings, rows, len(labels), roomy=True)
    if finding.note:
        say(finding.note, "dim")


def _width(column: Sequence[str]) -> int:
    return min(max(map(len, column)), 40) + _GAP


def _blocks(columns: Sequence[list[str]], room: int) -> Iterator[list[list[str]]]:
    """Splits a table that is too wide, since a figure that is cut short would mislead."""
    block: list[list[str]] = []
    for column in columns:
        if block and sum(map(_width, [*block, column])) > room:
            yield block
            block = []
        block.append(column)
    yield block


def _print_remarks(title: str, remarks: Sequence[tuple[str, Remark]], details: bool) -> None:
    if remarks:
        say(f"\n{title}", "bold")
    for kind, each in remarks if details else remarks[:MOST_SHOWN]:
        place = f"{each.bundle}, events {', '.join(map(str, each.events))}" if each.events else each.bundle
        say(one_line(f"{kind}: {each.entrant} as {each.role} on {each.task}: {each.detail} ({place})"))
        for line in each.last_lines.splitlines() if isinstance(each, FailureRemark) else ():
            say(f"    | {line}", "dim")
    if len(remarks) > MOST_SHOWN and not details:
        say(f"and {len(remarks) - MOST_SHOWN} more, which --details lists.", "dim")


def print_comparison(comparison: Comparison) -> None:
    say(one_line(f"A is {comparison.a}, and B is {comparison.b}."))
    for contrast in comparison.contrasts:
        _print_contrast(contrast)
    for note in comparison.notes:
        say(one_line(note), "yellow")


def _print_contrast(contrast: Contrast) -> None:
    a, b, change = contrast.a, contrast.b, contrast.difference
    role = f" as {contrast.role}" if contrast.role else ""
    say("\n" + one_line(f"{contrast.game}{role}: {a.entrant} in A, {b.entrant} in B"), "bold reverse")
    say(
        f"A scores {a.score:.1f} and B {b.score:.1f} on {change.n} paired task(s). B - A is {change.value:+z.1f}, "
        f"with a 90% interval of {change.low:+z.1f} to {change.high:+z.1f}.",
        "bold",
    )
    rows = [
        [t.task, f"{t.a:.1f}", f"{t.b:.1f}", f"{t.difference:+z.1f}", f"{t.a_episodes}, {t.b_episodes}"]
        for t in contrast.tasks
    ]
    show(["task", "A", "B", "B - A", "episodes"], rows, 1)
    for side, arm in (("A", a), ("B", b)):
        left_out = {"void": arm.void, "interrupted": arm.interrupted, "unpaired tasks": ", ".join(arm.unpaired)}
        if listed := "; ".join(f"{cause}: {what}" for cause, what in left_out.items() if what):
            say(one_line(f"Left out of {side}: {listed}."))
    say("")
    if contrast.changes:
        show(["what differed", "A", "B"], [[each.name, each.a, each.b] for each in contrast.changes], None)
    else:
        say("Nothing that the bundles record differed in the set-up.")
    for warning in contrast.warnings:
        say(one_line(f"Warning: {warning}"), "yellow")
