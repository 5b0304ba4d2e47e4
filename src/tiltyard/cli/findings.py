"""Prints reports and comparisons, each with its answer first."""

from collections.abc import Sequence

from tiltyard.analysis.findings import (
    SCOPES,
    Comparison,
    Contrast,
    FailureRemark,
    Finding,
    Remark,
    RunReport,
    Scope,
    Section,
    Unread,
)
from tiltyard.cli.layout import paragraph, show_table
from tiltyard.cli.output import tell, wrapped
from tiltyard.core.season import sweep_words
from tiltyard.core.values import counted

MOST_SHOWN = 12


def tell_unread(unread: Sequence[Unread]) -> None:
    for each in unread:
        tell(wrapped(f"Left out, as it cannot be read: {each.problem}"), "yellow")


def print_report(report: RunReport, *, details: bool) -> None:
    for number, section in enumerate(report.sections):
        counts = ", ".join(f"{count:,} {status}" for status, count in section.episodes.items() if count)
        paragraph(f"{section.title}: {counts}", "bold reverse", gap=bool(number))
        _print_section(section, report.interval, details)
    if report.unread:
        paragraph(f"Bundles that cannot be read: {', '.join(each.bundle for each in report.unread)}", gap=True)


def _print_section(section: Section, scope: Scope, details: bool) -> None:
    for note in section.notes:
        paragraph(note, "yellow")
    for number, finding in enumerate(section.findings):
        _print_finding(finding)
        if not number:
            paragraph(SCOPES[scope].legend, "dim")
    _print_remarks("Flags", [(flag.kind, flag) for flag in section.flags], details)
    if details:
        _print_remarks("Failures", [(_cause(failure), failure) for failure in section.failures], details)
    elif section.failures:
        paragraph("--details lists each failure with its events.", "dim")
    paragraph("Conditions of play", "bold", gap=True)
    for condition in section.conditions:
        values = condition.values if details else condition.values[:MOST_SHOWN]
        more = [f"and {hidden} more"] if (hidden := len(condition.values) - len(values)) else []
        paragraph(f"{condition.name}: {' | '.join([*values, *more])}")


def _cause(failure: FailureRemark) -> str:
    return failure.cause if failure.reason == failure.cause else f"{failure.cause} ({failure.reason})"


def _print_finding(finding: Finding) -> None:
    paragraph(finding.title, "bold", gap=True)
    rows = [[*row.labels, *(cell.text if cell else "-" for cell in row.cells)] for row in finding.rows]
    show_table([*finding.keys, *(column.name for column in finding.columns)], rows, len(finding.keys))
    if finding.note:
        paragraph(finding.note, "dim")


def _print_remarks(title: str, remarks: Sequence[tuple[str, Remark]], details: bool) -> None:
    if remarks:
        paragraph(title, "bold", gap=True)
    for kind, each in remarks if details else remarks[:MOST_SHOWN]:
        place = f"{each.bundle}, events {', '.join(map(str, each.events))}" if each.events else each.bundle
        paragraph(f"{kind}: {each.entrant} as {each.role} on {each.task}: {each.detail} ({place})")
        for line in each.last_lines.splitlines() if isinstance(each, FailureRemark) else ():
            paragraph(f"    | {line}", "dim")
    if len(remarks) > MOST_SHOWN and not details:
        paragraph(f"and {len(remarks) - MOST_SHOWN} more, which --details lists.", "dim")


def print_comparison(comparison: Comparison) -> None:
    words = SCOPES[comparison.interval]
    for contrast in comparison.contrasts:
        paragraph(f"{_subject(contrast)}: {_verdict(contrast, words.label)}", "bold")
    paragraph(
        f"A is {comparison.a}, and B is {comparison.b}. An interval {words.label} is {words.meaning}. B is better or "
        "worse only if the whole interval says so.",
        "dim",
    )
    for contrast in comparison.contrasts:
        _print_contrast(contrast)
    for note in comparison.notes:
        paragraph(note, "yellow")


def _subject(contrast: Contrast) -> str:
    a, b = contrast.a.entrant, contrast.b.entrant
    place = [contrast.game + f" as {contrast.role}" * bool(contrast.role), sweep_words(contrast.sweep)]
    return f"{a if a == b else f'{a} in A, {b} in B'} ({', '.join(filter(None, place))})"


def _verdict(contrast: Contrast, scope: str) -> str:
    change = contrast.difference
    if change.too_few:
        return f"too few to tell. B - A is {change.value:+z.1f}, but there is too little for an interval {scope}."
    verdict = "B is better" if (change.low or 0) > 0 else "B is worse" if (change.high or 0) < 0 else "no clear change"
    return (
        f"{verdict}. B - A is {change.value:+z.1f}, with a 90% interval of {change.low:+z.1f} to {change.high:+z.1f} "
        f"{scope}, from {counted(change.n, contrast.unit)}."
    )


def _print_contrast(contrast: Contrast) -> None:
    a, b = contrast.a, contrast.b
    paragraph(_subject(contrast), "bold reverse", gap=True)
    paragraph(
        f"A scores {a.score:.1f} and B {b.score:.1f} on the {counted(len(contrast.tasks), 'task')} that both played."
    )
    rows = [
        [t.task, f"{t.a:.1f}", f"{t.b:.1f}", f"{t.difference:+z.1f}", f"{t.a_episodes}, {t.b_episodes}"]
        for t in contrast.tasks
    ]
    show_table(["task", "A", "B", "B - A", "episodes"], rows, 1)
    for side, arm in (("A", a), ("B", b)):
        left_out = {"void": arm.void, "interrupted": arm.interrupted, "unpaired tasks": ", ".join(arm.unpaired)}
        if listed := "; ".join(f"{cause}: {what}" for cause, what in left_out.items() if what):
            paragraph(f"Left out of {side}: {listed}.")
    if contrast.changes:
        paragraph("")
        show_table(["what differed", "A", "B"], [[each.name, each.a, each.b] for each in contrast.changes], None)
    else:
        paragraph("Nothing that the bundles record differed in the set-up.")
    for warning in contrast.warnings:
        paragraph(f"Warning: {warning}", "yellow")
