"""What an import writes for people to read: names, task files and warnings."""

import hashlib
import io
import re
import unicodedata
from collections.abc import Container, Mapping
from itertools import count

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString, SingleQuotedScalarString

from tiltyard.core.task import File
from tiltyard.core.values import storable

MAX_NAME = 48
_LINE = 100


def valid_name(text: str, *, taken: Container[str] = (), longest: int = MAX_NAME, fallback: str = "task") -> str:
    """The nearest name of a-z, 0-9, - and _ that is not taken. One that is cut short ends in a hash of the whole."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    name = re.sub(r"[^a-z0-9_]+", "-", unaccented.lower()).strip("-_") or fallback
    if len(name) > longest:
        name = f"{name[: longest - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    numbered = (f"{name[: longest - 1 - len(str(number))]}-{number}" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def task_yaml(keys: Mapping[str, object]) -> File:
    """Keys keep their order, and those set to None are left out. Text reads back as it was, whatever it holds."""
    writer = YAML()
    writer.width = 1 << 20
    writer.indent(mapping=2, sequence=4, offset=2)
    sections = []
    for key, value in keys.items():
        if value is not None:
            writer.dump(CommentedMap({key: _styled(value, top=True)}), written := io.StringIO())
            sections.append(written.getvalue())
    text = ""
    for before, section in zip(["", *sections], sections, strict=False):
        text += ("\n" if before and (before + section).count("\n") > 2 else "") + section
    return File(text.encode())


def _styled(value: object, *, top: bool = False) -> object:
    """What is short goes on one line, and a script keeps its lines."""
    collection: CommentedMap | CommentedSeq
    if isinstance(value, str):
        return _text(storable(value))
    if isinstance(value, Mapping):
        collection = CommentedMap({_styled(k): _styled(inner) for k, inner in value.items() if inner is not None})
    elif isinstance(value, list | tuple):
        collection = CommentedSeq(map(_styled, value))
    else:
        return value
    if not top and len(shown := repr(value).replace("'", "")) <= _LINE and "\\n" not in shown:
        collection.fa.set_flow_style()
    return collection


def _text(text: str) -> object:
    if re.fullmatch(r"[\w/][\w ./@=+()<>,:;'*$-]*", text, re.ASCII):
        return text
    lines = text.split("\n")
    if len(lines) > 1 and text[0] not in " \n" and not text.endswith("\n\n") and all(map(str.isprintable, lines)):
        return LiteralScalarString(text)
    needs_escapes = text.isprintable() and bool({'"', "\\"} & set(text))
    return SingleQuotedScalarString(text) if needs_escapes else DoubleQuotedScalarString(text)


class Notes:
    """Warnings, gathered so that fifty hosts with one difference make one line."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, subject: object = "") -> None:
        subjects = self._subjects.setdefault(sentence, {})
        if subject:
            subjects[str(subject)[:200]] = None

    def lines(self) -> tuple[str, ...]:
        listed = ((sentence, abridged(list(subjects), 6)) for sentence, subjects in self._subjects.items())
        return tuple(f"{sentence}: {subjects}." if subjects else f"{sentence}." for sentence, subjects in listed)


def abridged(names: list[str], shown: int = 5) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
