"""Reads an entrant with all its files, so that it can play on a machine that has none of them."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from tiltyard.compose import plugins
from tiltyard.compose.entrant_files import SUFFIXES, EntrantEntry, EntrantSpec, parse_word, read_entry
from tiltyard.compose.entrants import MODEL_HARNESSES, game_harnesses
from tiltyard.compose.requirements import read_program_folder
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Tree
from tiltyard.core.validation import Location, validate
from tiltyard.store.trees import read_file, read_yaml_files


@dataclass(frozen=True)
class EntrantSource:
    """`text` is what the season calls it. If it names a file, `path` is that file, and `files` are keyed by path.

    A bot has no `entry`. `swept` tells what a sweep has changed in it.
    """

    text: str
    entry: EntrantEntry | None = None
    path: str = ""
    files: Tree = field(default_factory=dict)
    inline: bool = False
    swept: str = ""

    @property
    def free(self) -> bool:
        return self.entry is None

    def write_to(self, root: Path) -> str | EntrantEntry:
        """Writes the files under `root`, and returns the entrant as `compose` takes it."""
        for name, file in self.files.items():
            target = Path(f"{root}{name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            target.chmod(0o700 if file.executable else 0o600)
        if self.entry and (self.inline or self.swept):
            (folder := Path(f"{root}{self.entry.folder}")).mkdir(parents=True, exist_ok=True)
            return replace(self.entry, folder=folder)
        return f"{'cmd:' * self.text.startswith('cmd:')}{root}{self.path}" if self.path else self.text


@dataclass(frozen=True)
class _Places:
    """Where an entry's keys were written, in a form that can be sent to another process."""

    known: Mapping[Location, str] = field(compare=False)

    def __call__(self, location: Location) -> str:
        return next(self.known[at] for n in range(len(location), -1, -1) if (at := location[:n]) in self.known)


def _portable(entry: EntrantEntry) -> EntrantEntry:
    given = entry.spec.model_dump(exclude_unset=True)
    inner = [(key, name) for key, value in given.items() if isinstance(value, dict) for name in value]
    locations: list[Location] = [(), *((key,) for key in given), *inner]
    where = _Places({at: entry.where(at) for at in locations})
    return replace(entry, where=where, folder=Path(os.path.abspath(entry.folder)))


def read_source(text: str, folder: Path) -> EntrantSource:
    """Paths are relative to `folder`. Whether it can play is checked later, on the machine where it will."""
    if text.startswith("bot:"):
        return EntrantSource(text)
    if text.startswith("cmd:"):
        path = _existing(folder, text.removeprefix("cmd:"))
        entry = replace(parse_word(f"cmd:{os.path.relpath(path, folder)}"), name=text, folder=folder)
        return EntrantSource(text, _portable(entry), str(path), _snapshot(path))
    if not text.lower().endswith(SUFFIXES) and (":" in text or not os.path.isfile(folder / text)):
        return EntrantSource(text, _portable(replace(parse_word(text), folder=folder)))
    file = read_file(path := _existing(folder, text))
    if file.content.startswith((b"#!", b"\x7fELF")):
        raise BadInput(f"{text} is a program, not an entrant file. Write cmd:{text}")
    entry = _portable(read_entry(str(path)))
    return EntrantSource(text, entry, str(path), {str(path): file} | _named_files(entry))


def inline_source(keys: Mapping[str, JsonValue], where: Callable[[Location], str], folder: Path) -> EntrantSource:
    """From the keys of an entrant file. With no name, it is called as it would be on the command line."""
    spec = validate(EntrantSpec, keys, where)
    word = ":".join(filter(None, (spec.harness, spec.command or spec.model))) + f"@{spec.effort}" * bool(spec.effort)
    entry = _portable(EntrantEntry(spec.name or word, spec, where, folder))
    return EntrantSource(entry.name, entry, files=_named_files(entry), inline=True)


def changed_source(source: EntrantSource, changes: Mapping[Location, tuple[JsonValue, str]]) -> EntrantSource:
    """Each change has a value, and the place where it was written."""
    assert source.entry
    entry, keys = source.entry, source.entry.spec.model_dump(exclude_unset=True, by_alias=True)
    for location, (value, place) in changes.items():
        inside: Any = keys
        for key in location[:-1]:
            if not isinstance(inside := inside.setdefault(key, {}), dict):
                raise BadInput(f'{place}: the option "{key}" has no keys inside it. Sweep it whole.')
        inside[location[-1]] = value

    def where(at: Location) -> str:
        within = (place for changed, (_, place) in changes.items() if at and at[: len(changed)] == changed[: len(at)])
        return next(within, None) or entry.where(at)

    varied = _portable(replace(entry, spec=validate(EntrantSpec, keys, where), where=where))
    return replace(source, entry=varied, files={**source.files, **_named_files(varied, source.files)})


def _named_files(entry: EntrantEntry, known: Tree | None = None) -> dict[str, File]:
    """Those that it names by a relative path, unless they are `known` already."""
    spec, files = entry.spec, dict[str, File]()
    for key, given in (("command", spec.command), ("brief", spec.brief)):
        if given and not given.startswith(("/", "~")) and not (known and key == "command"):
            with errors_at(entry.where((key,))):
                files |= _snapshot(_existing(entry.folder, given))
    return files | _yaml_option_files(entry) | ({} if known else _plug_in_files(entry.folder, spec.harness))


def _yaml_option_files(entry: EntrantEntry) -> dict[str, File]:
    """Those that a game's own harness reads, such as a defender's rules."""
    harness, files = entry.spec.harness.lower(), dict[str, File]()
    game = game_harnesses().get(harness) if entry.spec.options and harness not in ("cmd", *MODEL_HARNESSES) else None
    for key in game.harnesses[harness].yaml_options if game else ():
        if isinstance(given := entry.spec.options.get(key), str) and given and not given.startswith(("/", "~")):
            with errors_at(entry.where(("options", key))):
                path = _existing(entry.folder, given.strip())
                files |= {str(path / name): File(content) for name, content in read_yaml_files(path).files}
    return files


def _plug_in_files(folder: Path, harness: str) -> dict[str, File]:
    """A plug-in that is beside its entrant file may import any module or package that is there too."""
    if not plugins.is_in(str(folder := Path(os.path.abspath(folder))), harness):
        return {}
    own = folder / harness.partition(":")[0].partition(".")[0]
    paths = {*folder.glob("*.py"), *(each.parent for each in folder.glob("*/__init__.py")), *[own] * own.is_dir()}
    return {name: file for path in sorted(paths) for name, file in _snapshot(path).items()}


@contextlib.contextmanager
def errors_at(place: str) -> Iterator[None]:
    """An error that already has a place in the same file keeps it."""
    try:
        yield
    except BadInput as error:
        placed = str(error).startswith(f"{place.partition(':')[0]}:")
        raise BadInput(str(error) if placed else f"{place}: {error}") from None


def _existing(folder: Path, given: str) -> Path:
    path = Path(os.path.abspath(folder / os.path.expanduser(given)))
    if not given or not os.path.exists(path):
        raise BadInput(f"{path}: no such file or folder. A path is relative to the file that gives it.")
    return path


def _snapshot(path: Path) -> dict[str, File]:
    if not path.is_dir():
        return {str(path): read_file(path)}
    return {str(path / name): file for name, file in read_program_folder(path).items()}
