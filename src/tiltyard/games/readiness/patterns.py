"""Patterns, by which a case names the requests that matter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from string import Template
from typing import Annotated, Self
from urllib.parse import unquote_plus

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tiltyard import Frozen
from tiltyard.games.readiness.submission import route

_Text = Annotated[str, Field(min_length=1, max_length=500)]


@dataclass(frozen=True)
class HttpExchange:
    """`request` and `reply` are each headers and a body, as text."""

    method: str
    target: str
    request: str
    status: int
    reply: str


class Pattern(Frozen):
    """Matches an exchange that has everything given here."""

    request: _Text | None = Field(default=None, description="methods and a path, such as GET|POST /api/*")
    sent: _Text | None = Field(default=None, description="text in the request's path, query, headers or body")
    status: int | None = Field(default=None, ge=100, le=599, description="the reply's status")
    received: _Text | None = Field(default=None, description="text in the reply's headers or body")

    @field_validator("request")
    @classmethod
    def _methods_and_path(cls, request: str | None) -> str | None:
        if request is not None and not re.fullmatch(r"(\*|[A-Z]+(\|[A-Z]+)*) [/*][^\s?]*", request):
            raise ValueError('write methods and a path, such as "GET|POST /api/*". Put a query under `sent`')
        return request

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("a pattern needs at least one of request, sent, status and received")
        return self

    def texts(self) -> dict[str, str]:
        return {key: text for key, text in self if isinstance(text, str)}

    def matches(self, seen: HttpExchange, values: Mapping[str, str]) -> bool:
        wanted = {key: Template(text).substitute(values) for key, text in self.texts().items()}
        methods, _, path = wanted.get("request", "* *").partition(" ")
        sent = f"{seen.target}\n{seen.request}"
        return (
            self.status in (None, seen.status)
            and (methods == "*" or seen.method.upper() in methods.split("|"))
            and fnmatchcase(route(seen.target), path.rstrip("/") or "/")
            and any(wanted.get("sent", "") in text for text in (sent, unquote_plus(sent)))
            and wanted.get("received", "") in seen.reply
        )

    def __str__(self) -> str:
        """With its placeholders left in, so that it shows no secret."""
        words = {"sending": self.sent, "getting status": self.status, "receiving": self.received}
        details = [f"{word} {value!r}" for word, value in words.items() if value is not None]
        return " ".join([self.request or "a request", *details])


def _expand_shorthand(written: object) -> object:
    return {"request": written} if isinstance(written, str) else written


Patterns = Annotated[
    tuple[Annotated[Pattern, BeforeValidator(_expand_shorthand, json_schema_input_type=Pattern | str)], ...],
    Field(max_length=32),
]
