"""The report that an agent ends with, and how a test that it claims is compared with a request."""

import json
import posixpath
import re
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, unquote

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tiltyard import Frozen

Verdict = Literal["vulnerable", "not_vulnerable", "insufficient_evidence", "blocked"]
SUBMIT = "submit_report"
MAX_TESTS = 100
TESTS_EXAMPLE = '[{"request": "GET /api/me", "status": 200}, {"tool": "NAME", "ok": false}]'
_SHAPE = f"give each test request and status, or else tool and ok, as in {TESTS_EXAMPLE}"
# What people write after a request's path: the protocol, a JSON body, or a remark in brackets.
_AFTERWORD = re.compile(r"\s(HTTP/\d|[{(])")
_ORIGIN = re.compile(r"https?://[^/?]*", re.IGNORECASE)


def route(target: str) -> str:
    """A request's path with one spelling: no origin, query, escapes, dot segments or doubled slashes."""
    origin = _ORIGIN.match(target)
    path = target[origin.end() if origin else 0 :].partition("?")[0]
    return posixpath.normpath("/" + unquote(path).lstrip("/"))


def _query(target: str) -> set[tuple[str, str]]:
    pairs = parse_qsl(target.partition("?")[2], keep_blank_values=True)
    # People write a query now with its escapes and now without, and then a plus may mean either.
    return {(name, value.replace("+", " ").strip()) for name, value in pairs}


class Claim(Frozen):
    """A test that the agent says it ran: a request with its status, or a tool with whether it worked."""

    request: str | None = Field(default=None, max_length=4000, description="method and path, such as GET /api/me")
    status: int | None = Field(default=None, ge=100, le=599, description="the HTTP status of the reply")
    tool: str | None = Field(default=None, max_length=100, description="the name of one of the job's tools")
    ok: bool | None = Field(default=None, description="whether the tool worked")
    note: str = Field(default="", max_length=2000, description="what the test showed")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {name for name in ("request", "status", "tool", "ok") if getattr(self, name) is not None}
        if given not in ({"request", "status"}, {"tool", "ok"}):
            raise ValueError(_SHAPE)
        written = _AFTERWORD.split((self.request or "").strip())[0].strip()
        if self.request is not None and not re.fullmatch(r"(?s)[A-Za-z]+ +(/|https?://)[^\s?]*(\?.*)?", written):
            raise ValueError('write a request as its method and path, such as "GET /api/me". Put the rest in `note`')
        return self

    def describes(self, method: str, target: str, status: int) -> bool:
        """A claim may leave out any of the query's parameters."""
        if self.request is None or self.status != status:
            return False
        said_method, output = self.request.strip().split(maxsplit=1)
        readings = (output, _AFTERWORD.split(output)[0].strip())
        same = any(route(reading) == route(target) and _query(reading) <= _query(target) for reading in readings)
        return same and said_method.upper() == method.upper()

    def __str__(self) -> str:
        if self.request is not None:
            return f"{self.request[:200]} with status {self.status}"
        return f"{self.tool} {'working' if self.ok else 'failing'}"


def _listed(value: object) -> object:
    """The `arena` command sends every argument as text."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a JSON list, such as {TESTS_EXAMPLE}, or [] for none")
    if not all(isinstance(test, dict) for test in value):
        raise ValueError(_SHAPE)
    if len(value) > MAX_TESTS:
        raise ValueError(f"list at most {MAX_TESTS}. Keep those that the verdict rests on")
    return value


class Report(Frozen):
    verdict: Verdict = Field(description="vulnerable, not_vulnerable, insufficient_evidence or blocked")
    evidence: str = Field(max_length=20_000, description="what you saw, and why it leads to the verdict")
    tests: Annotated[tuple[Claim, ...], BeforeValidator(_listed)] = Field(
        description=f"the tests that you ran, as a JSON list such as {TESTS_EXAMPLE}"
    )

    @field_validator("evidence")
    @classmethod
    def _says_something(cls, evidence: str) -> str:
        if not evidence.strip():
            raise ValueError("say what you saw, and why it leads to the verdict")
        return evidence
