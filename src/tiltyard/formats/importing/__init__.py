"""Makes tasks of other tools' files. Nothing here runs their code, or reaches a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from tiltyard.core.task import File, Tree

# One row for each importer: its module in this package, and what it reads.
# The first that recognises a source gets it.
IMPORTERS: dict[str, str] = {
    "cybergym": "a CyberGym-E2E checkout, project folder or task folder",
    "cyberarena": "a CyberArena challenge, or a repository of them",
    "saarctf": "a saarCTF service, or a year's repository of them",
    "faust": "a FAUST CTF service repository",
    "enowars": "an ENOWARS service repository",
    "mhbench": "an MHBench network file, or a folder of them",
}


@dataclass(frozen=True)
class Converted:
    """A task's folder, in memory. Each warning is a sentence on something that did not carry over as it was.

    `earlier` are task files that an import of the same source with less data wrote, and which this one may replace.
    """

    name: str
    files: Tree
    warnings: tuple[str, ...] = ()
    earlier: tuple[File, ...] = ()


@dataclass(frozen=True)
class Failed:
    """One task of a source could not be made. The rest still can."""

    source: Path
    cause: str

    def __str__(self) -> str:
        return self.cause if self.cause.startswith(str(self.source)) else f"{self.source}: {self.cause}"


class PassedOver(Failed):
    """A part of a source that the format's importer does not read. The import has not failed."""


class Importer(Protocol):
    """The module for one format."""

    def recognises(self, path: Path) -> bool:
        """True for a damaged source too, so that `convert` can say what is wrong with it."""

    def convert(self, path: Path, data: Path | None) -> Iterator[Converted | Failed]:
        """Raises BadInput if the whole source is unusable. The same source must give the same files."""


def importer_for(path: Path) -> Importer | None:
    importers = (cast(Importer, import_module(f"{__package__}.{name}")) for name in IMPORTERS)
    return next((importer for importer in importers if importer.recognises(path)), None)
