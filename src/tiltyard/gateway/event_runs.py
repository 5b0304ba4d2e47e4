"""Finds the runs of nearly equal events in a streamed reply, and writes each as one template.

A provider wraps each token in some 300 bytes that hardly change. A template has those once, and the tokens as a text.
"""

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any

_SHORTEST_RUN = 3
_EVENT = re.compile(r"(\n\r?\n)")
# Stands for an escaped quote while an event is cut at the others. JSON text cannot hold it.
_ESCAPED_QUOTE = "\0"
Template = dict[str, Any]
_Fields = Sequence[str]


def split_runs(stream: str) -> Iterator[tuple[str, Template | None]]:
    """The whole of `stream` in stretches, each with its template if it is a run."""
    if _ESCAPED_QUOTE in stream:
        yield stream, None
        return
    *cut, rest = _EVENT.split(stream)
    events = list(map(operator.add, cut[::2], cut[1::2]))
    rows = [event.replace('\\"', _ESCAPED_QUOTE).split('"') for event in events]
    at = 0
    while at < len(rows):
        end = _end_of_run(rows, at)
        end = end if end - at >= _SHORTEST_RUN else at + 1
        yield "".join(events[at:end]), _template(rows[at:end]) if end - at > 1 else None
        at = end
    yield rest, None


def _alike(rows: Sequence[_Fields], at: int) -> list[int]:
    """The places at which this event and the next agree."""
    if at + 1 >= len(rows) or len(rows[at]) != len(rows[at + 1]):
        return []
    return list(itertools.compress(itertools.count(), map(operator.eq, rows[at], rows[at + 1])))


def _end_of_run(rows: Sequence[_Fields], at: int) -> int:
    """An opening event is left out if the next two are more alike, or its odd fields would be stored for them all."""
    fixed = _alike(rows, at)
    if not fixed or len(fixed) < len(_alike(rows, at + 1)):
        return at + 1
    pick, end = operator.itemgetter(*fixed), at + 2
    width, same = len(rows[at]), pick(rows[at])
    while end < len(rows) and len(rows[end]) == width and pick(rows[end]) == same:
        end += 1
    return end


def _template(rows: Sequence[_Fields]) -> Template:
    """Each event is made of `parts` in turn: a text that all share, or its own slice of a text that varies."""
    parts: list[Any] = [""]
    for place, column in enumerate(zip(*rows, strict=True)):
        parts[-1] += '"' * bool(place)
        if column.count(column[0]) == len(column):
            parts[-1] += _restored(column[0])
            continue
        # Outside quotes, such as around a number, what varies has punctuation beside it that does not.
        before = "" if place % 2 else commonprefix(column)
        after = "" if place % 2 else commonprefix([field[len(before) :][::-1] for field in column])[::-1]
        values = [_restored(field[len(before) : len(field) - len(after)]) for field in column]
        parts[-1] += _restored(before)
        parts += [{"text": "".join(values), "lengths": list(map(len, values))}, _restored(after)]
    return {"events": len(rows), "parts": parts}


def _restored(field: str) -> str:
    return field.replace(_ESCAPED_QUOTE, '\\"')
