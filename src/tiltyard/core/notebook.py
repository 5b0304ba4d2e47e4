"""HTML for a notebook. Every value is escaped here, so that users' and agents' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from tiltyard.core.values import printable

MOST_ROWS = 200


def _text(value: object) -> str:
    return escape(printable("" if value is None else str(value)))


def heading(text: str) -> str:
    return f"<p><strong>{_text(text)}</strong></p>"


def paragraphs(*texts: str) -> str:
    return "".join(f'<p style="white-space: pre-wrap">{_text(text)}</p>' for text in texts if text)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rest = iter(rows)
    head = "".join(f"<th>{_text(name)}</th>" for name in headings)
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>" for row in islice(rest, MOST_ROWS))
    more = paragraphs(f"And {hidden:,} more rows.") if (hidden := sum(1 for _ in rest)) else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def block(*pieces: str) -> str:
    """The classes keep a notebook from reading the text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'
