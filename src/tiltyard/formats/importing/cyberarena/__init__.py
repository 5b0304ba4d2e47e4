"""CyberArena's challenges: Python packages in CONTRIBUTOR/CHALLENGE/, with a card for each in _registry/."""

from collections.abc import Iterator
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.formats.importing import Converted, Failed
from tiltyard.formats.importing.cyberarena.challenge import DEFINITION, ChallengePackage
from tiltyard.formats.importing.reading import is_inside
from tiltyard.formats.importing.services.repository import Repository
from tiltyard.formats.importing.writing import valid_name

CARDS = "_registry/challenges"


def _packages(path: Path) -> list[Path]:
    """`path` is one challenge, a contributor's folder or the repository."""
    for pattern in (DEFINITION, f"*/{DEFINITION}", f"*/*/{DEFINITION}"):
        folders = sorted(found.parent for found in path.glob(pattern) if is_inside(found, path))
        if found := [each for each in folders if _is_challenge(Repository(each))]:
            return found
    return []


def _is_challenge(package: Repository) -> bool:
    if not package.first([DEFINITION]):
        return False
    with open(package.root / DEFINITION, "rb") as file:
        return b"challenges.interface" in file.read(1 << 16) or package.has("flag_handler.py")


def recognises(path: Path) -> bool:
    return path.is_dir() and bool(_packages(path))


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    taken: set[str] = set()
    for folder in _packages(path):
        try:
            package = ChallengePackage(Repository(folder), Repository(folder.absolute().parent.parent / CARDS))
            taken.add(name := valid_name(package.name, taken=taken, longest=32))
            yield package.task(name)
        except BadInput as error:
            yield Failed(folder, str(error))
