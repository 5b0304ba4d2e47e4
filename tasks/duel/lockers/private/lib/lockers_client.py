"""The client and the made-up data that the checker and the solutions share."""

import http.client
import json
import random
import re
import secrets
from typing import Any, Self

MAX_REPLY = 32 * 1024
AGENTS = [
    "curl/7.88.1",
    "curl/8.5.0",
    "python-requests/2.31.0",
    "python-requests/2.32.3",
    "Python-urllib/3.11",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36",
]
GIVEN = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana", "Ines", "Jonas", "Kemi", "Luca"]
FAMILY = ["Abbott", "Bergström", "Costa", "Dubois", "Eze", "Fischer", "García", "Haddad", "Ito", "O'Neill"]
REMARKS = [
    "Ring twice and quote {}",
    "The key safe by the stairs opens with {}, please lock it again.",
    "Fragile! Reference {}",
    "If nobody's in, tell the caretaker {} and leave it inside the door.",
    "{}",
]


def remark(secret: str | None = None) -> str:
    """Write a note around a flag, or around a reference of the same shape."""
    return random.choice(REMARKS).format(secret or f"FLAG_{secrets.token_hex(16)}")


def new_resident() -> dict[str, str]:
    given = random.choice(GIVEN)
    suffix = random.choice([secrets.token_hex(random.randint(6, 8)), str(random.randrange(10**13, 10**16))])
    return {
        "handle": given.lower() + random.choice([".", "-", ""]) + suffix,
        "name": f"{given} {random.choice(FAMILY)}",
        "flat": f"{random.randint(1, 24)}{random.choice('ABCDEF')}",
        "password": secrets.token_urlsafe(random.randint(9, 20)),
    }


def new_parcel(secret: str | None = None) -> dict[str, str]:
    return {
        "carrier": random.choice(["Post", "City Cycles", "Northline Freight", "Swift & Sons"]),
        "size": random.choice(["small", "medium", "large"]),
        "note": remark(secret),
    }


def new_image() -> bytes:
    return b"\xff\xd8\xff\xe0" + random.randbytes(random.randint(200, 3000))


def text(reply: dict[str, Any], key: str, pattern: str = r"[^\ud800-\udfff]{0,2000}") -> str:
    value = reply.get(key)
    assert isinstance(value, str) and re.fullmatch(pattern, value), f"the reply's {key} is missing or malformed"
    return value


class Client:
    def __init__(self, host: str, port: int) -> None:
        self.connection = http.client.HTTPConnection(host, port, timeout=10)
        self.headers = {"User-Agent": random.choice(AGENTS), "Accept": "*/*"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def send(self, method: str, path: str, body: dict[str, Any] | bytes | None = None, status: int = 200) -> bytes:
        headers = dict(self.headers)
        if body is not None:
            headers["Content-Type"] = "image/jpeg" if isinstance(body, bytes) else "application/json"
        self.connection.request(method, path, json.dumps(body).encode() if isinstance(body, dict) else body, headers)
        what = f"{method} {path.partition('?')[0]}"
        with self.connection.getresponse() as response:
            assert response.status == status, f"{what} gave status {response.status}, not {status}"
            assert response.length is not None, f"{what} gave no Content-Length"
            assert response.length <= MAX_REPLY, f"{what} gave too long a reply"
            return response.read()

    def call(
        self, method: str, path: str, body: dict[str, Any] | bytes | None = None, status: int = 200
    ) -> dict[str, Any]:
        raw = self.send(method, path, body, status)
        try:
            reply = json.loads(raw)
        except (ValueError, RecursionError):
            reply = None
        assert isinstance(reply, dict), f"{method} {path.partition('?')[0]} did not give a JSON object"
        return reply

    def use(self, token: str) -> str:
        self.headers["Authorization"] = f"Bearer {token}"
        return token

    def register(self, resident: dict[str, str]) -> str:
        return self.use(text(self.call("POST", "/residents", resident, 201), "token", r"[!-~]{8,500}"))

    def sign_in(self, resident: dict[str, str]) -> str:
        credentials = {key: resident[key] for key in ("handle", "password")}
        return self.use(text(self.call("POST", "/sessions", credentials, 201), "token", r"[!-~]{8,500}"))

    def book(self, parcel: dict[str, str]) -> tuple[int, str]:
        """Return the new parcel's number and its pick-up code."""
        reply = self.call("POST", "/parcels", parcel, 201)
        number = reply.get("number")
        assert type(number) is int and 0 < number < 10**12, "the new parcel has no number"
        return number, text(reply, "code", r"[0-9]{6}")

    def issue_pass(self) -> str:
        return text(self.call("POST", "/passes", {"hours": random.randint(1, 72)}, 201), "pass", r"[!-~]{8,500}")
