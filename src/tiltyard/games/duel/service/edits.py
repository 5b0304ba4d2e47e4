"""The small changes to a service's source by which a pool's flaws are planted, fixed and switched off."""

import json
from collections.abc import Iterable
from importlib import resources
from shlex import quote
from typing import Annotated, Self

from pydantic import Field, model_validator

from tiltyard.core.values import Frozen
from tiltyard.games.duel import programs
from tiltyard.games.duel.service.spec import SourcePath

Snippet = Annotated[str, Field(min_length=1, max_length=4000)]


class SourceEdit(Frozen):
    """`old` must be in the file once, and `new` once afterwards, so that the edit can be undone."""

    file: SourcePath
    old: Snippet
    new: Snippet

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.old == self.new:
            raise ValueError('"old" and "new" are the same. Change one')
        return self


SourceEdits = Annotated[tuple[SourceEdit, ...], Field(max_length=16)]


def undone(edits: Iterable[SourceEdit]) -> list[SourceEdit]:
    return [SourceEdit(file=edit.file, old=edit.new, new=edit.old) for edit in edits][::-1]


def as_input(edits: Iterable[SourceEdit]) -> bytes:
    return json.dumps([edit.model_dump() for edit in edits]).encode()


def python_command(program: str) -> str:
    """Runs one of the game's programs without storing it in the host. It takes edits on standard input."""
    return f"python3 -ISc {quote((resources.files(programs) / program).read_text('utf-8'))}"
