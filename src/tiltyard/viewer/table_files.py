"""A figure's table, as CSV with every digit, and as LaTeX for a paper."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from tiltyard.core.values import printable
from tiltyard.store.sheets import as_cell
from tiltyard.viewer.figures import FigureTable

# In characters of the table's type: what fits one column of a paper, what fits its page, and the most for one cell.
COLUMN, PAGE, WIDEST_CELL = 58, 136, 34
MOST_LINES = 44
_PADDING = 2
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "{}$&#%_"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "–": "--",
    }
)
# pdfLaTeX knows these, but stops at them in its default font encoding.
_NEED_T1 = "ÐÞðþĐđŊŋĄąĘęĮįŲųǪǫ«»‹›‚„˛"


def as_csv(table: FigureTable) -> str:
    """A column with intervals or counts is followed by a column for each of them."""
    fields = [
        (at, part)
        for at in range(len(table.columns))
        for part in ("", "low", "high", "n")
        if not part or any(getattr(values[at], part, None) is not None for _, values in table.rows)
    ]
    bounded = any(part == "low" for _, part in fields)
    lines: list[list[str | float | None]] = [
        [*table.keys, *(f"{table.columns[at]} {part}" for at, part in fields), *["interval"] * bounded]
    ]
    for labels, values in table.rows:
        plain = [(each.text if each.number is None else each.number) if each else None for each in values]
        cells = (getattr(values[at], part, None) if part else plain[at] for at, part in fields)
        lines.append([*labels, *cells, *[f"90% {table.interval}"] * bounded])
    text = io.StringIO()
    csv.writer(text).writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    return text.getvalue()


def as_latex(table: FigureTable, label: str) -> str:
    """It needs no package. What does not fit a page goes on in further floats, which repeat the row's labels."""
    head = [*table.keys, *table.columns]
    body = [[*labels, *(value.text if value else "–" for value in values)] for labels, values in table.rows]
    # A heading wraps, so it counts only as its longest word.
    widths = [
        min(WIDEST_CELL, max([1, *map(len, name.split()), *(len(row[at]) for row in body)]))
        for at, name in enumerate(head)
    ]
    caption = f"{table.title}. {table.caption}".strip()
    if table.interval and table.interval not in caption:
        caption += f" In brackets are 90% intervals {table.interval}."
    floats: list[str] = []
    for columns in _column_groups(widths, len(table.keys)):
        own = [widths[at] for at in columns]
        kind = "table*" if sum(own) + _PADDING * len(own) > COLUMN else "table"
        for rows in _row_groups([[row[at] for at in columns] for row in body]):
            first = f"\\caption{{{_escaped(caption)}}}\\label{{tab:{label}}}"
            later = f"\\addtocounter{{table}}{{-1}}\\caption[]{{{_escaped(table.title)}, continued.}}"
            tabular = _tabular([head[at] for at in columns], rows, own, len(table.keys))
            text = "\n".join([later if floats else first, *tabular])
            floats.append("\n".join([f"\\begin{{{kind}}}[tp]", *_stand_ins(text), text, f"\\end{{{kind}}}\n"]))
    return "\n".join(floats)


def _column_groups(widths: Sequence[int], keys: int) -> list[list[int]]:
    groups = [list(range(keys))]
    for at in range(keys, len(widths)):
        if len(groups[-1]) > keys and sum(widths[each] + _PADDING for each in (*groups[-1], at)) > PAGE:
            groups.append(list(range(keys)))
        groups[-1].append(at)
    return groups


def _row_groups(rows: Sequence[list[str]]) -> Iterator[list[list[str]]]:
    group: list[list[str]] = []
    lines = 0
    for row in rows:
        height = max(-(-len(text) // WIDEST_CELL) for text in row)
        if group and lines + height > MOST_LINES:
            yield group
            group, lines = [], 0
        group.append(row)
        lines += height
    yield group


def _tabular(head: Sequence[str], rows: Sequence[Sequence[str]], widths: Sequence[int], keys: int) -> Iterator[str]:
    def cell(at: int, text: str, place: str) -> str:
        if len(text) <= widths[at]:
            return _escaped(text)
        pieces = re.findall(r"\w{1,20}\W{0,4}|\W{1,20}", text)
        broken = r"\allowbreak{}".join(map(_escaped, pieces)) if len(text) > WIDEST_CELL else _escaped(text)
        side = r"\raggedright" if at < keys or place == "t" else r"\raggedleft"
        width = 0.56 * max(widths[at], 0 if text.isascii() else len("[U+0000] "))
        return f"\\parbox[{place}]{{{width:.1f}em}}{{{side}\\strut {broken}\\strut}}"

    def line(cells: Sequence[str], place: str) -> str:
        # The braces keep a leading [ or * from being read as part of the line break before it.
        return "{}" + " & ".join(cell(at, text, place) for at, text in enumerate(cells)) + r" \\"

    yield r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}\smallskip"
    yield "% With the graphicx package, a table that is wider than the line is shrunk to fit."
    yield r"\providecommand{\resizebox}[3]{#3}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    sides = "".join("l" if at < keys or width == WIDEST_CELL else "r" for at, width in enumerate(widths))
    yield from (f"\\begin{{tabular}}{{{sides}}}", r"\hline", line(head, "b"), r"\hline")
    yield from (line(row, "t") for row in rows)
    yield from (r"\hline", r"\end{tabular}}")


def _escaped(text: str) -> str:
    """TeX would also join two hyphens, commas or apostrophes into one sign."""
    plain = re.sub(r"([-,'])(?=\1)", "\\1\0", printable(text).replace("\n", " "))
    return plain.translate(_ESCAPES).replace("\0", "{}")


def _stand_ins(text: str) -> Iterator[str]:
    """pdfLaTeX stops at a letter that the document has not set up. These lines have it print the letter's code."""
    for letter in sorted({letter for letter in text if not letter.isascii()}):
        name = f"u8:\\detokenize{{{letter}}}\\endcsname"
        known = r"\encodingdefault\string\k\endcsname" if letter in _NEED_T1 else f" {name}"
        code = f"[U+{ord(letter):04X}]\\allowbreak"
        yield f"\\ifcsname{known}\\else\\expandafter\\def\\csname {name}{{{code}}}\\fi"
