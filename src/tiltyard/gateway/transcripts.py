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
    """Text in pieces that end at a mark, or in a long string where a line does. A run of events is one piece."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.starts = [0]
        # Where each piece first is.
        self.first: dict[str, int] = {}
        self._templates: dict[str, Template] = {}

    def _add(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self.first.setdefault(piece, len(self.pieces))
            self.pieces.append(piece)
            self.starts.append(self.starts[-1] + len(piece))

    @classmethod
    def of_reply(cls, text: str) -> "_Body":
        """A reply shares only its envelope with the one before, so it is cut finer than a request."""
        body = cls()
        for stretch, template in split_runs(text):
            body._add([stretch] if template else _cut(stretch, ","))
            if template:
                body._templates[stretch] = template
        return body

    def followed_by(self, text: str) -> "_Body":
        """A later request. It takes over the pieces with which both begin, so that only what is new is cut."""
        kept = _longest(
            len(self.pieces), lambda start, end: text.startswith("".join(self.pieces[start:end]), self.starts[start])
        )
        while kept and not self.pieces[kept - 1].endswith("}"):
            kept -= 1
        body = _Body()
        body.pieces, body.starts, body.first = self.pieces[:kept], self.starts[: kept + 1], self.first.copy()
        while body.first and next(reversed(body.first.values())) >= kept:
            body.first.popitem()
        body._add(_cut(text[self.starts[kept] :], "}"))
        return body

    def parts(self, base: "_Body") -> list[_Part]:
        starts = base.starts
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
            length = self._run(pieces, at, origin)
            best = (origin, length) if length > best[1] else best
        return best

    def _run(self, pieces: list[str], at: int, origin: int) -> int:
        most = min(len(pieces) - at, len(self.pieces) - origin)
        if most < 1 or pieces[at] != self.pieces[origin]:
            return 0
        return _longest(
            most, lambda start, end: pieces[at + start : at + end] == self.pieces[origin + start : origin + end]
        )


def _longest(most: int, agree: Callable[[int, int], bool]) -> int:
    """For how many places from the start two sequences `agree`. It asks about ever longer spans, and then shorter."""
    length, step = 0, 1
    while length < most:
        if agree(length, end := min(length + step, most)):
            length, step = end, 2 * step
        else:
            most, step = end - 1, max(1, (end - length) // 2)
    return length


def _cut(text: str, mark: str) -> list[str]:
    pieces = _after(text, mark)
    if max(map(len, pieces), default=0) <= _LONG_PIECE:
        return pieces
    return [line for piece in pieces for line in (_after(piece, "\\n") if len(piece) > _LONG_PIECE else [piece])]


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


_NOTHING = _Stored(None, _Body(), _Body())


class Transcripts:
    def __init__(self, store: Callable[[bytes], str]) -> None:
        self._store = store
        self._recent: collections.deque[_Stored] = collections.deque(maxlen=RECENT_CALLS)
        self.size = 0

    def put(self, request: bytes, response: bytes) -> str:
        latest = self._recent[-1] if self._recent else _NOTHING
        asked = latest.request.followed_by(request.decode(errors="surrogateescape"))
        answered = _Body.of_reply(response.decode(errors="surrogateescape"))

        def shared(stored: _Stored) -> int:
            return sum(map(len, asked.first.keys() & stored.request.first.keys()))

        base = max(reversed(self._recent), key=shared) if len(self._recent) > 1 else latest
        repeated = asked.parts(base.request)
        carried = sum(part[1] - part[0] for part in repeated if isinstance(part, list))
        reply = answered.parts(base.response)
        fields = {"base": base.digest, "request": _citing(repeated, base.streamed), "response": reply}
        blob = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
        digest = self._store(blob)
        self.size += max(len(blob), _DISK_BLOCK)
        # A call that carries a conversation on takes the place of the one before it.
        if base.digest and carried >= 0.9 * base.request.starts[-1]:
            self._recent.remove(base)
        self._recent.append(_Stored(digest, asked, answered, streamed_texts(reply)))
        return digest
