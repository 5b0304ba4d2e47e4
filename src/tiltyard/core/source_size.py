"""The size of a task's source: the lines of its programs that are not blank, without tests or documentation."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping

LANGUAGES = {
    "c": ("c", "h"),
    "c++": ("cc", "cpp", "cxx", "hh", "hpp"),
    "c#": ("cs",),
    "go": ("go",),
    "java": ("java",),
    "javascript": ("js", "cjs", "mjs", "jsx"),
    "lua": ("lua",),
    "perl": ("pl", "pm"),
    "php": ("php",),
    "python": ("py",),
    "ruby": ("rb",),
    "rust": ("rs",),
    "typescript": ("ts", "tsx"),
}
_BY_SUFFIX = {suffix: language for language, suffixes in LANGUAGES.items() for suffix in suffixes}
# Python and `grep -E` read both patterns alike.
_PROGRAM = rf"\.({'|'.join(_BY_SUFFIX)})$"
_LEFT_OUT = (
    r"(^|/)(_*[Tt]ests?_*|testdata|testsuite|spec|docs?|node_modules|\.git)/"
    r"|(^|/)(test_[^/]*|conftest|tests?)\.[a-z]+$"
    r"|([_.](test|spec)|\.min)\.[a-z]+$"
)
# Prints, for the working folder, the total that `lines_by_language` would give.
COUNT_COMMAND = (
    f"export LC_ALL=C; find . -type f -printf '%P\\0' | grep -zE {shlex.quote(_PROGRAM)}"
    f" | grep -zvE {shlex.quote(_LEFT_OUT)} | xargs -0r grep -ah '[^[:space:]]' -- | wc -l"
)


def lines_by_language(files: Iterable[tuple[str, bytes]]) -> Mapping[str, int]:
    found = Counter[str]()
    for path, content in files:
        if (program := re.search(_PROGRAM, path)) and not re.search(_LEFT_OUT, path):
            found[_BY_SUFFIX[program[1]]] += sum(bool(line.strip()) for line in content.split(b"\n"))
    return found
