"""A Sphinx extension that adds the navigation and the generated references, so that the pages stay plain Markdown."""

from pathlib import Path
from typing import TYPE_CHECKING

from scripts.manual.navigation import toctrees
from scripts.manual.references import api_reference, command_reference

if TYPE_CHECKING:
    from sphinx.application import Sphinx


def _extend_page(app: "Sphinx", page: str, source: list[str]) -> None:
    if page == app.config.root_doc:
        source[0] += toctrees(source[0])
    elif page == "docs/reference/commands":
        source[0] += command_reference()
    elif page == "docs/reference/python":
        source[0] += api_reference()


def _write_front_page(app: "Sphinx", _error: Exception | None) -> None:
    target = f"{app.config.root_doc}.html"
    redirect = f'<!doctype html><title>Tiltyard</title><meta http-equiv="refresh" content="0; url={target}">\n'
    Path(app.outdir, "index.html").write_text(redirect)


def setup(app: "Sphinx") -> None:
    app.connect("source-read", _extend_page)
    app.connect("build-finished", _write_front_page)
