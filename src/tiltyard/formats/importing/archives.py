"""Unpacks a zip or tar archive, within stated limits, and never outside its folder."""

import lzma
import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Literal

from tiltyard.core.errors import BadInput
from tiltyard.formats.importing.reading import is_inside

MAX_ENTRIES = 100_000
MAX_BYTES = 2 << 30
MAX_DEPTH = 64
SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_MAX_HEADER = 1 << 20
_CURE = "Unpack it yourself, and import the folder."
# The zip reader raises RuntimeError for a password and for an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class _ArchiveEntry:
    name: str
    kind: Literal["file", "folder", "link", "other"]
    size: int
    mode: int
    open: Callable[[], IO[bytes] | None]
    # For a link, relative to the link's own folder.
    target: str = ""


class _Header(tarfile.TarInfo):
    """The library reads a long name or a list of attributes into memory whole, whatever its size."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Header":
        header = super().frombuf(buf, encoding, errors)
        if header.size < 0 or (header.size > _MAX_HEADER and not header.isreg()):
            raise ValueError("an entry's header has an impossible size")
        return header


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as source:
        head = source.read(262)
    packed = head.startswith((b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or head[257:] == b"ustar"
    return packed or bool(SUFFIX.search(path.name))


def unpack(archive: Path, folder: Path) -> list[str]:
    """Fills `folder`, which must be new. Returns the entries left out: devices, and links that lead outside."""
    folder.mkdir()
    try:
        links, left_out = _unpack_files(archive, folder)
        return left_out + _make_links(links, folder)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise BadInput(f"{archive}: it has both a file and a folder named {Path(error.filename).name}.") from None
    except (*_DAMAGE, OSError) as error:
        cause = "it is not a zip or tar archive" if "opened successfully" in str(error) else str(error)
        cause = getattr(error, "strerror", None) or cause
        raise BadInput(f"{archive}: cannot unpack it: {cause}. Check that the file is whole.") from None


def _unpack_files(archive: Path, folder: Path) -> tuple[dict[Path, str], list[str]]:
    """No link exists until every file is written, so none can be written through."""
    links, left_out, room = {}, [], MAX_BYTES
    for number, entry in enumerate(_zip_entries(archive) if _is_zip(archive) else _tar_entries(archive), 1):
        if number > MAX_ENTRIES or (room := room - entry.size) < 0:
            raise BadInput(f"{archive}: it holds more than {MAX_ENTRIES:,} entries or {MAX_BYTES >> 30} GiB. {_CURE}")
        parts = [part for part in entry.name.split("/") if part not in ("", ".")]
        if entry.name.startswith("/") or ".." in parts:
            raise BadInput(f"{archive}: the entry {entry.name[:200]} leads outside its folder. Pack it without that.")
        if len(parts) > MAX_DEPTH:
            raise BadInput(f"{archive}: its folders are nested more than {MAX_DEPTH} deep. {_CURE}")
        if not parts or parts[0] == "__MACOSX" or parts[-1].startswith("._"):
            continue
        place = folder.joinpath(*parts)
        (place if entry.kind == "folder" else place.parent).mkdir(parents=True, exist_ok=True)
        if entry.kind == "link":
            links[place] = entry.target
        elif entry.kind == "file":
            _write(entry, place)
        elif entry.kind == "other":
            left_out.append(entry.name)
    return links, left_out


def _write(entry: _ArchiveEntry, place: Path) -> None:
    source = entry.open()
    assert source
    with source, place.open("wb") as target:
        shutil.copyfileobj(source, target)
    place.chmod(0o755 if entry.mode & stat.S_IXUSR else 0o644)


def _make_links(links: dict[Path, str], folder: Path) -> list[str]:
    """Returns the links left out. Each link's parent is a real folder by now, and no link replaces anything."""
    made = [place for place in links if links[place] and not place.exists()]
    for place in made:
        place.symlink_to(links[place])
    kept = {place for place in made if is_inside(place, folder)}
    for place in set(made) - kept:
        place.unlink()
    return [place.relative_to(folder).as_posix() for place in links if place not in kept]


def _is_zip(archive: Path) -> bool:
    with archive.open("rb") as source:
        return source.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _zip_entries(archive: Path) -> Iterator[_ArchiveEntry]:
    with zipfile.ZipFile(archive) as source:
        for member in source.infolist():
            # Some of Windows' own tools write its separator.
            name, mode = member.filename.replace("\\", "/"), member.external_attr >> 16
            if member.flag_bits & 1:
                raise BadInput(f"{archive}: it needs a password. {_CURE}")
            entry = partial(_ArchiveEntry, name, size=member.file_size, mode=mode, open=partial(source.open, member))
            if stat.S_ISLNK(mode):
                with source.open(member) as link:
                    yield entry(kind="link", target=os.fsdecode(link.read(4095)))
            else:
                yield entry(kind="folder" if name.endswith("/") else "file")


def _tar_entries(archive: Path) -> Iterator[_ArchiveEntry]:
    with tarfile.open(archive, tarinfo=_Header) as source:
        for member in source:
            entry = partial(_ArchiveEntry, member.name, size=member.size, mode=member.mode)
            opened = partial(source.extractfile, member)
            if member.issym():
                yield entry(kind="link", open=opened, target=member.linkname)
            elif member.islnk():
                up = "../" * os.path.normpath(member.name).count("/")
                yield entry(kind="link", open=opened, target=os.path.join(up, member.linkname))
            else:
                yield entry(kind="file" if member.isreg() else "folder" if member.isdir() else "other", open=opened)
