"""A document as the page gets it: JSON, or an object with an `error` if it cannot be made."""

import json
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from tiltyard.core.errors import TiltyardError


def error_text(path: Path, error: Exception) -> str:
    return str(error) if isinstance(error, TiltyardError) else f"{path}: cannot show it: {error!r}"


def encoded(make: Callable[[], object | None], about: Path) -> str:
    try:
        document = make()
        if document is None:
            return json.dumps({"error": "There is nothing at this address."})
        return json.dumps(document, default=_fields, separators=(",", ":"), allow_nan=False)
    except Exception as error:  # noqa: BLE001 - a plug-in can raise anything, and the page should say what
        return json.dumps({"error": error_text(about, error)})


def _fields(value: object) -> object:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else vars(value)
