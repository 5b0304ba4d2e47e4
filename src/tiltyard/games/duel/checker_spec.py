"""The `checker` key of a duel task, which names a checker that was written for another platform."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.task import Tree
from tiltyard.core.topology import Packages
from tiltyard.core.validation import Location
from tiltyard.core.values import Duration, Frozen, matching
from tiltyard.games.duel.service_spec import Command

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
