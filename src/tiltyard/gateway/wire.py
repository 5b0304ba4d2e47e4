"""What the gateway and the scripted server both need of the four APIs: their paths and their errors."""

import functools
import re
from dataclasses import dataclass
from typing import Any, Literal

from tiltyard.core.models import Api

Json = dict[str, Any]
Purpose = Literal["generate", "count", "compact"]
CONTROL_HEADER = "x-tiltyard-control"

_PATHS: dict[str, tuple[Api, Purpose]] = {
    "/v1/responses": ("responses", "generate"),
    "/v1/responses/input_tokens": ("responses", "count"),
    "/v1/responses/compact": ("responses", "compact"),
    "/v1/chat/completions": ("chat", "generate"),
    "/v1/messages": ("messages", "generate"),
    "/v1/messages/count_tokens": ("messages", "count"),
}
_GEMINI = re.compile(r"/v1(?:beta)?/models/([\w.-]+):(generateContent|streamGenerateContent|countTokens)", re.ASCII)
_ERROR_NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    402: ("billing_error", "FAILED_PRECONDITION"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
    529: ("overloaded_error", "UNAVAILABLE"),
}


@dataclass(frozen=True)
class Route:
    """Only Gemini has the `model` in the path."""

    path: str
    api: Api
    purpose: Purpose
    model: str | None = None


class Denied(Exception):
    """A request that the gateway answers itself, with an error."""

    def __init__(self, status: int, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.reason = status, reason


def route(path: str) -> Route | None:
    if found := _GEMINI.fullmatch(path):
        return Route(path, "gemini", "count" if found[2] == "countTokens" else "generate", found[1])
    return Route(path, *_PATHS[path]) if path in _PATHS else None


def error_body(api: Api, status: int, message: str, code: str | None = None) -> Json:
    name, google_name = _ERROR_NAMES.get(status, ("api_error", "INTERNAL") if status >= 500 else _ERROR_NAMES[400])
    if api == "gemini":
        return {"error": {"code": status, "message": message, "status": google_name}}
    if api == "messages":
        return {"type": "error", "error": {"type": name, "message": message}}
    return {"error": {"message": message, "type": name, "param": None, "code": code}}


def dig(value: object, *path: str) -> Any:
    """The value at `path`, or None wherever the JSON has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: object) -> list[Json]:
    """The objects in a list. Gemini takes a lone object for a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def fold(name: str) -> str:
    """A key without case or underscores, as Gemini and some compatible servers read it."""
    return _fold(name) if len(name) < 64 else name.casefold()


@functools.lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return name.casefold().replace("_", "")


def folded(node: Json) -> Json:
    fields = {fold(key): value for key, value in node.items()}
    if len(fields) < len(node):
        raise Denied(400, "syntax", "an object has the same key in two spellings")
    return fields
