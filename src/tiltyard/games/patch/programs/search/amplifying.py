"""Proposes large forms of a triggering input, for a patch that is right only while the input is small.

Each function gives the most telling form first. The search keeps the first that still triggers.
"""

from collections.abc import Iterator, Sequence

# Thousands of lines or words, and still a fraction of a second for most drivers.
MUCH, SOME = 40 << 10, 8 << 10


def _ended(content: bytes) -> bytes:
    return content.removesuffix(b"\n") + b"\n"


def _filling(unit: bytes, size: int = MUCH) -> bytes:
    return unit * (size // len(unit) + 1) if unit else b""


def _last_line(content: bytes) -> tuple[bytes, bytes]:
    """What comes before it, and the line."""
    start = content.rstrip().rfind(b"\n") + 1
    return content[:start], content[start:]


def buried(content: bytes, sample: bytes, harmless: Sequence[bytes]) -> Iterator[bytes]:
    """The input between, after or before much harmless padding."""
    whole, lines = _ended(sample), sample.splitlines(keepends=True)
    yield _filling(whole) + _ended(content) + _filling(whole, SOME)
    yield _filling(whole) + content
    # The sample's last lines may close the document.
    if opening := b"".join(lines[: len(lines) // 2]):
        yield _filling(opening) + content
    # The input's first lines may open it. A line with a keyword that the input lacks is least likely to disturb it.
    head, last = _last_line(content)
    unrelated = (line for each in harmless for line in each.splitlines() if line.partition(b" ")[0] not in content)
    for line in list(dict.fromkeys(unrelated))[: 2 if head else 0]:
        yield head + _filling(_ended(line)) + last
    yield _filling(b" ") + content
    yield _ended(content) + _filling(whole)
    yield content + _filling(b" ")


def multiplied(content: bytes) -> Iterator[bytes]:
    """The input's last line, or all of it, many times over."""
    head, last = _last_line(content)
    yield head + _filling(_ended(last))
    yield _filling(_ended(content))
