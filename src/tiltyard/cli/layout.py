"""Fits sentences and tables to 100 columns, or to a narrower terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console

from tiltyard.cli.output import PAGE, plain, stdout, table

# Between two columns.
_GAP = 2
_INDENT = "  "
# A longer name is folded, to leave room for its figures.
_LONGEST_LABEL = 44


def one_line(text: str) -> str:
    """So that a name with a line break in it cannot pass for a line of the report."""
    return " ".join(text.splitlines())


def _page() -> int:
    return min(stdout.width, PAGE) if stdout.is_terminal else PAGE


def paragraph(text: str, style: str = "", *, gap: bool = False) -> None:
    """Lines after the first are indented, so that no part of a name can pass for a heading."""
    if gap:
        stdout.print()
    lines = plain(one_line(text), style).wrap(stdout, _page() - len(_INDENT), overflow="fold")
    for number, line in enumerate(lines):
        line.rstrip()
        stdout.print(plain(_INDENT if number else "") + line, soft_wrap=True)


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]], labels: int | None) -> None:
    """The first `labels` columns are text, or all if it is None, and may be folded. The others are figures.

    A figure that is cut would mislead, so a table that is too wide comes in several parts, each with the labels.
    """
    columns = [[one_line(cell) for cell in column] for column in zip(headings, *rows, strict=True)]
    names, figures = columns[:labels], columns[len(columns) if labels is None else labels :]
    widths = [min(_width(column), _LONGEST_LABEL if figures else PAGE) for column in names]
    widest = max((_width(column) + _GAP for column in figures), default=0)
    while sum(widths) + _GAP * (len(widths) - 1) + widest > _page() and max(widths, default=0) > 4:
        widths[widths.index(max(widths))] -= 1
    for number, part in enumerate(_parts(figures, _page() - sum(widths) - _GAP * (len(widths) - 1))):
        top, *body = zip(*names, *part, strict=True)
        built = table(top, body, len(names))
        built.padding = (0, 1, 0, 0)
        for column, width in zip(built.columns, widths, strict=False):
            column.max_width = width
        if number:
            stdout.print()
        (stdout if stdout.is_terminal else Console(width=PAGE)).print(built)


def _width(column: Sequence[str]) -> int:
    return max(cell_len(plain(cell).plain) for cell in column)


def _parts(columns: Sequence[list[str]], room: int) -> Iterator[list[list[str]]]:
    part: list[list[str]] = []
    for column in columns:
        if part and sum(_width(each) + _GAP for each in (*part, column)) > room:
            yield part
            part = []
        part.append(column)
    yield part
