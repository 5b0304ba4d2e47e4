"""The `service` key of a duel task."""

from typing import Annotated

from pydantic import Field

from tiltyard.core.values import Frozen, matching

PlainPath = Annotated[str, matching(r"(/[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}){2,8}", "a plain absolute path")]
Command = Annotated[str, Field(max_length=4000), matching(r"[^\0]*[^\0\s][^\0]*", "a command")]


class ServiceSpec(Frozen):
    start: Command
    build: Command | None = None
    ports: tuple[Annotated[int, Field(ge=1024, le=65535)], ...] = Field(min_length=1, max_length=16)
    vendor: tuple[PlainPath, ...] = Field(default=(), max_length=16)
