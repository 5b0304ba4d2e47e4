"""Whatever a service answers, checkkit's clients raise only what the referee counts as the service's fault."""

import contextlib
import http.client
import socket
import threading

import pytest

from tiltyard.games.duel.programs import checkkit

OK = b"HTTP/1.1 200 OK\r\n"


@contextlib.contextmanager
def answering(reply):
    def serve():
        with listener.accept()[0] as line, contextlib.suppress(OSError):
            line.recv(65536)
            line.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve)).start()
        yield listener.getsockname()
        thread.join()


def name_in(reply):
    with answering(reply) as address:
        return checkkit.field(checkkit.Http(*address).send("GET", "/").json(), "name")


def test_a_chunked_reply_is_read():
    assert name_in(OK + b'Transfer-Encoding: chunked\r\n\r\nd\r\n{"name": "a"}\r\n0\r\n\r\n') == "a"


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"HTTP/1.1 500 No\r\n\r\n{}",
        OK + b"Content-Length: " + b"9" * 30 + b"\r\n\r\n{}",
        OK + b"Content-Length: 99999999999999\r\n\r\n{}",
        OK + b"Transfer-Encoding: chunked\r\n\r\n-5\r\n",
        OK + b"\r\n" + b" " * checkkit.MAX_REPLY + b'{"name": "a"}',
        OK + b"\r\n" + b"[" * 100000,
        OK + b"\r\n" + b"9" * 5000,
        OK + b"\r\n\xff",
        OK + b"\r\n[]",
        OK + b'\r\n{"name": 1}',
        OK + b'\r\n{"name": "a\\r\\nb"}',
        OK + b'\r\n{"name": "\\ud800"}',
    ],
    ids=lambda reply: repr(reply[-24:]),
)
def test_a_bad_http_reply_is_the_services_fault(reply):
    with pytest.raises((AssertionError, OSError, http.client.HTTPException)):
        name_in(reply)


@pytest.mark.parametrize(
    ("reply", "error"), [(b"half", EOFError), (b"x" * 300000, AssertionError)], ids=["cut", "long"]
)
def test_a_stream_reads_lines_and_counts_and_refuses_a_bad_line(reply, error):
    with answering(b"one\r\nabc" + reply) as address, checkkit.Stream(*address) as stream:
        stream.send("hello")
        assert (stream.line(), stream.take(3)) == ("one", b"abc")
        with pytest.raises(error):
            stream.line()
