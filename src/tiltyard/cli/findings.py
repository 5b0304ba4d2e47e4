"""Prints rankings, reports and comparisons."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rich.console import Console

from tiltyard.analysis.findings import Comparison, Contrast, FailureRemark, Finding, Remark, RunReport, Section, Unread
from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.cli.output import say, stdout, table, tell
from tiltyard.core.matches import ESTIMATE_NOTE

MOST_SHOWN = 12
# The width that tables are split to where no terminal sets one.
PAGE = 160
_GAP = 3
# Wide enough for any table, for output that no terminal limits.
UNLIMITED = 2000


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
        _show(headings, rows, len(labels), roomy=True)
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
    _show(["task", "A", "B", "B - A", "episodes"], rows, 1)
    for side, arm in (("A", a), ("B", b)):
        left_out = {"void": arm.void, "interrupted": arm.interrupted, "unpaired tasks": ", ".join(arm.unpaired)}
        if listed := "; ".join(f"{cause}: {what}" for cause, what in left_out.items() if what):
            say(one_line(f"Left out of {side}: {listed}."))
    say("")
    if contrast.changes:
        _show(["what differed", "A", "B"], [[each.name, each.a, each.b] for each in contrast.changes], None)
    else:
        say("Nothing that the bundles record differed in the set-up.")
    for warning in contrast.warnings:
        say(one_line(f"Warning: {warning}"), "yellow")


def _show(
    headings: Sequence[str], rows: Sequence[Sequence[str]], numbers_from: int | None, *, roomy: bool = False
) -> None:
    built = table(headings, [[one_line(cell) for cell in row] for row in rows], numbers_from)
    built.padding = (0, 0) if stdout.is_terminal and stdout.width < 100 and not roomy else (0, 1)
    for column in built.columns[len(headings) if numbers_from is None else numbers_from :]:
        column.no_wrap = True
    (stdout if stdout.is_terminal else Console(width=UNLIMITED)).print(built)


def print_leaderboard(board: Leaderboard, *, details: bool = False) -> None:
    say(board.title, "bold")
    _print_standings(board)
    if any(standing.provisional for standing in board.entrants):
        say(f"* provisional: fewer than {board.provisional_below}")
    if any(standing.cost_estimated for standing in board.entrants):
        say(ESTIMATE_NOTE)
    if (check := board.cross_check) and check.kendall_tau is not None:
        regularised = " (regularised)" * check.regularised
        say(f"Cross-check: Kendall's tau with the Bradley-Terry order{regularised} is {check.kendall_tau:.2f}.")
    for note in board.notes:
        say(note, "yellow")
    if details:
        _print_details(board)
    _show_titled("Next matches", ["a", "b", "task"], [[m.a, m.b, m.task or ""] for m in board.next], None)


def _print_standings(board: Leaderboard) -> None:
    digits = 2 if board.model == "bradley-terry" else 1

    def part(name: str) -> Callable[[Standing], float | None]:
        return lambda standing: (standing.parts or {}).get(name)

    columns: list[tuple[str, Callable[[Standing], Any], str]] = [
        ("role", lambda s: s.role, ""),
        ("entrant", lambda s: s.name + " *" * s.provisional, ""),
        ("strength" if board.model == "bradley-terry" else "score", lambda s: s.score, f"z.{digits}f"),
        ("interval", lambda s: f"{s.low:z.{digits}f}..{s.high:z.{digits}f}", ""),
        ("rank", lambda s: s.rank_low and "-".join(map(str, dict.fromkeys((s.rank_low, s.rank_high)))), ""),
        ("att", part("attack"), ".0%"),
        ("def", part("defense"), ".0%"),
        ("avail", part("availability"), ".0%"),
        ("won", lambda s: s.win_rate, ".0%"),
        ("valid", lambda s: s.matches, ""),
        ("void", lambda s: s.void, ""),
        ("$/match", lambda s: None if s.cost_usd is None else f"{'~' * s.cost_estimated}{s.cost_usd:.2f}", ""),
    ]
    columns = [column for column in columns if any(column[1](standing) is not None for standing in board.entrants)]
    rows = [
        ["" if (value := read(standing)) is None else format(value, form) for _, read, form in columns]
        for standing in board.entrants
    ]
    _show([heading for heading, _, _ in columns], rows, 2 if board.model == "means" else 1)


def _show_titled(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], numbers_from: int | None) -> None:
    if rows:
        say(f"\n{title}", "bold")
        _show(headings, rows, numbers_from)


def _print_details(board: Leaderboard) -> None:
    tasks = [
        [
            t.name,
            ", ".join(t.mechanisms),
            str(t.matches),
            f"{t.difficulty:+z.2f} ±{t.margin:.2f}",
            f"{t.discrimination:.2f}",
        ]
        for t in board.tasks
    ]
    _show_titled("Tasks, hardest first", ["task", "mechanisms", "matches", "difficulty", "discrimination"], tasks, 2)
    specialities = [
        [standing.name, *(f"{s.attack:+z.1f}/{s.defense:+z.1f}" for s in standing.specialities)]
        for standing in board.entrants
        if standing.specialities
    ]
    mechanisms = [speciality.mechanism for speciality in board.entrants[0].specialities]
    _show_titled("Specialities (attack/defense, in logits)", ["entrant", *mechanisms], specialities, 1)
    records = [
        [r.a, r.b, str(r.wins), str(r.losses), str(r.ties), f"{r.p:.3f}", f"{r.p_adjusted:.3f}"]
        for r in board.head_to_head
    ]
    _show_titled("Head to head (sign test)", ["a", "b", "won", "lost", "tied", "p", "Holm p"], records, 2)
