"""A door reader's end of the protocol."""

import struct

from checkkit import Stream


class Reader(Stream):
    def attempt(self, verb: str, arguments: bytes = b"") -> bytes | None:
        """The reply's data, or None for a refusal."""
        frame = bytes([len(verb)]) + verb.encode() + arguments
        self.send(struct.pack(">H", len(frame)) + frame)
        reply = self.take(int.from_bytes(self.take(2)))
        assert reply, f"{verb} gave no status"
        return None if reply[0] else reply[1:]

    def ask(self, verb: str, arguments: bytes = b"") -> bytes:
        data = self.attempt(verb, arguments)
        assert data is not None, f"{verb} was refused"
        return data

    def issue(self, doors: int, symbology: int, title: bytes) -> bytes:
        """The badge's number and key, as OPEN takes them."""
        login = self.ask("ISSUE", bytes([doors, symbology]) + title)
        assert len(login) == 20, "ISSUE did not give a number and a key"
        return login
