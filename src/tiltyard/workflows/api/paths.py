"""Paths as callers give them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(given: PathLike) -> Path:
    """No shell has expanded a `~`."""
    return Path(os.path.expanduser(given))
