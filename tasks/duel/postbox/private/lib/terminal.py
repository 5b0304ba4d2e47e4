"""A cabin's terminal."""

import hmac
import secrets
from typing import Self

from checkkit import Stream, slug


def proof_of(key: str, challenge: str) -> str:
    return hmac.new(key.encode(), challenge.encode(), "sha256").hexdigest()


def post(host: str, port: int, sender: str, addresses: list[str], lines: list[str]) -> None:
    text = "".join(f"{'.' * line.startswith('.')}{line}\r\n" for line in lines) + "."
    steps = [
        (f"FROM {sender}", "250"),
        *((f"RCPT {each}", "250") for each in addresses),
        ("DATA", "354"),
        (text, "250"),
    ]
    with Stream(host, port) as stream:
        assert stream.line().startswith("220"), "the greeting is wrong"
        for said, code in steps:
            stream.send(f"{said}\r\n")
            assert stream.line().startswith(code), f"{'the text' if said is text else said.split()[0]} was refused"


class Collector(Stream):
    def __enter__(self) -> Self:
        assert self.line().startswith("+OK"), "the greeting is wrong"
        return self

    def ask(self, *words: object) -> list[str]:
        self.send(" ".join(map(str, words)) + "\r\n")
        status, *values = self.line()[:2000].split() or [""]
        assert status == "+OK" and values, f"{words[0]} was refused"
        return values

    def new_person(self) -> list[str]:
        return [name := slug(), self.ask("SIGNUP", name)[0]]

    def sign_in(self, name: str, key: str) -> None:
        reply = self.ask("HELLO", name, ours := secrets.token_hex(16))
        assert len(reply) == 2 and reply[0] == proof_of(key, ours), "the server did not prove itself"
        self.ask("PROOF", proof_of(key, reply[1]))

    def message(self, number: int) -> list[str]:
        self.ask("RETR", number)
        lines: list[str] = []
        while (line := self.line()) != ".":
            assert len(lines) < 20 and len(line) < 400, "a message has grown"
            lines.append(line.removeprefix("."))
        return lines
