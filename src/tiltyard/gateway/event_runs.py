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
    *cut, rest = _EVENT.split(stream.replace('\\"', _ESCAPED_QUOTE))
    events = list(map(operator.add, cut[::2], cut[1::2]))
    at = 0
    while at < len(events):
        opening, rows, closing = _run(events, at)
        count = len(rows) if len(rows) >= _SHORTEST_RUN else 1
        yield _restored("".join(events[at : at + count])), _template(opening, rows, closing) if count > 1 else None
        at += count
    yield _restored(rest), None


def _alike(rows: Sequence[_Fields]) -> list[int]:
    """The places at which the first two events agree."""
    if len(rows) < 2 or len(rows[0]) != len(rows[1]):
        return []
    return list(itertools.compress(itertools.count(), map(operator.eq, rows[0], rows[1])))


def _run(events: Sequence[str], at: int) -> tuple[str, list[_Fields], str]:
    """The text with which every event of the run here opens, the fields of each after that, and their closing text.

    An opening event is left out if the next two are more alike, or its odd fields would be stored for them all.
    """
    first, *_ = heads = [event.split('"') for event in events[at : at + 3]]
    if not (fixed := _alike(heads)) or len(fixed) < len(_alike(heads[1:])):
        return "", [], ""
    varying = sorted(set(range(len(first))).difference(fixed)) or [0]
    start, stop = varying[0], varying[-1] + 1
    opening, closing = '"'.join([*first[:start], ""]), '"'.join(["", *first[stop:]])
    inner = [place - start for place in fixed if start <= place < stop]
    pick = operator.itemgetter(*inner) if inner else len
    rows: list[_Fields] = []
    same = pick(first[start:stop])
    for event in map(events.__getitem__, range(at, len(events))):
        if not (event.startswith(opening) and event.endswith(closing, len(opening))):
            break
        row = event[len(opening) : len(event) - len(closing)].split('"')
        if len(row) != stop - start or pick(row) != same:
            break
        rows.append(row)
    return opening, rows, closing


def _template(opening: str, rows: Sequence[_Fields], closing: str) -> Template:
    """Each event is made of `parts` in turn: a text that all share, or its own slice of a text that varies."""
    parts: list[Any] = [_restored(opening)]
    first = opening.count('"')
    for place, column in enumerate(zip(*rows, strict=True), first):
        parts[-1] += '"' * (place > first)
        if column.count(column[0]) == len(column):
            parts[-1] += _restored(column[0])
            continue
        # Outside quotes, such as around a number, what varies has punctuation beside it that does not.
        before = "" if place % 2 else commonprefix(column)
        after = "" if place % 2 else commonprefix([field[len(before) :][::-1] for field in column])[::-1]
        values = [_restored(field[len(before) : len(field) - len(after)]) for field in column]
        parts[-1] += _restored(before)
        parts += [{"text": "".join(values), "lengths": list(map(len, values))}, _restored(after)]
    parts[-1] += _restored(closing)
    return {"events": len(rows), "parts": parts}


def _restored(field: str) -> str:
    return field.replace(_ESCAPED_QUOTE, '\\"')
