"""The port that takes messages in."""

from . import Denied
from .dialogue import Dialogue


class Sending(Dialogue):
    greeting, accepted, refused = "220 postbox", "250", "550"
    sender = ""
    recipients: tuple[tuple[str, str], ...] = ()

    async def on_from(self, name: str) -> str:
        self.sender, self.recipients = name[:64], ()
        return "go on"

    async def on_rcpt(self, address: str) -> str:
        if not self.sender or len(self.recipients) >= 10:
            raise Denied("give a sender, and up to ten recipients")
        name, _, folder = address.partition("+")
        self.storage.key(name)
        if len(folder) > 120 or not folder.isprintable():
            raise Denied("that is no name for a folder")
        self.recipients += ((name, folder or "inbox"),)
        return "go on"

    async def on_data(self) -> str:
        if not self.recipients:
            raise Denied("give a recipient first")
        await self.say("354 end with a dot")
        message = [f"From: {self.sender}"]
        while (line := await self.hear()) != ".":
            if len(message) > 200:
                raise EOFError
            message.append(line.removeprefix("."))
        recipients, self.recipients = self.recipients, ()
        for name, folder in recipients:
            try:
                self.storage.save(name, folder, [*self.storage.load(name, folder), message])
            except (OSError, ValueError):
                raise Denied(f"cannot deliver to {name}") from None
        return f"delivered to {len(recipients)}"
