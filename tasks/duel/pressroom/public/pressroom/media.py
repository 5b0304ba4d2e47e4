"""Pictures and attachments."""

import os
import re
from pathlib import Path

from . import Refusal

UPLOAD = re.compile(r"(?:[\w-]{1,40}/){0,3}[\w-][\w.-]{0,80}\.\w{1,8}", re.ASCII)
TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".gif": "image/gif", ".pdf": "application/pdf"}


def destination(home: Path, path: str) -> Path:
    if not UPLOAD.fullmatch(path):
        raise Refusal(400, "Use a name like 2024/spring/beans.png.")
    return home / "media" / path


def read(home: Path, path: str) -> tuple[str, bytes]:
    """Return a file's content type and its content."""
    file = Path(os.path.normpath(home / "media" / path))
    if not file.is_relative_to(home) or not os.path.isfile(file):
        raise Refusal(404, "There is no such file.")
    return TYPES.get(file.suffix.lower(), "application/octet-stream"), file.read_bytes()
