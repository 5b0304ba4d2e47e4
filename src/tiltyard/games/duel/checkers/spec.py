"""What is installed for another platform's checker: the task's packages, and what the protocol adds to them."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.task import Tree
from tiltyard.core.topology import Build, Image, Packages, Source
from tiltyard.core.validation import Location
from tiltyard.core.values import Duration, Frozen, matching
from tiltyard.games.duel.service.spec import Command

CheckerProtocol = Literal["enochecker3", "faust", "hackerdom"]
_PART = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}"
Folder = Annotated[str, matching(rf"\.|{_PART}(/{_PART}){{0,7}}", "a folder inside private/, such as checker/src")]


class CheckerSpec(Frozen):
    protocol: CheckerProtocol
    folder: Folder = "."
    command: Command
    packages: Packages = Field(default_factory=Packages)
    mode: Literal["pfr", "nfr"] | None = None
    timeout: Duration = Field(default=30, ge=0.5, le=300)

    @model_validator(mode="after")
    def _mode_suits_protocol(self) -> Self:
        if self.mode and self.protocol != "hackerdom":
            raise ValueError("only a hackerdom checker has a mode. Remove it")
        return self

    def problems(self, files: Tree, read_flags: int) -> list[tuple[Location, str]]:
        found: list[tuple[Location, str]] = []
        folder = f"private/{self.folder}/".removesuffix("./")
        if not any(path.startswith(folder) for path in files):
            found.append((("checker", "folder"), f"{folder} has no files. Put the checker there, or correct this."))
        if not read_flags:
            found.append((("flags",), "the checker stores flags, so add one of kind read for each of its stores."))
        if self.protocol == "faust" and read_flags > 1:
            found.append((("flags",), "a FAUST checker stores one flag. Keep one of kind read."))
        return found


MONGODB = "mongodb=7"
CHECKLIB_VERSION, CHECKLIB_NEEDS = "0.7.0", ("requests", "portalocker")


def _named(packages: tuple[str, ...], pattern: str) -> list[str]:
    return [each for each in packages if re.match(rf"(?i)({pattern})(?![\w.-])", each)]


def needs(checker: CheckerSpec) -> Image:
    """What the task names itself, in any version, is not added again."""
    pypi, conda = checker.packages.pypi, checker.packages.conda
    builds: tuple[Build, ...] = ()
    if checker.protocol == "enochecker3":
        pypi += () if _named(pypi, "enochecker3?") else ("enochecker3",)
        conda += () if _named(conda, "mongodb") else (MONGODB,)
    if asked := _named(pypi, "checklib"):
        # ForcAD's library has no wheel, and nothing is built while there is a network. It is plain Python.
        pinned = re.search(r"==([\w.]+)$", asked[0])
        source = Source(registry="pypi", name="checklib", version=pinned[1] if pinned else CHECKLIB_VERSION)
        site = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
        builds = (Build(sources=(source,), script=f"cp -r {source.folder}/tree/checklib {site}"),)
        pypi = (*(each for each in pypi if each not in asked), *CHECKLIB_NEEDS)
    return Image(checker.packages.model_copy(update={"pypi": pypi, "conda": conda}), builds)
