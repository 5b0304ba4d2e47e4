"""An entry is an entrant as the user wrote it, in a word or a file. Reading one starts nothing and needs no key."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from tiltyard.core.agent import EFFORTS
from tiltyard.core.errors import BadInput
from tiltyard.core.models import Prices, Provider
from tiltyard.core.topology import Packages
from tiltyard.core.validation import Location, validate
from tiltyard.core.values import Frozen, matching, storable
from tiltyard.store import documents
from tiltyard.store.trees import read_file

SUFFIXES = (".yaml", ".yml")


def _text(value: object) -> object:
    """YAML reads `name: 2026` as a number. A fraction stays an error, since 4.10 would lose its zero."""
    if isinstance(value, str):
        return storable(value).strip()
    return str(value) if type(value) is int else value


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


OneLine = Annotated[str, BeforeValidator(_text), matching(r"[^\x00-\x1f]{1,4096}", "one line of text")]
ModelName = Annotated[str, BeforeValidator(_text), matching(r"[!-~]{1,200}", "a model's name, such as gpt-4o")]


class OtherModel(Frozen):
    model: ModelName
    prices: Prices | None = None


class EntrantSpec(Frozen):
    """The keys of an entrant file."""

    version: Annotated[Literal[1], BeforeValidator(lambda given: 1 if given == "1" else given)] = 1
    name: OneLine | None = None
    harness: OneLine
    model: ModelName | None = None
    effort: Annotated[str, BeforeValidator(_word)] | None = None
    provider: Provider | None = None
    prices: Prices | None = None
    other_models: tuple[
        Annotated[OtherModel, BeforeValidator(lambda given: {"model": given} if isinstance(given, str) else given)], ...
    ] = ()
    options: dict[str, JsonValue] = Field(default_factory=dict)
    command: OneLine | None = None
    brief: OneLine | None = None
    packages: Packages = Packages()


@dataclass(frozen=True)
class EntrantEntry:
    """`where` places a key for an error message, and paths are relative to `folder`."""

    name: str
    spec: EntrantSpec
    where: Callable[[Location], str]
    folder: Path

    def blame(self, key: str, cause: object) -> BadInput:
        return BadInput(f"{self.where(tuple(key.split('.')))}: {cause}")

    def path(self, given: str) -> Path:
        return self.folder / _expanded(given)


def is_file(given: str) -> bool:
    """An entrant file is known by its suffix, or by being there."""
    if given.lower().endswith(SUFFIXES):
        return not given.startswith("cmd:")
    return ":" not in given and os.path.isfile(_expanded(given))


def read_entry(given: str) -> EntrantEntry:
    """`bot:NAME` is not an entry: bots are the game's."""
    return _read_file(_expanded(given)) if is_file(given) else parse_word(given)


def _expanded(given: str) -> Path:
    return Path(given if "\0" in given else os.path.expanduser(given))


def parse_word(word: str) -> EntrantEntry:
    """`cmd:PATH`, `HARNESS:MODEL[@EFFORT]`, or a plug-in's name alone."""
    harness, colon, rest = word.partition(":")
    model, at, effort = rest.rpartition("@")
    fields = {"harness": harness}
    name = storable(word)
    if colon and not rest:
        raise BadInput(f"{name[:200]}: name {'a program' if harness == 'cmd' else 'a model'} after the colon.")
    if harness == "cmd" and colon:
        fields["command"] = rest
    elif at and effort.lower() in EFFORTS:
        fields |= {"model": model, "effort": effort}
    elif colon:
        fields["model"] = rest

    def where(_: Location) -> str:
        return name[:200] or '""'

    return EntrantEntry(name, validate(EntrantSpec, fields, where), where, Path())


def _read_file(path: Path) -> EntrantEntry:
    if not os.path.exists(path):
        raise BadInput(f"{storable(str(path))}: no such entrant file. Check the path.")
    content = read_file(path).content
    if content.startswith((b"#!", b"\x7fELF")) and path.suffix.lower() not in SUFFIXES:
        raise BadInput(f"{path}: this is a program, not an entrant file. Write cmd:{path}")
    document = documents.parse(content, str(path))
    spec = document.read_as(EntrantSpec)
    return EntrantEntry(spec.name or storable(path.stem), spec, document.where, path.parent)
