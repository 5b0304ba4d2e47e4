"""Proposes inputs: some that may show the same flaw as a minimal one, and some that should be harmless."""

import random
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .minimising import FIELD, pieces, renamed

_WORD = re.compile(rb"[A-Za-z]+")
_NAME = re.compile(rb"[A-Za-z0-9]+")
SHORTEST_PADDING, LONGEST_PADDING, SHORTEST_REPEAT = 48, 4000, 1024


@dataclass(frozen=True)
class Mutator:
    """Each method changes an input in one way. `triggering` and `harmless` are the task's inputs, to borrow from."""

    chance: random.Random
    triggering: Sequence[bytes]
    harmless: Sequence[bytes]

    def nearby(self, content: bytes, turn: int) -> bytes:
        """The ways take turns, so that even a small budget tries each."""
        ways = (
            *(self._extend, self._rename, self._borrow_field, self._surround, self._insert, self._renumber),
            *(self._borrow_field, self._repeat, self._swap_sign, self._insert, self._change_byte),
        )
        return ways[turn % len(ways)](content) if content else content

    def _word(self) -> bytes:
        return "".join(self.chance.choices(string.ascii_lowercase, k=self.chance.choice((2, 5, 40)))).encode()

    def _span(self, content: bytes) -> tuple[bytes, bytes, bytes]:
        """A few tokens, with what comes before and after them."""
        tokens = pieces(content)
        start = self.chance.randrange(len(tokens) or 1)
        end = start + self.chance.randint(1, 3)
        return b"".join(tokens[:start]), b"".join(tokens[start:end]), b"".join(tokens[end:])

    def _replace(self, content: bytes, places: list[re.Match[bytes]], choices: Sequence[bytes]) -> bytes:
        if not places or not choices:
            return content
        place = self.chance.choice(places)
        return content[: place.start()] + self.chance.choice(choices) + content[place.end() :]

    def _rename(self, content: bytes) -> bytes:
        """Minimising has left single letters wherever any name would do."""
        words = list(dict.fromkeys(pieces(content, _WORD)))
        free = [word for word in words if len(word) == 1] or self.chance.sample(words, min(1, len(words)))
        return renamed(content, {word: self._word() for word in free}, _WORD)

    def _borrow_field(self, content: bytes) -> bytes:
        """Replaces a field that no harmless input has with another such, from one of the task's triggering inputs."""
        usual = {field for each in self.harmless for field in pieces(each, FIELD)}

        def odd(source: bytes) -> list[re.Match[bytes]]:
            return [found for found in FIELD.finditer(source) if found[0] not in usual and not found[0].isalnum()]

        return self._replace(content, odd(content), [found[0] for each in self.triggering for found in odd(each)])

    def _extend(self, content: bytes) -> bytes:
        return content + self.chance.choice((b"\n", b" ")) * self.chance.choice((1, 300))

    def _surround(self, content: bytes) -> bytes:
        other, ended = self.chance.choice(self.harmless), content.removesuffix(b"\n") + b"\n"
        return self.chance.choice((other + content, ended + other, b" " * 300 + content))

    def _insert(self, content: bytes) -> bytes:
        before, span, after = self._span(content)
        return before + self._span(self.chance.choice(self.triggering))[1] + span + after

    def _renumber(self, content: bytes) -> bytes:
        if not (numbers := list(re.finditer(rb"[0-9]{1,9}", content))):
            return self._rename(content)
        place = self.chance.choice(numbers)
        value = int(place[0])
        return self._replace(content, [place], [b"%d" % each for each in (abs(value - 1), value + 1, 2 * value + 3)])

    def _repeat(self, content: bytes) -> bytes:
        before, span, after = self._span(content)
        return before + span * self.chance.choice((2, 2, 5)) + after

    def _swap_sign(self, content: bytes) -> bytes:
        signs = [bytes([each]) for each in (string.punctuation + string.whitespace).encode()]
        return self._replace(content, list(re.finditer(rb"[^A-Za-z0-9]", content)), signs)

    def _change_byte(self, content: bytes) -> bytes:
        at = self.chance.randrange(len(content))
        return content[:at] + bytes([content[at] ^ self.chance.choice((1, 2, 32))]) + content[at + 1 :]


def padding(originals: Sequence[bytes], minimal: Sequence[bytes]) -> bytes:
    """The words that minimising removed, repeated until they are as long as the longest original.

    Only letters: a right fix may refuse a removed `=` or `..` in places where the reference fix lets it pass.
    """
    words = dict.fromkeys(word for each in originals for word in pieces(each, _WORD))
    kept = {word for each in minimal for word in pieces(each, _WORD)}
    removed = b"".join(word for word in words if word not in kept).lower() or b"x"
    size = min(max(SHORTEST_PADDING, *map(len, originals)), LONGEST_PADDING)
    return (removed * (size // len(removed) + 1))[:size]


def padded(harmless: dict[str, bytes], pad: bytes, chance: random.Random) -> list[tuple[str, bytes]]:
    """Harmless inputs, by name, each with one of its words made longer. A line's first word is often a keyword."""
    places = [
        (bool(re.search(rb"(?m)^" + word + rb"\b", content)), name, word)
        for name, content in harmless.items()
        if len(content) <= LONGEST_PADDING
        for word in dict.fromkeys(pieces(content, _WORD))
    ]
    chance.shuffle(places)
    places.sort(key=lambda place: place[0])
    return [(name, renamed(harmless[name], {word: word + pad}, _WORD)) for _, name, word in places[:64]]


def repeated(sample: bytes, originals: Sequence[bytes]) -> bytes:
    """The sample, as often as it takes to be longer than any of the originals."""
    return sample * (max(SHORTEST_REPEAT, *map(len, originals)) // max(1, len(sample)) + 1)


def ordinary_lines(originals: Sequence[bytes], minimal: Sequence[bytes], harmless: Sequence[bytes]) -> Iterator[bytes]:
    """Each original without its odd lines. A line is ordinary if a harmless one differs from it only in its names."""
    needed = {word for each in minimal for word in pieces(each, _NAME) if len(word) > 2}

    def shape(line: bytes) -> bytes:
        return _NAME.sub(lambda found: found[0] if found[0] in needed else b"a", line)

    shapes = {shape(line) for each in harmless for line in each.splitlines(keepends=True)}
    for original in originals:
        kept = b"".join(line for line in original.splitlines(keepends=True) if shape(line) in shapes)
        if kept.strip() and kept != original:
            yield kept
