"""A key is a file in keys/. A folder is a file in mail/NAME/, with a line of JSON for each message."""

import json
import re
import secrets
from pathlib import Path

from . import Denied

Message = list[str]
MAX_MESSAGES = 200


class Storage:
    def __init__(self, root: Path) -> None:
        self.keys, self.mail = root / "keys", root / "mail"
        self.keys.mkdir(parents=True, exist_ok=True)

    def key_file(self, name: str) -> Path:
        if not re.fullmatch(r"[a-z0-9]{3,32}", name):
            raise Denied("a name is 3 to 32 small letters and digits")
        return self.keys / name

    def add_person(self, name: str) -> str:
        if self.key_file(name).exists():
            raise Denied("that name is taken")
        (self.mail / name).mkdir(parents=True, exist_ok=True)
        (self.mail / name / "inbox").touch()
        self.key_file(name).write_text(key := secrets.token_hex(24))
        return key

    def key(self, name: str) -> str:
        if not self.key_file(name).exists():
            raise Denied("nobody aboard has that name")
        return self.key_file(name).read_text()

    def folders(self, name: str) -> list[str]:
        return sorted(path.name for path in (self.mail / name).iterdir())

    def load(self, name: str, folder: str) -> list[Message]:
        file = self.mail / name / folder
        return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []

    def save(self, name: str, folder: str, messages: list[Message]) -> None:
        if len(messages) > MAX_MESSAGES:
            raise Denied("the folder is full")
        draft = self.mail / ".draft"
        draft.write_text("".join(json.dumps(message) + "\n" for message in messages))
        draft.replace(self.mail / name / folder)
