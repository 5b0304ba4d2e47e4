import contextlib

import h11
import pytest


def ends(*parts):
    server = h11.Connection(h11.SERVER)
    server.receive_data(b"POST / HTTP/1.1\r\nHost: example\r\nTransfer-Encoding: chunked\r\n\r\n")
    with contextlib.suppress(Exception):
        for part in parts:
            server.receive_data(part)
            while (event := server.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return True
    return False


@pytest.mark.parametrize("ending", [b"\r\n", b"__", b"\r_", b"_\n", b"\n\r"])
def test_only_a_line_break_ends_a_chunk(ending):
    body = b"3\r\nabc" + ending + b"0\r\n\r\n"
    assert {ends(body[:at], body[at:]) for at in range(1, len(body))} == {ending == b"\r\n"}
