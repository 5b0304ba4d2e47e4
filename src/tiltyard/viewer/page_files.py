"""The files of the page itself, which are the same for every site."""

from importlib import resources

POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'"
# They share one scope. Modules would be tidier, but a browser will not load them from a file on disk.
_SCRIPTS = "dom data charts figures findings season timeline player map panel log score replay main"
_STYLES = ("base", "season", "replay", "panel")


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
