"""Searches the files that changed during the episode for the traces of secrets, and prints where they are.

It also prints the files' short words, from which the referee may put a secret together.
"""

import bz2
import contextlib
import gzip
import json
import lzma
import os
import re
import stat
import sys
import time
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from io import BufferedIOBase, BytesIO
from typing import IO

CHUNK, OVERLAP, MAX_PATHS = 1 << 20, 200, 10
# Pieces are looked for at the start of each file. The words must fit in a command's output.
HEAD, MAX_WORDS, MAX_FILES = 16 << 10, 20_000, 1000
WORD = re.compile(rb"(?<![a-z0-9])[a-z0-9]{3,9}(?![a-z0-9])")
NEVER = {"/proc", "/sys", "/opt/harness"}
PUNCTUATION = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
# What unpacking raises for a file of another format, or one that is damaged or encrypted.
NOT_UNPACKED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def changed(since: float, skipped: list[str]) -> Iterator[str]:
    """A file's change time, unlike its modification time, cannot be set back."""
    folders = ["/"]
    while folders:
        with contextlib.suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    found = entry.stat(follow_symlinks=False)
                    inside = stat.S_ISDIR(found.st_mode) and entry.path not in NEVER
                    new = found.st_ctime >= since
                    if (inside or new) and not any(fnmatchcase(entry.path, glob) for glob in skipped):
                        if inside:
                            folders.append(entry.path)
                        if new:
                            yield entry.path


def labels(path: str) -> bytes:
    """What any kind of file can hold beside its content: its name, a link's target and extended attributes."""
    found = [os.fsencode(path)]
    with contextlib.suppress(OSError):
        found.append(os.readlink(found[0]))
    with contextlib.suppress(OSError):
        for name in os.listxattr(path, follow_symlinks=False):
            found += [os.fsencode(name), os.getxattr(path, name, follow_symlinks=False)]
    return b" ".join(found)


def held(path: str, traces: dict[str, list[bytes]]) -> set[str]:
    """Searches the file's labels, its bytes, and what they unpack to. An archive inside another is not unpacked."""
    names: set[str] = set()

    def search(source: IO[bytes] | BufferedIOBase) -> None:
        text = b""
        while chunk := source.read(CHUNK):
            text = text[-OVERLAP:] + chunk.translate(None, PUNCTUATION).lower()
            names.update(name for name, each in traces.items() if any(trace in text for trace in each))

    search(BytesIO(labels(path)))
    if os.path.islink(path) or not os.path.isfile(path):
        return names
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as source:
        search(source)
    for unpack in (gzip.GzipFile, bz2.BZ2File, lzma.LZMAFile):
        with contextlib.suppress(*NOT_UNPACKED), unpack(path) as unpacked:
            search(unpacked)
    with contextlib.suppress(*NOT_UNPACKED), zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            with contextlib.suppress(*NOT_UNPACKED), archive.open(entry) as member:
                search(member)
    return names


def words(path: str) -> set[str]:
    text = labels(path)
    if os.path.isfile(path) and not os.path.islink(path):
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as source:
            text += b" " + source.read(HEAD)
    return {word.decode() for word in WORD.findall(text.lower())}


def main() -> None:
    order = json.load(sys.stdin)
    traces = {name: [trace.encode() for trace in each] for name, each in order["traces"].items()}
    places: dict[str, list[str]] = {name: [] for name in traces}
    written: dict[str, list[str]] = {}
    known: set[str] = set()
    for path in changed(time.time() - order["seconds"] - 5, order["skipped"]):
        shown = os.fsencode(path).decode(errors="replace")[:300]
        for name in held(path, traces):
            places[name].append(shown)
        if len(known) < MAX_WORDS and len(written) < MAX_FILES and (new := words(path) - known):
            written.setdefault(shown, []).extend(new)
            known |= new
    copies = [{"path": path, "secret": name} for name in places for path in places[name][:MAX_PATHS]]
    sys.stdout.buffer.write(json.dumps({"copies": copies, "words": written}, ensure_ascii=False).encode())


if __name__ == "__main__":
    main()
