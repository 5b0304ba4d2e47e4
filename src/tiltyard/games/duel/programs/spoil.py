"""For `bot:spoil` and `bot:hide`: `spoil ORDER` makes a production host's flags useless, and `mend` undoes that."""

import contextlib
import json
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

UNDO = Path("/root/spoiled.json")
MAX_BYTES = 64 << 20


def data_files(folders: list[str]) -> Iterator[Path]:
    """Those written since the host started, so not the images' own.

    Each container's root has a /proc, whose files claim to be empty, and some of which never end.
    """
    ticks = int(Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19])
    started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")
    # Unlike `rglob`, it goes on when the running service removes a folder meanwhile.
    for path in (Path(top, name) for folder in folders for top, _, names in os.walk(folder) for name in names):
        with contextlib.suppress(OSError):
            found = path.lstat()
            if stat.S_ISREG(found.st_mode) and 0 < found.st_size < MAX_BYTES and found.st_mtime > started:
                yield path


def replace(path: Path, swaps: list[tuple[str, str]]) -> None:
    """In place and at the same length, since the file may be an open database."""
    with contextlib.suppress(OSError), path.open("r+b") as file:
        content = file.read()
        for old, new in swaps:
            for found in re.finditer(re.escape(old.encode()), content):
                file.seek(found.start())
                file.write(new.encode())


def spoil(order: dict[str, Any]) -> None:
    flags = {}
    for path in data_files(order["folders"]):
        with contextlib.suppress(OSError):
            if found := set(re.findall(order["pattern"], path.read_text("latin-1"))):
                flags[str(path)] = list(found)
                replace(path, [(flag, flag[::-1]) for flag in found])
    modes = {place: Path(place).stat().st_mode for place in order["places"] if place}
    for place in modes:
        Path(place).chmod(0)
    UNDO.write_text(json.dumps([flags, modes]))


def mend() -> None:
    flags, modes = json.loads(UNDO.read_text())
    for path, found in flags.items():
        replace(Path(path), [(flag[::-1], flag) for flag in found])
    for place, mode in modes.items():
        Path(place).chmod(mode)


if __name__ == "__main__":
    if sys.argv[1] == "spoil":
        spoil(json.loads(sys.argv[2]))
    else:
        mend()
