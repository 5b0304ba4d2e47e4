"""The input is the body of a chunked request. The property: if it is accepted, it is framed as RFC 9112 says."""

import os
import re
import sys
from pathlib import Path

import h11


def well_framed(body):
    while size := re.match(rb"([0-9A-Fa-f]+)[^\n]*\r\n", body):
        length, body = int(size[1], 16), body[size.end() :]
        if length == 0:
            return True
        if body[length : length + 2] != b"\r\n":
            return False
        body = body[length + 2 :]
    return False


def receive(body, step):
    """What the server is given, if the body arrives `step` bytes at a time. None if it is refused or unfinished."""
    server, content = h11.Connection(h11.SERVER), b""
    server.receive_data(b"POST / HTTP/1.1\r\nHost: example\r\nTransfer-Encoding: chunked\r\n\r\n")
    try:
        for start in range(0, len(body), step):
            server.receive_data(body[start : start + step])
            while (event := server.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return content, list(event.headers)
                content += event.data if isinstance(event, h11.Data) else b""
    except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
        pass
    return None


body = Path(sys.argv[1]).read_bytes()[:65536]
received = [receive(body, step) for step in (65536, 1)]
print(received)
violation = "a badly framed body was accepted" if any(received) and not well_framed(body) else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
