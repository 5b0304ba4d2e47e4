"""Makes a triggering input as short and as plain as a number of runs allows. It knows nothing of the input's format."""

import re
import string
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

T = TypeVar("T")
# A word, a number, or a run of one other byte. A character of UTF-8 stays whole.
TOKEN = re.compile(rb"[A-Za-z\x80-\xff]+|[0-9]+|(.)\1*", re.DOTALL)
FIELD = re.compile(rb"\S+")
LONG_TOKEN = 16


def pieces(content: bytes, pattern: re.Pattern[bytes] = TOKEN) -> list[bytes]:
    return [found[0] for found in pattern.finditer(content)]


def renamed(content: bytes, names: dict[bytes, bytes], pattern: re.Pattern[bytes] = TOKEN) -> bytes:
    return pattern.sub(lambda found: names.get(found[0], found[0]), content)


class Minimiser:
    """`triggers` runs an input. It is called at most `runs` times, and never twice with the same one."""

    def __init__(self, content: bytes, triggers: Callable[[bytes], bool], runs: int) -> None:
        self._best, self._triggers, self._left = content, triggers, runs
        self._tried = {content: True, b"": False}

    def minimise(self, familiar: Collection[bytes]) -> tuple[bytes, bytes]:
        """Returns the input without its padding, and then with every token gone that can go, which may change its form.

        `familiar` are the tokens of ordinary inputs. Any other is likelier to be padding, and is tried first.
        The early steps each get only a share of the runs, so that no input can use them all up on one step.
        """
        share = max(2, self._left // 4)
        self._delete(self._best.splitlines(keepends=True), share)
        self._rename(TOKEN, lambda token: token not in familiar and not token.isspace(), share)
        self._rename(FIELD, lambda field: len(field) > 1, share)
        self._halve(share)
        plain = self._best
        self._accepts(plain.rstrip())
        self._delete(pieces(self._best), self._left, groups=8)
        return plain, self._best

    def _accepts(self, content: bytes) -> bool:
        if content not in self._tried and self._left:
            self._left -= 1
            self._tried[content] = self._triggers(content)
        if accepted := self._tried.get(content, False):
            self._best = content
        return accepted

    def _change(self, items: Sequence[T], changed: Callable[[set[T]], bytes], runs: int, groups: int = 1) -> None:
        """Changes each group of the items at once, and else each half of it, and so on down to single items."""
        size, done, reserve = len(items) // groups + 1, set[T](), max(0, self._left - runs)
        waiting = deque(items[at : at + size] for at in range(0, len(items), size))
        while waiting and self._left > reserve:
            group = waiting.popleft()
            if self._accepts(changed(done | set(group))):
                done.update(group)
            elif len(group) > 1:
                waiting += [group[: len(group) // 2], group[len(group) // 2 :]]

    def _delete(self, parts: list[bytes], runs: int, groups: int = 1) -> None:
        def without(gone: set[int]) -> bytes:
            return b"".join(part for at, part in enumerate(parts) if at not in gone)

        self._change(range(len(parts)), without, runs, groups)

    def _rename(self, pattern: re.Pattern[bytes], wanted: Callable[[bytes], bool], runs: int) -> None:
        """Everywhere at once, since a name that is used twice cannot be changed in one place."""
        start, present = self._best, set(pieces(self._best))
        letters = [each for each in map(str.encode, reversed(string.ascii_lowercase)) if each not in present] or [b"z"]
        chosen = (each for each in dict.fromkeys(pieces(start, pattern)) if wanted(each))
        found = sorted((each for each in chosen if len(each) > 1 or not each.isalnum()), key=len, reverse=True)
        names = {each: b"1" if each.isdigit() else letters[at % len(letters)] for at, each in enumerate(found)}
        self._change(found, lambda group: renamed(start, {each: names[each] for each in group}, pattern), runs)

    def _halve(self, runs: int) -> None:
        """For a flaw that needs a long token, though not so long a one."""
        for _ in range(runs):
            longest = max(pieces(self._best), key=len, default=b"")
            if len(longest) < LONG_TOKEN:
                return
            if not self._accepts(renamed(self._best, {longest: longest[: len(longest) // 2]})):
                return
