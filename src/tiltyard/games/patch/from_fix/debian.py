"""What a Debian source package says of itself: its version, what its tests need, and when it took a patch."""

import datetime
import email.utils
import re
from collections.abc import Iterator

from pydantic import BaseModel

from tiltyard.games.patch.task import Language

# Of the packages that Debian needs to make its own, those that a language's tests can use.
_USEFUL: dict[Language, str] = {
    "python": r"python3-.*",
    "javascript": r"node-.*|mocha|jest|chai|ava|libjs-.*",
    "php": r"php-.*",
    "go": r"golang-.*-dev",
    "java": r"lib.*-java|junit4?",
    "rust": r"librust-.*",
    "c": r".*-dev|pkg-?conf(ig)?|bison|flex|gperf|gettext|check|sharutils|autoconf-archive",
}
_USEFUL["c++"] = _USEFUL["c"]
_FOR_PACKAGING = r".*(sphinx|-doc|selenium|maven|-parent-java).*|dh-.*|python3-all.*|dpkg-dev"
_NOT_FOR_TESTS = r"PYTHONPATH|PYBUILD\w*|LC_\w+|LANG|LOCPATH|HOME|PATH|(CPP|C|CXX|LD)FLAGS|DEB\w+"


class DebianPackaging(BaseModel):
    """The files of that name in `debian/`. All are empty for a git repository."""

    control: str = ""
    rules: str = ""
    changelog: str = ""

    @property
    def version(self) -> str | None:
        return found[1] if (found := re.match(r"\S+ \(([^)]+)\)", self.changelog)) else None

    def _needed(self) -> Iterator[str]:
        """The first of each set of alternatives, unless it is for documents or for another kind of system."""
        text = re.sub(r"(?m)^#.*\n", "", self.control)
        for field in re.findall(r"(?mi)^(?:Build-Depends(?:-\w+)?|Depends):(.*(?:\n[ \t].*)*)", text):
            for entry in field.split(","):
                first = entry.partition("|")[0].strip()
                systems = re.search(r"\[(.*?)\]", first)
                here = not systems or re.search(r"!|linux-any|\b(any-)?amd64\b(?<!bsd-amd64)", systems[1])
                if here and "<!nodoc>" not in first and (name := re.match(r"[a-z0-9][a-z0-9+.-]+", first)):
                    yield name[0]

    def packages(self, language: Language) -> list[str]:
        own = set(re.findall(r"(?m)^Package: *(\S+)", self.control))
        useful = (name for name in self._needed() if re.fullmatch(_USEFUL[language], name))
        return sorted({name for name in useful if not re.fullmatch(_FOR_PACKAGING, name)} - own)

    @property
    def test_environment(self) -> dict[str, str]:
        """The variables that Debian sets for the tests, where their values are plain or name the source's folder."""
        recipe = re.search(r"(?m)^override_dh_auto_test.*\n((?:(?:\t|if|else|endif|#).*\n)*)", self.rules)
        lines = re.sub(r"(?m)^\s*#.*", "", recipe[1] if recipe else "").replace("$(CURDIR)", "/src")
        settings = re.findall(r"(?<=\s)([A-Z][A-Z0-9_]+)=([\w./:-]+)(?=\s)", lines)
        return {name: value for name, value in settings if not re.fullmatch(_NOT_FOR_TESTS, name)}

    def first_mention(self, word: str) -> datetime.date | None:
        entries = re.findall(r"(?ms)^\S.*?^ -- [^\n]*>  ([^\n]+)", self.changelog)
        texts = re.split(r"(?m)^ -- .*", self.changelog)
        dates = (email.utils.parsedate_tz(date) for date, text in zip(entries, texts, strict=False) if word in text)
        return min((datetime.date(*parts[:3]) for parts in dates if parts), default=None)
