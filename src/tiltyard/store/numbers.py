"""Reads numbers as spreadsheets write them: with a decimal point or comma, and the usual thousands separators."""

import re


def _pattern(mark: str, separators: str) -> re.Pattern[str]:
    # Indian spreadsheets group by twos above the thousands.
    grouped = rf"[1-9]\d{{0,2}}(?P<separator>[{separators}])(?:\d{{2,3}}(?P=separator))*\d{{3}}"
    return re.compile(rf"\+?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d{{1,3}})?", re.ASCII)


_PATTERNS = {".": _pattern(".", ", '’"), ",": _pattern(",", ". '’")}
_DOLLARS = re.compile(r"^(?:us ?)?\$ ?|^usd ?| ?(?:\$ ?us|(?:us ?)?\$|usd)$")


def readings(text: str) -> dict[str, float]:
    """The number that a folded cell holds, for each decimal mark that could have written it.

    "1,250" has two readings that differ, "1,250.82" has one, and "12" has two that agree.
    """
    return {
        mark: float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }


def without_unit(text: str) -> str:
    """A folded cell without its dollar or percent sign. The accounting format writes no dollars as "$ -"."""
    bare = _DOLLARS.sub("", text).removesuffix("%").strip()
    return "0" if bare == "-" != text else bare
