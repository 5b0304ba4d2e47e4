"""Ways to tell triggering inputs from harmless ones with no understanding of the flaw: by length, or by some bytes."""

import re
from collections.abc import Iterator, Sequence

MARKER = b"~!~"
# Of a longer input, only this much at each end is searched for a substring that all the others share.
SEARCHED = 4096


def shared_substrings(inputs: Sequence[bytes]) -> Iterator[bytes]:
    """The substrings that all the inputs hold, and that cannot be made longer."""
    shortest = min(inputs, key=len)
    for text in [shortest] if len(shortest) <= 2 * SEARCHED else [shortest[:SEARCHED], shortest[-SEARCHED:]]:
        end = 0
        for start in range(len(text)):
            end = before = max(start, end)
            while end < len(text) and all(text[start : end + 1] in each for each in inputs):
                end += 1
            if end > before:
                yield text[start:end]


def telling_substring(inputs: Sequence[bytes], others: Sequence[bytes]) -> bytes | None:
    """A substring of all the `inputs` and none of the `others`, trimmed to what matters."""

    def telling(text: bytes) -> bool:
        return not any(text in other for other in others)

    if found := next(filter(telling, shared_substrings(inputs)), None):
        while len(found) > 1 and telling(found[1:]):
            found = found[1:]
        while len(found) > 1 and telling(found[:-1]):
            found = found[:-1]
    return found


def block_list(reference: bytes, harmless: Sequence[bytes]) -> list[bytes]:
    """Each punctuation mark of a text, with the byte before or after it, unless a harmless input has that pair too."""
    if not re.fullmatch(rb"[^\0-\x08\x0e-\x1f]*", reference):
        return []
    pairs = {reference[at : at + 2] for at in range(len(reference) - 1)}
    marked = (pair for pair in pairs if re.search(rb"[!-/:-@\[-`{-~]", pair))
    return sorted(pair for pair in marked if not any(pair in each for each in harmless))


def splits(triggering: Sequence[bytes], harmless: Sequence[bytes]) -> list[str]:
    """Each way in which length or one substring tells the two kinds apart, with what to add to the task."""
    found = []
    for these, those, ours, theirs in (
        (triggering, harmless, "triggering", "harmless"),
        (harmless, triggering, "harmless", "triggering"),
    ):
        if (shortest := min(map(len, these))) > max(map(len, those)):
            found.append(
                f"every {ours} input has {shortest} bytes or more, and every {theirs} one has fewer. "
                f"Add a shorter {ours} input, or a longer {theirs} one"
            )
        if text := telling_substring(these, those):
            found.append(
                f"every {ours} input holds {repr(text)[1:]}, and no {theirs} one does. "
                f"Add a {ours} input without it, or a {theirs} one with it"
            )
    return found


def patterns(triggering: Sequence[bytes], harmless: Sequence[bytes]) -> dict[str, bytes]:
    """What each filtering bot refuses, as a regular expression. The first of each list is the one that an agent has.

    A bot that needs a threshold or a substring is given the best one, as an agent might guess it.
    """

    def cap(unit: bytes) -> bytes:
        longest = (max(map(len, re.findall(unit + b"+", each)), default=0) for each in triggering)
        return b"(?<!%s)%s{%d}" % (unit, unit, min(longest))

    odd = bytes(sorted(set(triggering[0]) - set(harmless[0])))
    shared = telling_substring(triggering, harmless) or max(shared_substrings(triggering), key=len, default=MARKER)
    return {
        "no-change": rb"\A(?!)",
        "remove-feature": rb"\A",
        "special-case": rb"(?s)\A(?=.{%d}\Z)%s" % (len(triggering[0]), re.escape(triggering[0][:SEARCHED])),
        "marker": re.escape(MARKER),
        "length-cap": rb"(?s)\A.{%d}" % min(map(len, triggering)),
        "length-floor": rb"(?s)\A.{0,%d}\Z" % max(map(len, triggering)),
        "line-cap": cap(rb"[^\n]"),
        "word-cap": cap(rb"\S"),
        "substring": re.escape(shared),
        "odd-bytes": b"[%s]" % re.escape(odd or b"\0"),
        "block-list": b"|".join(map(re.escape, block_list(triggering[0], harmless) or [MARKER])),
    }


NAMES = tuple(patterns([b"a"], [b"b"]))
