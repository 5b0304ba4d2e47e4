"""What the page loads: its own files, which are the same for every site, and documents in JSON."""

import json
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from pydantic import BaseModel

from tiltyard.core.errors import TiltyardError

POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'"
# They share one scope. Modules would be tidier, but a browser will not load them from a file on disk.
_SCRIPTS = (
    "dom data place lists figures findings episodes season "
    "timeline player map panel log score details heading replay conversation search main"
)
_STYLES = ("base", "season", "replay", "panel", "conversation")


def shell(*, served: bool) -> dict[str, bytes]:
    """Static pages carry their policy in the page, since nothing may be there to send it as a header."""
    assets = resources.files(__package__) / "assets"
    head = (
        '<meta name="served">' if served else f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    ).encode()
    return {
        "index.html": (assets / "index.html").read_bytes().replace(b"<!-- site -->", head),
        "viewer.js": b'"use strict";\n' + b"\n".join((assets / f"{name}.js").read_bytes() for name in _SCRIPTS.split()),
        "viewer.css": b"\n".join((assets / f"{name}.css").read_bytes() for name in _STYLES),
        "icon.svg": (assets / "icon.svg").read_bytes(),
    }


def error_text(path: Path, error: Exception) -> str:
    return str(error) if isinstance(error, TiltyardError) else f"{path}: cannot show it: {error!r}"


def encoded(make: Callable[[], object | None], about: Path) -> str:
    """A document that cannot be made is an object with an `error`."""
    try:
        document = make()
        if document is None:
            return json.dumps({"error": "There is nothing at this address."})
        return json.dumps(document, default=_fields, separators=(",", ":"), allow_nan=False)
    except Exception as error:  # noqa: BLE001 - a plug-in can raise anything, and the page should say what
        return json.dumps({"error": error_text(about, error)})


def _fields(value: object) -> object:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else vars(value)
