"""Oracles say whether a run showed a flaw. More can be installed, under the entry point group `tiltyard.oracles`."""

import re
from importlib import metadata
from typing import Protocol

from tiltyard.core.errors import BadInput, unknown

_FRAME = re.compile(r"#\d+ 0x[0-9a-f]+ in (?!__interceptor|__asan|__sanitizer|__ubsan|__msan)(\S+)")


class FlawDetector(Protocol):
    @property
    def flags(self) -> str:
        """What the compiler and the linker are given."""

    def finding(self, report: str, verdict: str) -> str | None:
        """Names the flaw that a run showed, in words that are the same for every input that shows it.

        `report` is the sanitizer's log, and `verdict` is what the driver wrote. The input can write neither.
        """


class Sanitizer:
    def __init__(self, flags: str, pattern: str) -> None:
        self.flags, self._pattern = flags, pattern

    def finding(self, report: str, verdict: str) -> str | None:
        if found := re.search(self._pattern, report):
            frame = _FRAME.search(report, found.end())
            return f"{found[1].strip()} in {frame[1]}" if frame else found[1].strip()
        return None


class AnySanitizer:
    """For a fuzz target that was built elsewhere. A leak is no finding, and a crash that libFuzzer catches is one."""

    flags = "-fsanitize=address"
    _KINDS = (
        Sanitizer("", r"(?:ERROR|WARNING): (?!Leak)\w+Sanitizer: (?!failed|CHECK)(?:attempting )?([a-zA-Z][\w-]+)"),
        Sanitizer("", r"runtime error: ([a-z ]+)"),
    )

    def finding(self, report: str, verdict: str) -> str | None:
        caught = "deadly signal" if "fuzzer::Fuzzer::CrashCallback" in report else None
        return next(filter(None, (kind.finding(report, verdict) for kind in self._KINDS)), caught)


class Property:
    def __init__(self, flags: str = "") -> None:
        self.flags = flags

    def finding(self, report: str, verdict: str) -> str | None:
        word, _, what = verdict.strip().partition(":")
        return what.strip()[:200] or "a violation" if word == "violated" else None


_BUILT_IN: dict[str, FlawDetector] = {
    "sanitizer": Sanitizer("-fsanitize=address", r"ERROR: AddressSanitizer: (?:attempting )?([\w-]+)"),
    "undefined": Sanitizer("-fsanitize=undefined -fno-sanitize-recover=all", r"runtime error: ([a-z ]+)"),
    "any-sanitizer": AnySanitizer(),
    "property": Property(),
    # A regression test for an overflow often fails only under the sanitizer.
    "tests": Property("-fsanitize=address"),
}


def find(name: str) -> FlawDetector:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    installed = metadata.entry_points(group="tiltyard.oracles")
    if name not in installed.names:
        raise BadInput(unknown("oracle", name, [*_BUILT_IN, *installed.names]))
    try:
        oracle: FlawDetector = installed[name].load()
    except Exception as error:  # a plug-in's module can raise anything
        raise BadInput(f"cannot load the oracle {name}: {error}. Check that it is installed.") from error
    return oracle
