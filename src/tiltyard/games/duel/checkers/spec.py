"""What is installed for another platform's checker: the task's packages, and what the protocol adds to them."""

import re
from importlib import resources
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.task import File, Tree
from tiltyard.core.topology import Build, Image, Packages, Source
from tiltyard.core.validation import Location
from tiltyard.core.values import Duration, Frozen, matching
from tiltyard.games.duel import programs
from tiltyard.games.duel.service.spec import Command

CheckerProtocol = Literal["cyberarena", "enochecker3", "faust", "hackerdom", "saarctf"]
_PART = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}"
Folder = Annotated[str, matching(rf"\.|{_PART}(/{_PART}){{0,7}}", "a folder inside private/, such as checker/src")]

Release = Annotated[str, matching(r"[A-Za-z0-9][\w.-]{0,99}==\d[\w.]{0,49}", "a PyPI release, such as fpdf==1.7.2")]
MAX_TIMEOUT = 300


class CheckerSpec(Frozen):
    protocol: CheckerProtocol
    folder: Folder = "."
    command: Command | None = None
    packages: Packages = Field(default_factory=Packages)
    from_source: tuple[Release, ...] = Field(default=(), max_length=32)
    mode: Literal["pfr", "nfr"] | None = None
    payloads: tuple[Annotated[int, Field(ge=0, le=0xFFFF)], ...] = Field(default=(), max_length=16)
    timeout: Duration = Field(default=30, ge=0.5, le=MAX_TIMEOUT)

    @model_validator(mode="after")
    def _mode_suits_protocol(self) -> Self:
        if self.mode and self.protocol != "hackerdom":
            raise ValueError("only a hackerdom checker has a mode. Remove it")
        if self.payloads and self.protocol != "saarctf":
            raise ValueError("only a saarctf checker has payloads. Remove them")
        if self.protocol == "saarctf" and not re.fullmatch(r"[^:\s]+\.py:\w+", self.command or ""):
            raise ValueError("the command of a saarctf checker is FILE:CLASS, such as interface.py:Notes. Correct it")
        if self.protocol == "cyberarena" and self.command:
            raise ValueError("a cyberarena checker has no command, since its folder is imported. Remove it")
        if self.protocol != "cyberarena" and not self.command:
            raise ValueError('"command" is missing. Add it')
        return self

    def problems(self, files: Tree, read_flags: int) -> list[tuple[Location, str]]:
        found: list[tuple[Location, str]] = []
        folder = f"private/{self.folder}/".removesuffix("./")
        if not any(path.startswith(folder) for path in files):
            found.append((("checker", "folder"), f"{folder} has no files. Put the checker there, or correct this."))
        if not read_flags:
            found.append((("flags",), "the checker stores flags, so add one of kind read for each of its stores."))
        if self.payloads and {len(self.payloads), len(set(self.payloads))} != {read_flags}:
            found.append((("checker", "payloads"), "give each flag of kind read one payload of its own."))
        if self.protocol == "faust" and read_flags > 1:
            found.append((("flags",), "a FAUST checker stores one flag. Keep one of kind read."))
        if self.protocol == "cyberarena" and read_flags > 1:
            found.append((("flags",), "a CyberArena challenge stores one flag. Keep one of kind read."))
        return found


MONGODB = "mongodb=7"
CHECKLIB_VERSION, CHECKLIB_NEEDS = "0.7.0", ("requests", "portalocker")


def _named(packages: tuple[str, ...], pattern: str) -> list[str]:
    return [each for each in packages if re.match(rf"(?i)({pattern})(?![\w.-])", each)]


def needs(checker: CheckerSpec) -> Image:
    """What the task names itself, in any version, is not added again."""
    debian, pypi, conda = checker.packages.debian, checker.packages.pypi, checker.packages.conda
    releases = list(checker.from_source)
    if checker.protocol == "enochecker3":
        pypi += () if _named(pypi, "enochecker3?") else ("enochecker3",)
        conda += () if _named(conda, "mongodb") else (MONGODB,)
    if checker.protocol == "saarctf":
        pypi += () if _named((*pypi, *debian), "(python3-)?requests") else ("requests",)
    if asked := _named(pypi, "checklib"):
        # ForcAD's library has no wheel.
        pinned = re.search(r"==([\w.]+)$", asked[0])
        releases.append(f"checklib=={pinned[1] if pinned else CHECKLIB_VERSION}")
        pypi = (*(each for each in pypi if each not in asked), *CHECKLIB_NEEDS)
    builds = [_from_source(releases)] if releases else []
    debian += ("python3-pip",) if releases and not pypi else ()
    if _named(debian, "chromium(-driver)?"):
        # For the Node.js that comes inside Playwright.
        debian += ("libatomic1",) if _named(pypi, "playwright") else ()
        program = File((resources.files(programs) / "browser.py").read_bytes())
        builds.append(Build({"/run/browser.py": program}, "python3 /run/browser.py\nrm /run/browser.py"))
    return Image(checker.packages.model_copy(update={"debian": debian, "pypi": pypi, "conda": conda}), tuple(builds))


def _from_source(releases: list[str]) -> Build:
    """They are built with no network, so what they need must be among the packages."""
    named = (release.partition("==") for release in releases)
    sources = tuple(Source(registry="pypi", name=name, version=version) for name, _, version in named)
    pip = "pip install -q --no-index --no-deps --no-build-isolation --break-system-packages --root-user-action ignore"
    return Build(sources=sources, script="\n".join(f"{pip} {source.folder}/tree" for source in sources))
