"""Where an export goes: one file, or a folder of them. Nothing is put in place until all of it is written."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.store import chain


@dataclass
class Destination:
    """`single` says that `out` names the one file, and not a folder."""

    out: Path
    single: bool
    staging: Path
    names: list[str] = field(default_factory=list)

    def file(self, stem: str, suffix: str) -> Path:
        """A new file to write. `stem` may come from a bundle, so only its plain characters are kept."""
        name = plain = re.sub(r"[^a-z0-9]+", "-", stem.lower()).strip("-")[:150] or "export"
        if (self.staging / (name + suffix)).exists():
            name = f"{plain}-{len(self.names) + 1}"
        self.names.append(name + suffix)
        (path := self.staging / self.names[-1]).touch()
        return path

    @property
    def files(self) -> list[Path]:
        return [self.out if self.single else self.out / name for name in self.names]


@contextlib.contextmanager
def writing(out: Path, suffixes: Sequence[str]) -> Iterator[Destination]:
    """`out` is a file if it ends in one of `suffixes`, and otherwise a folder."""
    real = Path(os.path.realpath(out))
    single = out.suffix.lower() in suffixes and not os.path.isdir(real)
    refuse_bundle(out)
    if os.path.exists(real) and not (real.is_file() if single else real.is_dir()):
        or_file = f", or a file that ends in {suffixes[0]}" if suffixes else ""
        raise BadInput(f"{out}: cannot export there. Give --out a folder{or_file}.")
    folder = real.parent if single else real
    try:
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        with tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as staging:
            yield (destination := Destination(out, single, Path(staging)))
            if single and len(destination.names) > 1:
                raise BadInput(f"{out}: these results take {len(destination.names)} files. Give --out a folder.")
            folder.mkdir(parents=True, exist_ok=True)
            for name in destination.names:
                (destination.staging / name).replace(real if single else real / name)
    except OSError as error:
        raise BadInput(f"{out}: cannot write there: {error.strerror}. Choose another --out.") from None


def refuse_bundle(out: Path) -> None:
    real = Path(os.path.realpath(out))
    for place in (real, *real.parents):
        if os.path.lexists(place / chain.MANIFEST) and os.path.lexists(place / chain.EVENTS):
            raise BadInput(f"{out}: it is in the bundle {place}, which must stay as it is. Choose another --out.")
