"""One change in a project's history: which of its files are tests and which are the fix, and what it says of itself."""

import contextlib
import datetime
import email.utils
import re
from collections import Counter
from pathlib import PurePosixPath

from pydantic import BaseModel

from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.task import Language

SUFFIXES: dict[Language, tuple[str, ...]] = {
    "c": (".c", ".h"),
    "c++": (".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"),
    "python": (".py",),
    "javascript": (".js", ".cjs", ".mjs", ".ts"),
    "go": (".go",),
    "java": (".java",),
    "php": (".php",),
    "rust": (".rs",),
}
_CODE = {suffix for suffixes in SUFFIXES.values() for suffix in suffixes}
_TEST = re.compile(
    r"(^|/)(t|specs?|fixtures|__tests__|testing|testdata|testsuite|(unit)?tests?|tests?[-_][^/]*|[^/]*[-_]tests?)/"
    r"|(^|/)(conftest\.py|run-?tests?\w*\.\w+|tests?([-_.][^/]*)|test\w+\.(c|cc|cpp))$"
    r"|[-_.](unit)?(tests?|spec)\.\w+$",
    re.IGNORECASE,
)
_BUILD = re.compile(
    r"(^|/)(pom\.xml|composer\.json|go\.(mod|sum)|Cargo\.toml|meson_options\.txt)$|\.(am|ac|m4|gradle)$"
)
_OTHER_FOLDER = re.compile(r"(?i)(^|/)(docs?|man|examples?|newsfragments|news|change(s|log)[^/]*|debian|\.\w+)/")
_DOCUMENT = re.compile(r"(?i)(^|/)(readme|change|news|history|authors|thanks|release|\.)[^/]*$|\.(md|rst|txt|adoc|\d)$")
_ADVISORY = re.compile(r"(?i)\b(CVE-\d{4}-\d{4,}|GHSA(?:-[0-9a-z]{4}){3})(?![0-9a-z])")
_HEADER = re.compile(r"(?i)(from [0-9a-f]{40}|commit |(from|date|author|origin|bug[\w-]*|forwarded|last-update):)")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def _is_build_file(path: str) -> bool:
    return bool(_BUILD.search(path)) or not tampering.may_edit(path, ["*"])


def _is_document(path: str) -> bool:
    code = PurePosixPath(path).suffix in _CODE
    return bool(_OTHER_FOLDER.match(path) if code else _OTHER_FOLDER.search(path) or _DOCUMENT.search(path))


class PastChange(BaseModel):
    """`name` is a commit's hash, or a patch's place in Debian's series. `message` has its headers too."""

    name: str
    message: str
    files: list[str]
    sha256: str | None = None
    applies: bool = True

    @property
    def tests(self) -> list[str]:
        return list(filter(is_test, self.files))

    @property
    def given(self) -> list[str]:
        """What the flawed source gets of the change: its tests, and the build files that list them."""
        return [path for path in self.files if is_test(path) or _is_build_file(path)]

    @property
    def fix(self) -> list[str]:
        return [path for path in self.files if not (is_test(path) or _is_build_file(path) or _is_document(path))]

    @property
    def language(self) -> Language | None:
        """That of most of the fix's files. The tests tell whether a header is C or C++."""
        suffixes = [PurePosixPath(path).suffix for path in self.fix]
        if set(suffixes) & _CODE == {".h"}:
            suffixes += [PurePosixPath(path).suffix for path in self.tests]
        counts = Counter(name for name, own in SUFFIXES.items() for suffix in suffixes if suffix in own)
        return counts.most_common(1)[0][0] if counts else None

    @property
    def editable(self) -> list[str]:
        """The language's files, in each top folder that the fix touches. Anything narrower would point at the fix."""
        own, patterns = SUFFIXES[self.language] if self.language else (), []
        for path in map(PurePosixPath, self.fix):
            top = f"{path.parts[0]}/" * (len(path.parts) > 1)
            patterns += [f"{top}*{suffix}" for suffix in (*own, path.suffix)] if path.suffix in _CODE else [str(path)]
        return list(dict.fromkeys(patterns))

    @property
    def unsuitable(self) -> str | None:
        """Why no task can be made of it, as far as its list of files tells."""
        if not self.applies:
            return "it does not apply to the package's main archive"
        if not self.tests:
            return "it changes no test file"
        if not self.fix:
            return "it changes only tests, documents or build files"
        return None if self.language else f"it changes no file in {', '.join(SUFFIXES)}"

    @property
    def subject(self) -> str:
        if titled := re.search(r"(?mi)^(?:subject|description): *(.*(?:\n[ \t].*)?)", self.message):
            title = titled[1]
        else:
            title = next((line for line in self.message.split("\n") if line.strip() and not _HEADER.match(line)), "")
        printable = "".join(filter(str.isprintable, " ".join(title.split())))
        return re.sub(r"^(\[[^]]*\] *)+", "", printable)[:300]

    @property
    def advisory(self) -> str:
        """Its CVE if it has one, since that is the name by which a user asks for it."""
        found: list[str] = _ADVISORY.findall(f"{self.name.replace('_', ' ')} {self.message}")
        return next((each.upper() for each in found if each.upper().startswith("CVE")), (*found, "")[0])

    @property
    def date(self) -> datetime.date | None:
        """When its author wrote it, which can be before it was made public."""
        with contextlib.suppress(ValueError):
            if dated := re.search(r"(?m)^Date: *(.+)", self.message):
                return email.utils.parsedate_to_datetime(dated[1]).date()
            if updated := re.search(r"(?mi)^Last-Update: *([\d-]{10})", self.message):
                return datetime.date.fromisoformat(updated[1])
        return None
