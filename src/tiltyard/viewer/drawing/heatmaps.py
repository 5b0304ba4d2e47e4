"""Grids, in shades of one colour that run from light to dark, so that they read the same in grey."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib import colormaps
from matplotlib.patches import Rectangle

from tiltyard.viewer.drawing.canvas import LINE, MARGIN, QUIET, WIDTH, Canvas, ChartLink
from tiltyard.viewer.figures import Grid

NAME_ROOM, WIDEST_CELL, MOST_UPRIGHT_LINES = 92, 70, 3
SWATCHES, SWATCH = 11, 9


def draw_grid(canvas: Canvas, grid: Grid) -> None:
    if len(grid.columns) > max(len(grid.rows), 4):
        grid = _turned(grid)
    rows = [name for name, _ in grid.rows]
    names, left, step = _row_names(canvas, rows, len(grid.columns))
    # Where the columns are the rows, numbers on both stand in for names that do not fit.
    if numbered := rows == grid.columns and not _upright(canvas, grid.columns, step):
        names, left, step = _row_names(canvas, rows, len(rows), indent=13)
    canvas.write(left + step * len(grid.columns) / 2, canvas.bottom + 4, [grid.across], ha="center", color=QUIET)
    canvas.bottom += LINE + 2
    named = not numbered and _column_names(canvas, grid.columns, left, step)
    if not named:
        _column_numbers(canvas, len(grid.columns), left, step)
    canvas.write(left - 4, canvas.bottom - LINE / 2 - 2, [canvas.legible(grid.corner)], ha="right", color=QUIET)
    cells = [cell for _, own in grid.rows for cell in own if cell]
    whole = all(canvas.width(cell.text) <= step - 2 for cell in cells)
    for number, (lines, (name, own)) in enumerate(zip(names, grid.rows, strict=True), 1):
        height = max(len(lines) * LINE + 2, min(step, 16 if len(rows) <= 12 else 11))
        middle = canvas.bottom + height / 2
        canvas.write(left - 4, middle, lines, ha="right")
        if numbered:
            canvas.write(MARGIN + 9, middle, [str(number)], ha="right", color=QUIET)
        for at, (column, cell) in enumerate(zip(grid.columns, own, strict=True)):
            if cell:
                link = ChartLink(f"{name}, {column}: {cell.text}, from {cell.detail}", cell.opens, cell.episode)
                canvas.link(_swatch(canvas, left + at * step, step - 0.6, height - 0.6, cell.shade), link)
                text = cell.text if whole or cell.shade is None else f"{100 * cell.shade:.0f}"
                # These two colours are the same in a dark page, as the cell's own is.
                ink = "#fefefe" if (cell.shade or 0) > 0.58 else "#000000"
                if whole or step >= canvas.width("100") + 1:
                    canvas.write(left + (at + 0.5) * step, middle, [text], ha="center", color=ink)
        canvas.bottom += height
    _shade_key(canvas, grid.measure + (f" {grid.reading}" if whole else ""))
    if not named and not numbered:
        canvas.key(grid.columns)


def _turned(grid: Grid) -> Grid:
    rows = [(column, [cells[at] for _, cells in grid.rows]) for at, column in enumerate(grid.columns)]
    return replace(grid, corner=grid.across, across=grid.corner, columns=[name for name, _ in grid.rows], rows=rows)


def _row_names(
    canvas: Canvas, rows: Sequence[str], columns: int, indent: float = 0
) -> tuple[list[list[str]], float, float]:
    """The lines of each name, where the cells begin, and how wide each is."""
    names = [canvas.wrapped(name, NAME_ROOM - indent) for name in rows]
    left = MARGIN + indent + max(34, *(canvas.width(line) for lines in names for line in lines)) + 4
    return names, left, min(WIDEST_CELL, (WIDTH - MARGIN - left) / columns)


def _upright(canvas: Canvas, columns: Sequence[str], step: float) -> list[list[str]]:
    """The names as lines that fit over their columns, unless that would break a word."""
    names = [canvas.wrapped(name, step - 2) for name in columns]
    whole = all(canvas.width(word.strip()) <= step - 2 for name in columns for word in canvas.words(name))
    return names if whole and max(map(len, names)) <= MOST_UPRIGHT_LINES else []


def _column_names(canvas: Canvas, columns: Sequence[str], left: float, step: float) -> bool:
    """Writes them upright or else turned, and says whether they fit either way."""
    if names := _upright(canvas, columns, step):
        canvas.bottom += LINE * max(map(len, names)) + 2
        for at, lines in enumerate(names):
            canvas.write(left + (at + 0.5) * step, canvas.bottom - 2 - LINE * len(lines) / 2, lines, ha="center")
        return True
    names = [canvas.wrapped(name, NAME_ROOM) for name in columns]
    if LINE * max(map(len, names)) > step:
        return False
    canvas.bottom += max(canvas.width(line) for lines in names for line in lines) + 3
    for at, lines in enumerate(names):
        canvas.write(left + (at + 0.5) * step, canvas.bottom - 3, lines, rotation=90)
    return True


def _column_numbers(canvas: Canvas, count: int, left: float, step: float) -> None:
    every = 1 if step > canvas.width(str(count)) + 1.5 else 5
    for number in sorted({1, *range(every, count + 1, every)}):
        canvas.write(left + (number - 0.5) * step, canvas.bottom + LINE / 2, [str(number)], ha="center")
    canvas.bottom += LINE + 2


def _swatch(canvas: Canvas, left: float, width: float, height: float, shade: float | None) -> Rectangle:
    """The lightest shade is not white, so that 0 differs from a cell that was never played."""
    colour = "#f4f4f4" if shade is None else colormaps["Blues"](0.12 + 0.88 * shade)
    made = Rectangle((left, canvas.bottom), width, height, facecolor=colour, linewidth=0, transform=canvas.points)
    canvas.figure.add_artist(made)
    return made


def _shade_key(canvas: Canvas, words: str) -> None:
    canvas.bottom += 6
    left = (WIDTH - SWATCHES * SWATCH) / 2
    for at in range(SWATCHES):
        _swatch(canvas, left + at * SWATCH, SWATCH, 6, at / (SWATCHES - 1))
    canvas.write(left - 3, canvas.bottom + 3, ["0"], ha="right")
    canvas.write(left + SWATCHES * SWATCH + 3, canvas.bottom + 3, ["100"])
    canvas.bottom += 9
    canvas.paragraph(words, ha="center", color=QUIET)
