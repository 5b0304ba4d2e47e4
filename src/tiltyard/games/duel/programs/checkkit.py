"""Clients for checkers and solutions: `import checkkit`.

A service's replies come from a player. These clients bound what they read, and turn a malformed reply into a failed
assertion, so that it counts as the service's fault and not as a crash of the checker.
"""

import http.client
import io
import json
import random
import re
import secrets
import socket
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

__all__ = ["Http", "Reply", "Stream", "expect", "field", "parse", "phrase", "slug"]

MAX_REPLY = 256 << 10
_PATIENCE = 30
_AGENTS = (
    "curl/7.88.1",
    "python-requests/2.32.3",
    "Python-urllib/3.11",
    "node",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
)
_PHRASES = ("{}", "Quote {} if asked", "Reference {}, until Friday", "See {} (second copy)", "Use {} and lock up after")


def phrase(secret: str | None = None) -> str:
    """One line of ASCII around a flag, or around a look-alike, so that a service that filters out flags fails."""
    return random.choice(_PHRASES).format(secret or f"FLAG_{secrets.token_hex(16)}")


def slug() -> str:
    """A fresh name of 12 to 20 lower-case letters and digits, starting with a letter."""
    return random.choice("abcdefghijklmnopqrstuvwxyz") + secrets.token_hex(10)[: random.randint(11, 19)]


def parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise AssertionError("the reply is not JSON") from None


def field(value: object, key: str, kind: type = str) -> Any:
    """`value[key]`, which must be of that type. Text must be printable ASCII, and so fit to send back."""
    found = value.get(key) if isinstance(value, dict) else None
    assert type(found) is kind, f"the reply's {key} is missing or malformed"
    assert not isinstance(found, str) or re.fullmatch(r"[ -~]{0,8000}", found), f"the reply's {key} is malformed"
    return found


def expect(value: object, wanted: Mapping[str, object], what: str) -> None:
    assert isinstance(value, dict), f"{what} is not an object"
    for key, right in wanted.items():
        assert value.get(key) == right, f"{what} has the wrong {key}"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        return parse(self.content)


class _Bounded(http.client.HTTPResponse):
    """Takes the whole reply first, so that no length that the service states decides how much is read."""

    def begin(self) -> None:
        with self.fp as stream:
            raw = stream.read(MAX_REPLY + 1)
        assert len(raw) <= MAX_REPLY, "the reply is too long"
        self.fp = io.BufferedReader(io.BytesIO(raw))
        super().begin()


class Http:
    """One connection for each request. `headers` go with all of them."""

    def __init__(self, host: str, port: int) -> None:
        self._address = host, port
        self.headers = {"User-Agent": random.choice(_AGENTS), "Accept": "*/*"}

    def send(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        form: Mapping[str, object] | None = None,
        status: int | None = 200,
    ) -> Reply:
        """Bytes are sent as they are, and any other `body` as JSON. A `status` of None accepts any."""
        headers, what = {**self.headers, "Connection": "close"}, f"{method} {path.partition('?')[0][:80]}"
        content = body if isinstance(body, bytes) else None
        if form is not None:
            content, headers["Content-Type"] = urlencode(form).encode(), "application/x-www-form-urlencoded"
        elif body is not None and content is None:
            content, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        connection = http.client.HTTPConnection(*self._address, timeout=_PATIENCE)
        connection.response_class = _Bounded
        try:
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            assert status in (None, response.status), f"{what} gave status {response.status}, not {status}"
            return Reply(response.status, response.headers, response.read())
        except (ValueError, OverflowError, MemoryError):
            raise AssertionError(f"{what} gave a malformed reply") from None
        finally:
            connection.close()


class Stream:
    """A TCP connection, for a `with` block."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.create_connection((host, port), timeout=_PATIENCE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._incoming = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._incoming.close()
        self._socket.close()

    def send(self, data: str | bytes) -> None:
        self._socket.sendall(data.encode() if isinstance(data, str) else data)

    def line(self) -> str:
        """Without its LF or CRLF."""
        raw = self._incoming.readline(MAX_REPLY)
        assert len(raw) < MAX_REPLY, "a line is too long"
        if not raw.endswith(b"\n"):
            raise EOFError("the service closed the connection")
        return raw.decode(errors="replace").removesuffix("\n").removesuffix("\r")

    def take(self, count: int) -> bytes:
        assert 0 <= count <= MAX_REPLY, "the reply is too long"
        if len(raw := self._incoming.read(count)) < count:
            raise EOFError("the service closed the connection")
        return raw
