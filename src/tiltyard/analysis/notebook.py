"""A ranking, a report and a comparison, as a notebook shows them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tiltyard.core.notebook import block, heading, paragraphs, table
from tiltyard.core.season import sweep_words

if TYPE_CHECKING:
    from tiltyard.analysis.findings import Comparison, Contrast, RunReport, Section
    from tiltyard.analysis.leaderboard import Leaderboard


def leaderboard_html(board: "Leaderboard") -> str:
    notes = board.notes if board.divisions else ()
    return block(*(piece for each in board.divisions or [board] for piece in _division(each)), paragraphs(*notes))


def _division(board: "Leaderboard") -> Iterator[str]:
    form = "z.2f" if board.model == "bradley-terry" else "z.1f"
    rows = [
        {
            "role": each.role,
            "entrant": each.name + " *" * each.provisional,
            "strength" if board.model == "bradley-terry" else "score": format(each.score, form),
            "90% interval": "too few" if each.too_few else f"{each.low:{form}} to {each.high:{form}}",
            "played": each.matches,
            "void": each.void or None,
            "mean cost": f"{'~' * each.cost_estimated}${each.cost_usd:,.2f}" if each.cost_usd else None,
        }
        for each in board.entrants
    ]
    shown = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    yield heading(": ".join(filter(None, (board.label, board.title))))
    yield table(shown, ([row[name] for name in shown] for row in rows))
    used = {*shown, *"*" * any(each.provisional for each in board.entrants)}
    yield paragraphs(" ".join(f"{term}: {meaning}." for term, meaning in board.terms.items() if term in used))
    yield paragraphs(*board.notes)
    if board.next:
        yield heading("Next matches") + table(("a", "b", "task"), ((m.a, m.b, m.task) for m in board.next))


def report_html(report: "RunReport", scope: str) -> str:
    about = paragraphs(f"Each figure has its [90% interval] {scope}, and its count.", *report.notes)
    return block(about, *(piece for section in report.sections for piece in _section(section)))


def _section(section: "Section") -> Iterator[str]:
    counts = ", ".join(f"{count} {status}" for status, count in section.episodes.items() if count)
    yield heading(f"{section.title}: {counts}") + paragraphs(*section.notes)
    for finding in section.findings:
        rows = ((*row.labels, *(cell and cell.text for cell in row.cells)) for row in finding.rows)
        headings = (*finding.keys, *(column.name for column in finding.columns))
        yield heading(finding.title) + table(headings, rows) + paragraphs(finding.note)
    if section.flags:
        flags = ((flag.kind, flag.entrant, flag.task, flag.detail, flag.bundle) for flag in section.flags)
        yield heading("Flags") + table(("kind", "entrant", "task", "detail", "bundle"), flags)


def comparison_html(comparison: "Comparison", scope: str) -> str:
    about = paragraphs(f"A is {comparison.a}, and B is {comparison.b}. Each [90% interval] is {scope}.")
    return block(about, *map(_contrast, comparison.contrasts), paragraphs(*comparison.notes))


def _contrast(contrast: "Contrast") -> str:
    a, b = contrast.a.entrant, contrast.b.entrant
    place = ", ".join(filter(None, (contrast.game, contrast.role, sweep_words(contrast.sweep))))
    rows = ((each.task, f"{each.a:.1f}", f"{each.b:.1f}", f"{each.difference:+z.1f}") for each in contrast.tasks)
    return (
        heading(f"{a if a == b else f'{a} in A, {b} in B'} ({place}): B - A is {contrast.difference.text}")
        + table(("task", "A", "B", "B - A"), rows)
        + paragraphs(*(f"{each.name}: {each.a} in A, {each.b} in B" for each in contrast.changes), *contrast.warnings)
    )
