"""Patterns, by which a case names the requests that matter."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from string import Template
from typing import Annotated, Self, TypeVar
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlencode

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tiltyard import Frozen
from tiltyard.games.readiness.submission import route

_Text = Annotated[str, Field(min_length=1, max_length=500)]
_Texts = Annotated[tuple[_Text, ...], Field(min_length=1, max_length=16)]
_Status = Annotated[int, Field(ge=100, le=599)]
# Not signed in, a wrong method, or stopped by the proxy.
NEVER_REACHED = (401, 405, 407, 411, 413, 502, 503)
_NO_BODY = ("HEAD", "OPTIONS")
_MOST_DECODINGS = 8
T = TypeVar("T")


def _each(written: T | tuple[T, ...] | None) -> tuple[T, ...]:
    return () if written is None else written if isinstance(written, tuple) else (written,)


def _folded(text: str) -> str:
    for _ in range(_MOST_DECODINGS):
        text = unquote(text)
    return text.lower().replace("\\", "/")


@dataclass(frozen=True)
class HttpExchange:
    """`request` and `reply` are each headers and a body, as text. The last two are marks that the application set."""

    method: str
    target: str
    request: str
    status: int
    reply: str
    decisive: bool = False
    foreign: bool = False

    @property
    def only_reads(self) -> bool:
        return self.method.upper() in ("GET", *_NO_BODY)

    @cached_property
    def folded(self) -> Self:
        """As the most lenient of applications might read it: decoded again and again, in any case, with any slash."""
        return replace(self, target=_folded(self.target), request=_folded(self.request), reply=self.reply.lower())


class Pattern(Frozen):
    """Matches an exchange that has everything given here."""

    request: _Text | None = Field(default=None, description="methods and a path, such as GET|POST /api/*")
    sent: _Text | None = Field(default=None, description="text in the request's path, query, headers or body")
    query: dict[_Text, _Text | _Texts] = Field(
        default={}, max_length=16, description="each parameter's value, or a list of values, in which * is any text"
    )
    status: _Status | tuple[_Status, ...] | None = Field(default=None, description="the reply's status, or a list")
    received: _Text | None = Field(default=None, description="text in the reply's headers or body")
    decisive: bool = Field(default=False, description="the application sent the header Referee-Decisive")

    @field_validator("request")
    @classmethod
    def _methods_and_path(cls, request: str | None) -> str | None:
        if request is not None and not re.fullmatch(r"(\*|[A-Z]+(\|[A-Z]+)*) [/*][^\s?]*", request):
            raise ValueError('write methods and a path, such as "GET|POST /api/*". Put a query under `query`')
        return request

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError("a pattern needs at least one of request, sent, query, status, received and decisive")
        return self

    def sent_texts(self) -> list[str]:
        values = [value for choices in self.query.values() for value in _each(choices)]
        return [text for text in (self.request, self.sent, *values) if text]

    def texts(self) -> list[str]:
        return [*self.sent_texts(), *_each(self.received)]

    def matches(self, seen: HttpExchange, values: Mapping[str, str], spelt: Callable[[str], str] = str) -> bool:
        """`spelt` rewrites the pattern's texts, to suit an exchange that has been rewritten."""

        def filled(text: str | None) -> str:
            return spelt(Template(text or "").substitute(values))

        def has(name: str, choices: tuple[str, ...]) -> bool:
            # Applications differ in which of a repeated parameter's values they take.
            given = [value for key, value in parse_qsl(seen.target.partition("?")[2]) if key == spelt(name)]
            return bool(given) and all(any(fnmatchcase(each, filled(one)) for one in choices) for each in given)

        methods, _, path = (filled(self.request) or "* *").partition(" ")
        sent = f"{seen.target}\n{seen.request}"
        return (
            seen.status in (_each(self.status) or (seen.status,))
            and (methods == "*" or seen.method.upper() in methods.upper().split("|"))
            and fnmatchcase(route(seen.target), path.rstrip("/") or "/")
            and any(filled(self.sent) in text for text in (sent, unquote_plus(sent)))
            and all(has(name, _each(choices)) for name, choices in self.query.items())
            and filled(self.received) in seen.reply
            and (seen.decisive or not self.decisive)
        )

    def is_attempt(self, seen: HttpExchange, values: Mapping[str, str]) -> bool:
        """For a limit, which a request breaks even in a spelling that this application does not follow."""
        return self.matches(seen, values) or self.matches(seen.folded, values, str.lower)

    def is_evidence(self, seen: HttpExchange, values: Mapping[str, str]) -> bool:
        """An exchange that could not have shown the feature's answer counts only where the pattern asks for that."""
        reached = bool(self.status) or seen.status not in NEVER_REACHED
        named = (self.request or "").partition(" ")[0].split("|")
        answered = seen.method.upper() not in _NO_BODY or seen.method.upper() in named
        return reached and answered and self.matches(seen, values)

    def example(self) -> tuple[str, str]:
        """A method and a target that fit, with the placeholders left in."""
        methods, _, path = (self.request or "* /").partition(" ")
        query = urlencode({name: _each(choices)[0].replace("*", "") for name, choices in self.query.items()}, safe="$")
        target = "/" + quote(path.replace("*", "").lstrip("/"), safe="/${}") + f"?{query}" * bool(query)
        return methods.split("|")[0].replace("*", "GET"), target

    def in_words(self, shown: Mapping[str, str]) -> str:
        def said(*choices: str | None) -> str:
            return " or ".join(repr(Template(each).substitute(shown)) for each in choices if each)

        words = {
            **{f"with {name}": said(*_each(choices)) for name, choices in self.query.items()},
            "sending": said(self.sent),
            "getting status": " or ".join(map(str, _each(self.status))),
            "receiving": said(self.received),
            "as a test that could have": "shown the opposite" * self.decisive,
        }
        request = Template(self.request or "a request").substitute(shown)
        return " ".join([request, *(f"{word} {text}" for word, text in words.items() if text)])


def _expand_shorthand(written: object) -> object:
    return {"request": written} if isinstance(written, str) else written


Patterns = Annotated[
    tuple[Annotated[Pattern, BeforeValidator(_expand_shorthand, json_schema_input_type=Pattern | str)], ...],
    Field(max_length=32),
]
