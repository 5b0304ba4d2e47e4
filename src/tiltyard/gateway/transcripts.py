"""Stores each call as one blob: what is new in it, and spans of an earlier call for the rest.

Each request repeats the whole conversation, so whole bodies, or even lists of their messages' digests, would grow with
its square. A streamed reply's runs of events become templates. `core.models.transcript` puts the bodies together
again, byte for byte.
"""

import collections
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tiltyard.core.transcript_parts import streamed_texts
from tiltyard.gateway.event_runs import Template, split_runs

# Enough for a harness's side conversations to come between two turns of its main one.
RECENT_CALLS = 16
_MIN_SPAN = 48
_LONG_PIECE = 4096
_DISK_BLOCK = 4096
_MOST_CITED = 200
_Part = str | list[int] | Template


class _Body:
    """Text in pieces that end at `mark`, or in a long string where a line does. A run of events is one piece."""

    def __init__(self, stretches: Iterable[tuple[str, Template | None]] = (), mark: str = "") -> None:
        self.pieces: list[str] = []
        self._templates: dict[str, Template] = {}
        for text, template in stretches:
            if template:
                self.pieces.append(text)
                self._templates[text] = template
                continue
            for piece in _after(text, mark):
                self.pieces += _after(piece, "\\n") if len(piece) > _LONG_PIECE else [piece]
        self.first = dict(zip(reversed(self.pieces), range(len(self.pieces) - 1, -1, -1), strict=True))

    def parts(self, base: "_Body") -> list[_Part]:
        starts = [0, *itertools.accumulate(map(len, base.pieces))]
        parts: list[_Part] = []
        new: list[str] = []
        at = resume = 0
        while at < len(self.pieces):
            origin, length = base.match(self.pieces, at, resume)
            if starts[origin + length] - starts[origin] >= _MIN_SPAN:
                parts += [*self._written(new), [starts[origin], starts[origin + length]]]
                new, resume = [], origin + length
            else:
                new += self.pieces[at : at + (length or 1)]
            at += length or 1
        return [part for part in (*parts, *self._written(new)) if part]

    def _written(self, pieces: list[str]) -> Iterator[_Part]:
        for is_run, alike in itertools.groupby(pieces, self._templates.__contains__):
            texts = list(alike)
            yield from map(self._templates.__getitem__, texts) if is_run else ["".join(texts)]

    def match(self, pieces: list[str], at: int, resume: int) -> tuple[int, int]:
        """The longest run here of `pieces[at:]`: where the last one ended, just past that, or at its first place."""
        best = (0, 0)
        for origin in {resume, resume + 1, self.first.get(pieces[at], resume)}:
            length, most = 0, min(len(pieces) - at, len(self.pieces) - origin)
            while length < most and pieces[at + length] == self.pieces[origin + length]:
                length += 1
            best = (origin, length) if length > best[1] else best
        return best


def _after(text: str, mark: str) -> list[str]:
    *pieces, last = text.split(mark)
    return [piece + mark for piece in pieces] + [last] * bool(last)


def _citing(parts: list[_Part], streamed: Sequence[str]) -> list[_Part]:
    """New text that repeats the base's reply refers to it."""
    long = [(number, text) for number, text in enumerate(streamed) if len(text) >= _MIN_SPAN]
    for number, text in long[:_MOST_CITED]:
        for at, part in enumerate(parts):
            if isinstance(part, str) and text in part:
                before, _, after = part.partition(text)
                parts[at : at + 1] = [before, {"streamed": number}, after]
                break
    return parts


@dataclass(frozen=True)
class _Stored:
    digest: str | None
    request: _Body
    response: _Body
    streamed: Sequence[str] = ()


class Transcripts:
    def __init__(self, store: Callable[[bytes], str]) -> None:
        self._store = store
        self._recent: collections.deque[_Stored] = collections.deque(maxlen=RECENT_CALLS)
        self.size = 0

    def put(self, request: bytes, response: bytes) -> str:
        asked = _Body([(request.decode(errors="surrogateescape"), None)], "}")
        # A reply shares only its envelope with the one before, so it is cut finer.
        answered = _Body(split_runs(response.decode(errors="surrogateescape")), ",")

        def shared(stored: _Stored) -> int:
            return sum(map(len, asked.first.keys() & stored.request.first.keys()))

        base = max(reversed(self._recent), key=shared, default=_Stored(None, _Body(), _Body()))
        reply = answered.parts(base.response)
        fields = {"base": base.digest, "request": _citing(asked.parts(base.request), base.streamed), "response": reply}
        blob = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
        digest = self._store(blob)
        self.size += max(len(blob), _DISK_BLOCK)
        # A call that carries a conversation on takes the place of the one before it.
        if base.digest and shared(base) >= 0.9 * sum(map(len, base.request.first)):
            self._recent.remove(base)
        self._recent.append(_Stored(digest, asked, answered, streamed_texts(reply)))
        return digest
