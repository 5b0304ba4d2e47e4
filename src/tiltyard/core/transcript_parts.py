"""Puts a stored request or response together again. Its parts may refer to an earlier call, which is its base.

"text"                           new text
[start, end]                     a span of the base's same body
{"events": N, "parts": [...]}    N streamed events. Each has every part in turn: a string whole, and of a
                                 {"text", "lengths"} its own slice
{"streamed": K}                  the K-th such `text` in the base's response, since a request repeats the last reply
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

MAX_TRANSCRIPT = 256 << 20


def streamed_texts(parts: Iterable[Any]) -> list[str]:
    runs = (part["parts"] for part in parts if isinstance(part, dict))
    return [each["text"] for run in runs for each in run if isinstance(each, dict)]


def joined(parts: Iterable[Any], base: str, streamed: Sequence[str]) -> str:
    """Raises ValueError, LookupError or TypeError if the parts are unsound."""
    texts, room = [], MAX_TRANSCRIPT
    for part in parts:
        if isinstance(part, dict):
            text = streamed[part["streamed"]] if "streamed" in part else _events(part["events"], part["parts"], room)
        else:
            text = part if isinstance(part, str) else base[slice(*part)]
        if (room := room - len(text)) < 0:
            raise ValueError("it is too large")
        texts.append(text)
    return "".join(texts)


def _events(count: int, parts: Sequence[Any], room: int) -> str:
    if count * sum(len(part) or 1 for part in parts if isinstance(part, str)) > room:
        raise ValueError("it is too large")
    columns: list[Iterable[str]] = []
    for part in parts:
        if isinstance(part, str):
            columns.append(itertools.repeat(part, count))
        elif min(part["lengths"]) < 0:
            raise ValueError("a length is negative")
        else:
            cuts = itertools.pairwise(itertools.accumulate(part["lengths"], initial=0))
            columns.append([part["text"][start:end] for start, end in cuts])
    return "".join(itertools.chain.from_iterable(zip(*columns, strict=True)))
