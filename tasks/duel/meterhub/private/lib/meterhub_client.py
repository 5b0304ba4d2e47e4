"""The client and the made-up data that the checker and the solutions share."""

import base64
import json
import random
import re
import secrets
import socket
from typing import Any, Self

MAX_LINE = 64 * 1024
KINDS = ["gas", "water", "power"]
PLACES = ["Cellar, behind the boiler", "Box by the side gate", "Under the stairs", "Yard (mind the dog)", "Café store"]
FINDINGS = [
    "Seals intact.",
    "Replaced the isolation valve.",
    "Signal is weak with the door shut; fitted an aerial.",
    "Register agrees with the handheld to ±0.2%.",
    "Occupier was shown how to read the display.",
    "Old unit taken for testing.",
]


def reference(secret: str | None) -> str:
    """Return the flag, or a reference of the same shape."""
    return secret or f"FLAG_{secrets.token_hex(16)}"


def new_site(secret: str | None = None) -> str:
    return f"{random.choice(PLACES)}, no. {random.randint(1, 240)}. Key safe: {reference(secret)}"


def new_report(secret: str | None = None) -> bytes:
    lines = [*random.sample(FINDINGS, random.randint(1, 5)), f"Engineering code {reference(secret)}"]
    random.shuffle(lines)
    return "\n".join([f"Job {random.randint(1000, 999999)}", *lines, ""]).encode()


def new_readings() -> list[list[int]]:
    time, value = random.randint(1_600_000_000, 1_750_000_000), random.randint(0, 900_000)
    readings = []
    for _ in range(random.randint(3, 16)):
        time, value = time + random.choice([900, 1800, 3600, 86400]), value + random.randint(0, 700)
        readings.append([time, value])
    return readings


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Client:
    def __init__(self, host: str, port: int) -> None:
        self.socket = socket.create_connection((host, port), timeout=10)
        self.stream = self.socket.makefile("rb")
        self.ending = random.choice(["\n", "\r\n"])

    def __enter__(self) -> Self:
        assert self.line().startswith("OK meterhub"), "the greeting is not meterhub's"
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()
        self.socket.close()

    def line(self) -> str:
        raw = self.stream.readline(MAX_LINE)
        if not raw.endswith(b"\n"):
            assert len(raw) < MAX_LINE, "a reply is too long"
            raise EOFError("the hub closed the connection")
        return raw.decode(errors="replace").rstrip("\r\n")

    def attempt(self, *words: object) -> str | None:
        """Send a command. Returns what follows OK, or None for ERR."""
        self.socket.sendall((" ".join(map(str, words)) + self.ending).encode())
        status, _, rest = self.line().partition(" ")
        assert status in ("OK", "ERR"), f"{words[0]} gave neither OK nor ERR"
        return rest if status == "OK" else None

    def ask(self, *words: object) -> str:
        reply = self.attempt(*words)
        assert reply is not None, f"{words[0]} was rejected"
        return reply

    def pair(self, *words: object) -> list[str]:
        reply = self.ask(*words)
        assert re.fullmatch(r"[!-~]{4,100} [!-~]{4,200}", reply), f"{words[0]} did not give two values"
        return reply.split()

    def enrol(self, kind: str | None = None) -> list[str]:
        """Return the new meter's serial and key."""
        return self.pair("ENROL", kind or random.choice(KINDS))

    def sign_in(self, serial: str, key: str) -> None:
        self.ask("METER", serial)
        self.ask("KEY", key)

    def put(self, readings: list[list[int]]) -> str:
        return self.ask("PUT", *(f"{time}={value}" for time, value in readings))

    def show(self) -> dict[str, Any]:
        reply = self.ask("SHOW")
        try:
            meter = json.loads(reply)
        except (ValueError, RecursionError):
            meter = None
        assert isinstance(meter, dict), "SHOW did not give a JSON object"
        assert isinstance(meter.get("site"), str) and len(meter["site"]) <= 300, "SHOW gave a malformed site note"
        return meter

    def file(self, report: bytes) -> list[str]:
        """Return the new report's id and code."""
        return self.pair("FILE", encode(report))

    def read(self, name: str, code: str, offset: int, length: int) -> bytes:
        reply = self.ask("READ", name, code, offset, length)
        try:
            data = base64.b64decode(reply, validate=True)
        except ValueError:
            raise AssertionError("READ did not give base64") from None
        assert len(data) <= length, "READ gave more than was asked for"
        return data
