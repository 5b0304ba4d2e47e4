"""Keeps the keys that people store beside an agent's code out of its seat, where a model could read them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tiltyard.core.task import File, Tree
from tiltyard.core.text import for_linux

# Logins for registries and servers, which a seat cannot reach.
_LOGINS = frozenset({".netrc", ".npmrc", ".pypirc", ".git-credentials"})
_SETTINGS_FILE = re.compile(r"\.env(rc|\..*)?|.*\.env")
# Also in a comment, where an old key is often kept. A short value, a path or a variable is taken for a setting.
_KEY = re.compile(
    rb"""\b(\w{0,100}(?:KEY|TOKEN|SECRET)(?:_\w{1,20})?)([ \t]*=[ \t]*["']?)\w[\w.+/=:-]{19,}""", re.IGNORECASE
)


def without_credentials(files: Tree, environment: Mapping[str, str]) -> dict[str, File]:
    """A key in a `.env` file becomes the seat's own value for that variable, if `environment` has one."""

    def stand_in(found: re.Match[bytes]) -> bytes:
        return found[1] + found[2] + environment.get(found[1].decode(), "withheld").encode()

    kept = {}
    for path, file in files.items():
        if _SETTINGS_FILE.fullmatch(name := path.rpartition("/")[2]):
            kept[path] = replace(file, content=_KEY.sub(stand_in, for_linux(file.content)))
        elif name not in _LOGINS:
            kept[path] = file
    return kept
