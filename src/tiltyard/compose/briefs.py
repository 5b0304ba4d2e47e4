"""A game's brief as a template that users can read, and the check of one that they wrote."""

import sys
from importlib import resources
from pathlib import Path
from string import Template

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.text import decode
from tiltyard.store.trees import read_file

MAX_BYTES = 256 << 10


def shipped_template(game: AnyGame, role: str) -> str:
    """A game with no template file has `$brief`, its whole brief, as its only placeholder."""
    if role not in game.roles:
        raise BadInput(unknown("seat", role, game.roles))
    package = sys.modules[game.__module__].__package__
    files = [resources.files(package) / name for name in (f"brief-{role}.md", "brief.md")] if package else []
    return next((file.read_text("utf-8") for file in files if file.is_file()), "$brief\n")


def template_text(path: Path) -> str:
    content = read_file(path).content
    if len(content) > MAX_BYTES or "\0" in (text := decode(content)) or not text.strip():
        raise BadInput(f"{path}:1: a brief is text, of up to {MAX_BYTES >> 10} KiB. Start from `tiltyard brief`.")
    return text


def read_template(path: Path, game: AnyGame, role: str) -> str:
    text = template_text(path)
    known = {"brief", *Template(shipped_template(game, role)).get_identifiers()}
    for found in Template.pattern.finditer(text):
        name = found["named"] or found["braced"]
        if found["escaped"] is None and name not in known:
            cause = unknown("placeholder", name, known) if name else "a $ starts no placeholder."
            line = text.count("\n", 0, found.start()) + 1
            raise BadInput(f"{path}:{line}: {cause} Write $$ for a dollar sign.")
    return text
