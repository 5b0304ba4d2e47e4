"""Reads JSON bodies, which may have any shape."""

import functools
from typing import Any

Json = dict[str, Any]
FieldPath = tuple[str, ...]


class Denied(Exception):
    """A request that the gateway answers itself, with an error."""

    def __init__(self, status: int, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.reason = status, reason


def dig(value: object, *path: str) -> Any:
    """The value at `path`, or None wherever the JSON has another shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: object) -> list[Json]:
    """The objects in a list. Gemini takes a lone object for a list of one."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if isinstance(value, dict) else []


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


def snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)
