"""Reads tables as spreadsheets save them (any common separator, encoding, case and title), and makes safe cells."""

import contextlib
import csv
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.text import decode
from tiltyard.core.values import sha256
from tiltyard.store.trees import read_file

if TYPE_CHECKING:
    from _csv import Reader

MAX_ROWS = 500_000
MAX_COLUMNS = 2000
MAX_CELL = 200
# The header is looked for in this many lines at the top.
MAX_PREAMBLE = 50
# A longer line is no header, nor any row of a table of results.
MAX_LINE = 64_000
SEPARATORS = ",;\t|"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060"))
# Where a spreadsheet could see a formula begin. Some split a row at a semicolon or a comma even inside quotes.
_FORMULA = re.compile(r"""(?:^|(?<=[;,|]))(?=[ "']*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_GUARD = re.compile(_FORMULA.pattern + "'")
SheetRow = Mapping[str, str]


@dataclass(frozen=True)
class Shape:
    """The columns that make a kind of table."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    """Each call of `rows` gives the line number and wanted cells of every row that is not blank."""

    shape: Shape
    separator: str
    headings: Sequence[str]
    rows: Callable[[], Iterator[tuple[int, SheetRow]]]


def tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).split())


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run and a terminal will not act on. `open_sheet` takes the apostrophes off."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in tidy(text))
    if len(shown) > MAX_CELL:
        shown = f"{shown[: MAX_CELL - 9]}#{sha256(shown.encode())[-8:]}"
    return _FORMULA.sub("'", shown)


def _read_cell(cell: str) -> str:
    return _GUARD.sub("", tidy(cell)) if "'" in cell else tidy(cell)


def folded(cell: str) -> str:
    """A cell for comparing, without its letter case, character width and last full stop."""
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def open_sheet(path: Path, shapes: Sequence[Shape]) -> Sheet:
    content = read_file(path).content
    if content.startswith(_WORKBOOKS):
        raise BadInput(f"{path}:1: this is a workbook or an archive. Save the sheet as CSV.")
    text = decode(content)
    if "\0" in text:
        raise BadInput(f"{path}:1: this is not text. Save the table as CSV in UTF-8.")
    if text.count("\n") > 2 * MAX_ROWS:
        raise BadInput(f"{path}: more than {MAX_ROWS} rows. Split the table.")
    lines = text.split("\n")
    if long := next((number for number, line in enumerate(lines, 1) if len(line) > MAX_LINE), None):
        raise BadInput(
            f"{path}:{long}: the line has more than {MAX_LINE:,} characters. Check that it is the right file."
        )
    start, separator, headings, shape = _find_header(lines[:MAX_PREAMBLE], shapes, str(path))
    wanted = [name for name in (*shape.required, *shape.optional) if name in headings]
    if twice := [name for name in wanted if headings.count(name) > 1]:
        raise BadInput(f'{path}:{start}: two columns are called "{twice[0]}". Keep one.')
    records = partial(_records, lines, separator)
    if len(lines) > MAX_ROWS:
        _check_count(records(start - 1), start - 1, [headings.index(name) for name in wanted], str(path))
    return Sheet(shape, separator, headings, lambda: _rows(records(start), start, headings, wanted, str(path)))


def _records(lines: Sequence[str], separator: str, start: int) -> "Reader":
    ended = (f"{line}\n" for line in itertools.islice(lines, start, None))
    return csv.reader(ended, delimiter=separator, skipinitialspace=True)


def _headings(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [_heading(tidy(cell)) for cell in cells] if len(cells) <= MAX_COLUMNS else []


def _heading(cell: str) -> str:
    return re.sub(r"[ -]", "_", folded(cell).lstrip("# "))


def _find_header(lines: Sequence[str], shapes: Sequence[Shape], name: str) -> tuple[int, str, list[str], Shape]:
    """The first line that has every column of a shape. Failing that, the nearest miss is explained."""
    candidates = [
        (number, separator, headings, shape)
        for number, line in enumerate(lines, 1)
        for separator in SEPARATORS
        for headings in [_headings(line, separator)]
        for shape in shapes
    ]
    best = max(candidates, key=lambda found: len(set(found[2]) & set(found[3].required)) / len(found[3].required))
    number, _, headings, shape = best
    if not (absent := [column for column in shape.required if column not in headings]):
        return best
    if len(shape.required) - len(absent) < 2:
        kinds = " or ".join(f'"{", ".join(each.required)}"' for each in shapes)
        raise BadInput(f"{name}:1: no header was found. Start the table with a row of {kinds}.")
    known = shape.required + shape.optional
    guesses = (unknown("column", heading, absent) for heading in headings if heading and heading not in known)
    hint = next((guess[0].upper() + guess[1:] for guess in guesses if "Did you mean" in guess), "Add it.")
    raise BadInput(f'{name}:{number}: the column "{absent[0]}" is missing. {hint}')


def _check_count(reader: "Reader", start: int, places: Sequence[int], name: str) -> None:
    """Reading rows takes far longer than counting them, so a table with too many is refused before any is read."""
    filled = (cells for cells in reader if any(at < len(cells) and cells[at] for at in places))
    # Reading them explains any other fault.
    with contextlib.suppress(csv.Error):
        header = next(reader)
        rows = (each for each in filled if each != header and not (each[0].startswith(("#", "`")) and _is_remark(each)))
        if next(itertools.islice(rows, MAX_ROWS, None), None):
            raise BadInput(f"{name}:{start + reader.line_num}: more than {MAX_ROWS} rows. Split the table.")


def _rows(
    reader: "Reader", start: int, headings: Sequence[str], wanted: Sequence[str], name: str
) -> Iterator[tuple[int, SheetRow]]:
    columns = {column: headings.index(column) for column in wanted}
    width = max(index for index, heading in enumerate(headings) if heading) + 1
    line = start + 1
    try:
        for cells in reader:
            row = {column: _read_cell(cells[at]) if at < len(cells) else "" for column, at in columns.items()}
            # Files that were joined end to end repeat their header.
            if any(row.values()) and not _is_remark(cells) and any(_heading(v) != k for k, v in row.items()):
                _check_size(row, cells[width:], reader.dialect.delimiter, f"{name}:{line}")
                yield line, row
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{name}:{line}: {error}. Check for a quote that is not closed.") from None


def _is_remark(cells: Sequence[str]) -> bool:
    return bool(re.match(r"\s*(#|```)", cells[0])) and not any(cell.strip() for cell in cells[1:])


def _check_size(row: SheetRow, beyond: Sequence[str], separator: str, place: str) -> None:
    if any(cell.strip() for cell in beyond):
        raise BadInput(
            f"{place}: the row has more cells than the header. Put quotes around a value with {separator!r}."
        )
    if max(map(len, row.values())) > MAX_CELL:
        raise BadInput(f"{place}: a cell is longer than {MAX_CELL} characters. Check for a quote that is not closed.")
