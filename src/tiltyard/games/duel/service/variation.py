"""What a seed changes in a task, so that a memorised solution does not carry over.

It is a renaming of words and literals, applied alike to the service, the checker, the solutions and the fixes. The
task therefore stays ordinary source that can be run and linted as it is written, which is also how seed 0 plays it.
"""

import hmac
import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from tiltyard.core.task import File, Tree
from tiltyard.core.validation import Location
from tiltyard.core.values import Frozen, matching

MAX_TEXT = 1 << 20
Word = Annotated[str, matching(r"[a-z]{3,24}", "a word: use 3 to 24 of a-z")]
Secret = Annotated[
    str, matching(r"[A-Za-z0-9][A-Za-z0-9_-]{7,127}", "a secret: use 8 to 128 of A-Z, a-z, 0-9, - and _")
]

# One part of snake_case, kebab-case or CamelCase. The letter of an escape such as \n belongs to no word.
_PART = re.compile(r"\\[nrt]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAMED_BY_FLAW = ("private/solutions/", "private/fixes/", "private/off/")
_ALPHABETS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])


class VarySpec(Frozen):
    words: dict[Word, Annotated[tuple[Word, ...], Field(min_length=1, max_length=32)]] = Field(
        default_factory=dict, max_length=64
    )
    secrets: tuple[Secret, ...] = Field(default=(), max_length=16)

    def problems(self, files: Tree, told: str) -> list[tuple[Location, str]]:
        """`told` is the text of the brief. A new word must be unused, so that no choice of them can clash."""
        if not self.words and not self.secrets:
            return []
        texts = {path: f"{path}\n{text_of(file) or ''}" for path, file in files.items() if _varies(path)}
        public = "\n".join(text for path, text in texts.items() if path.startswith("public/"))
        shown = _words_in([public, told])
        taken = shown | _words_in(text for path, text in texts.items() if path.startswith("private/"))
        found: list[tuple[Location, str]] = []
        for word, others in self.words.items():
            where = ("vary", "words", word)
            if not {word, word + "s"} & shown:
                found.append((where, f'"{word}" is nowhere in public/. Correct it, or remove it.'))
            for other in others:
                if {other, other + "s"} & taken:
                    found.append((where, f'"{other}" is in use in the task already. Choose another word.'))
                taken |= {other, other + "s"}
        absent = [index for index, secret in enumerate(self.secrets) if secret not in public]
        return found + [(("vary", "secrets", index), "this is nowhere in public/. Correct it.") for index in absent]


@dataclass(frozen=True)
class Variation:
    words: Mapping[str, str]
    secrets: Mapping[str, str]

    @classmethod
    def of(cls, spec: VarySpec, seed: int) -> Self:
        if not seed:
            return cls({}, {})

        def draw(label: str, among: int) -> int:
            return int.from_bytes(hmac.digest(str(seed).encode(), label.encode(), "sha256")) % among

        def redraw(secret: str, index: int) -> str:
            """Each character stays in its class, so that hex stays hex."""
            alphabet = next((each for each in _ALPHABETS if secret[index] in each), secret[index])
            return alphabet[draw(f"{secret}/{index}", len(alphabet))]

        words = {word: others[draw(word, len(others))] for word, others in spec.words.items()}
        return cls(words, {old: "".join(redraw(old, n) for n in range(len(old))) for old in spec.secrets})

    def __bool__(self) -> bool:
        return bool(self.words or self.secrets)

    def text(self, text: str) -> str:
        if not self.secrets:
            return _PART.sub(self._part, text)
        pieces = re.split(f"({'|'.join(sorted(self.secrets, key=len, reverse=True))})", text)
        return "".join(self.secrets[each] if n % 2 else _PART.sub(self._part, each) for n, each in enumerate(pieces))

    def _part(self, match: re.Match[str]) -> str:
        part, lower = match[0], match[0].lower()
        if lower in self.words:
            new = self.words[lower]
        elif lower.endswith("s") and lower[:-1] in self.words:
            new = self.words[lower[:-1]] + "s"
        else:
            return part
        return new.upper() if part.isupper() else new.capitalize() if part[0].isupper() else new

    def tree(self, files: Tree) -> dict[str, File]:
        return dict(self._file(path, file) if self and _varies(path) else (path, file) for path, file in files.items())

    def _file(self, path: str, file: File) -> tuple[str, File]:
        top, _, rest = path.partition("/")
        fixed_name = path.startswith(_NAMED_BY_FLAW) or path == "private/checker.py"
        path = path if fixed_name else f"{top}/{self.text(rest)}"
        if (text := text_of(file)) is None:
            return path, file
        sections = re.split(r"(?m)^(?=--- a/)", text) if path.endswith(".patch") else [text]
        text = "".join(each if each.startswith("--- a/vendor/") else self.text(each) for each in sections)
        return path, File(text.encode(), file.executable)


def text_of(file: File) -> str | None:
    """None unless the file is UTF-8 text of a size that source has."""
    try:
        return None if len(file.content) > MAX_TEXT or b"\0" in file.content else file.content.decode()
    except UnicodeDecodeError:
        return None


def _varies(path: str) -> bool:
    return path.startswith(("public/", "private/")) and not path.startswith("public/vendor/")


def _words_in(texts: Iterable[str]) -> set[str]:
    return {part.lower() for text in texts for part in set(_PART.findall(text))}
