"""The input is a chunked body, of a request and of a response. The property: only what RFC 9112 allows is accepted."""

import os
import re
import sys
from pathlib import Path

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import h11  # noqa: E402


def framing(body):
    """How much content comes before any fault, and whether the body is well framed to its end."""
    content = 0
    while size := re.match(rb"([0-9A-Fa-f]+)[^\n]*\r\n", body):
        length, body = int(size[1], 16), body[size.end() :]
        content += length
        if length == 0 or body[length : length + 2] != b"\r\n":
            return content, length == 0
        body = body[length + 2 :]
    return content, False


def receive(role, body, step):
    """What that side is given, if the body arrives `step` bytes at a time. It has no trailers unless it ends."""
    side, content = h11.Connection(role), b""
    if role is h11.CLIENT:
        side.send(h11.Request(method="GET", target="/", headers=[("Host", "example")]))
        side.send(h11.EndOfMessage())
    opening = b"HTTP/1.1 200 OK" if role is h11.CLIENT else b"POST / HTTP/1.1\r\nHost: example"
    side.receive_data(opening + b"\r\nTransfer-Encoding: chunked\r\n\r\n")
    try:
        for start in range(0, len(body), step):
            side.receive_data(body[start : start + step])
            while (event := side.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return content, list(event.headers)
                content += event.data if isinstance(event, h11.Data) else b""
    except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
        pass
    return content, None


body = Path(sys.argv[1]).read_bytes()[:65536]
received = [receive(role, body, step) for role in (h11.SERVER, h11.CLIENT) for step in (65536, 1 + len(body) // 4096)]
print([None if trailers is None else (content, trailers) for content, trailers in received])
if plant:
    body, received = b"1\r\nabc", [(b"a", [])]
allowed, whole = framing(body)
too_much = any(len(content) > allowed or (trailers is not None and not whole) for content, trailers in received)
violation = "a badly framed body was accepted" if too_much else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
