"""Finds network files, and reads them so that an error can name its line."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.text import decode
from tiltyard.core.validation import Location
from tiltyard.formats.importing.reading import is_inside
from tiltyard.store.trees import read_file

MAX_BYTES = 16 << 20
MAX_DEPTH, MAX_FOLDERS = 4, 10_000
_PROGRAMS = ("src", "environments", "terraform", "specifications")
_HEAD = 64 << 10
_MARKS = re.compile(r'"(subnet_connections|attack_graph|vm_type)"|"networks"\s*:\s*\[\s*\{[^\[]*"subnets"')
_BETWEEN = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class JsonFile:
    path: Path
    text: str
    data: object

    def where(self, location: Location) -> str:
        """`file:line` of the value at `location`, or of the nearest one that exists."""
        at = _skip(self.text, 0)
        for part in location:
            at = next((start for key, start in self._members(at) if key == part), at)
        return f"{self.path}:{self.text.count(chr(10), 0, at) + 1}"

    def _members(self, at: int) -> Iterator[tuple[object, int]]:
        text, read, index = self.text, json.JSONDecoder().raw_decode, 0
        if (opening := text[at]) not in "{[":
            return
        at += 1
        while text[at := _skip(text, at)] not in "}]":
            key, at = read(text, at) if opening == "{" else (index, at)
            yield key, (at := _skip(text, at))
            at, index = read(text, at)[1], index + 1


def _skip(text: str, at: int) -> int:
    found = _BETWEEN.match(text, at)
    return found.end() if found else at


def read_json(path: Path) -> JsonFile:
    if os.path.getsize(path) > MAX_BYTES:
        raise BadInput(f"{path}:1: the file is larger than {MAX_BYTES >> 20} MiB. Check that it is the right file.")
    text = decode(read_file(path).content)
    try:
        return JsonFile(path, text, json.loads(text))
    except json.JSONDecodeError as error:
        ended = not text[error.pos :].strip() or "Unterminated" in error.msg
        cure = "The file is empty or cut short. Copy it again" if ended else "Check its quotes, commas and brackets"
        raise BadInput(f"{path}:{error.lineno}: not valid JSON ({error.msg.removesuffix(' at')}). {cure}.") from None
    except (RecursionError, ValueError):
        raise BadInput(f"{path}:1: a value is nested too deeply, or is too long a number.") from None


def looks_like_network(path: Path) -> bool:
    try:
        with path.open("rb") as source:
            return bool(_MARKS.search(decode(source.read(_HEAD))))
    except OSError:
        return False


def network_files(root: Path) -> Iterator[Path]:
    """Also any JSON file beside a network that cannot be read, since it may be a damaged one."""
    for number, (folder, below, names) in enumerate(os.walk(root)):
        if number == MAX_FOLDERS:
            raise BadInput(f"{root}: more than {MAX_FOLDERS:,} folders. Give the one that holds the source.")
        deep = len(Path(folder).relative_to(root).parts) == MAX_DEPTH
        below[:] = [] if deep else sorted(name for name in below if not name.startswith("."))
        paths = [Path(folder, name) for name in sorted(names) if name.lower().endswith(".json") and name[0] != "."]
        readable = {path for path in paths if is_inside(path, root) and path.is_file()}
        if networks := set(filter(looks_like_network, readable)):
            yield from (path for path in paths if path in networks or path not in readable or _is_damaged(path))


def hand_written(root: Path) -> list[str]:
    """The names of the environments that are programs, if `root` is their folder or one above it."""
    below = (root.joinpath(*_PROGRAMS[start:]) for start in range(len(_PROGRAMS) + 1))
    folders = (each for each in below if each.parts[-2:] == _PROGRAMS[-2:] and is_inside(each, root))
    return sorted(path.stem for folder in folders for path in folder.glob("[!_.]*.py"))


def _is_damaged(path: Path) -> bool:
    try:
        read_json(path)
    except BadInput:
        return True
    return False
