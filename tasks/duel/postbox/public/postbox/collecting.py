"""The port that hands messages out."""

import hmac
import secrets

from . import Denied
from .dialogue import Dialogue
from .storage import Message


class Collecting(Dialogue):
    greeting, accepted, refused = "+OK postbox", "+OK", "-ERR"
    name = folder = ""
    awaited: tuple[str, str] | None = None

    def prove(self, name: str, challenge: str) -> str:
        return hmac.new(self.storage.key(name).encode(), challenge.encode(), "sha256").hexdigest()

    def owner(self) -> str:
        if not self.name:
            raise Denied("sign in first")
        return self.name

    def find(self, number: str) -> tuple[list[Message], int]:
        messages = self.storage.load(self.owner(), self.folder)
        if not number.isdecimal() or not 1 <= int(number) <= len(messages):
            raise Denied("no such message")
        return messages, int(number) - 1

    async def on_signup(self, name: str) -> str:
        return self.storage.add_person(name)

    async def on_hello(self, name: str, theirs: str) -> str:
        ours = secrets.token_hex(16)
        self.name, self.awaited = "", (name, self.prove(name, ours))
        return f"{self.prove(name, theirs)} {ours}"

    async def on_proof(self, proof: str) -> str:
        awaited, self.awaited = self.awaited, None
        if not awaited or not hmac.compare_digest(awaited[1].encode(), proof.encode()):
            raise Denied("that proves nothing")
        self.name, self.folder = awaited[0], "inbox"
        return "welcome"

    async def on_folders(self) -> str:
        return " ".join(self.storage.folders(self.owner()))

    async def on_select(self, folder: str) -> str:
        if folder not in self.storage.folders(self.owner()):
            raise Denied("no such folder")
        self.folder = folder
        return str(len(self.storage.load(self.name, folder)))

    async def on_retr(self, number: str) -> str:
        messages, index = self.find(number)
        return "\r\n".join(["here it is", *("." * line.startswith(".") + line for line in messages[index]), "."])

    async def on_dele(self, number: str) -> str:
        messages, index = self.find(number)
        self.storage.save(self.name, self.folder, messages[:index] + messages[index + 1 :])
        return "gone"
