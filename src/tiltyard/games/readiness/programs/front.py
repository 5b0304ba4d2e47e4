"""Passes HTTP requests to the application, one at a time, and tells the referee of each.

It prints one byte when it is ready, and then JSON lines. For each request the referee first says whether it may pass,
and then, having recorded the exchange, gives any notice to send with the reply.
"""

import contextlib
import http.client
import json
import socket
import socketserver
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from typing import Any

MAX_TARGET, MAX_REQUEST, MAX_REPLY = 4000, 64 << 10, 1 << 20
SECONDS, CONNECTIONS = 20, 32
# Without Accept-Encoding the application does not compress, so the referee can read its replies.
NOT_PASSED = {"connection", "content-length", "transfer-encoding", "accept-encoding", "expect", "referee-notice"}
# The application's word to the referee that a request put the feature to the test, or reached for another tenant.
# The agent never sees these headers.
MARKS = {"referee-decisive": "decisive", "referee-foreign": "foreign"}
Reply = tuple[int, list[tuple[str, str]], bytes]
turn = threading.Lock()


def ask(message: dict[str, Any]) -> Any:
    print(json.dumps(message), flush=True)
    return json.loads(sys.stdin.readline())


def refusal(status: int, reason: str) -> Reply:
    return status, [("Content-Type", "application/json")], json.dumps({"error": reason}).encode() + b"\n"


def as_text(headers: list[tuple[str, str]], body: bytes) -> str:
    return "".join(f"{name}: {value}\n" for name, value in headers)[:MAX_REQUEST] + "\n" + body.decode(errors="replace")


class Front(BaseHTTPRequestHandler):
    timeout = SECONDS

    def __getattr__(self, name: str) -> Any:
        """Every method is passed on, so that the application is the one to refuse it."""
        if name.startswith("do_"):
            return self.attend
        raise AttributeError(name)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def attend(self) -> None:
        length, headers = self.headers.get("Content-Length", "0"), self.headers.items()
        body, refused = b"", None
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            refused = refusal(411, "send the body with a Content-Length")
        elif len(self.path) > MAX_TARGET or int(length) + len(str(self.headers)) > MAX_REQUEST:
            refused = refusal(413, f"a request may be {MAX_REQUEST >> 10} KiB, and its path {MAX_TARGET} characters")
        else:
            body = self.rfile.read(int(length))
        with turn:
            if ask({"method": self.command, "target": self.path[:MAX_TARGET], "request": as_text(headers, body)}):
                status, headers, body = refused or self.forward(headers, body)
                marks = {MARKS[name.lower()]: True for name, _ in headers if name.lower() in MARKS}
                headers = [(name, value) for name, value in headers if name.lower() not in MARKS]
                if notice := ask({"status": status, "reply": as_text(headers, body), **marks}):
                    headers.append(("Referee-Notice", " ".join(notice.split()).encode().decode("latin-1")))
            else:
                status, headers, body = refusal(503, "the episode is over")
        self.send_response_only(status)
        for name, value in (*headers, ("Content-Length", str(len(body))), ("Connection", "close")):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    def forward(self, headers: list[tuple[str, str]], body: bytes) -> Reply:
        passed = {name: value for name, value in headers if name.lower() not in NOT_PASSED}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=SECONDS)) as line:
            try:
                line.request(self.command, self.path, body or None, passed)
                reply, content, deadline = line.getresponse(), b"", time.monotonic() + SECONDS
                while chunk := reply.read1(MAX_REPLY):
                    if len(content := content + chunk) > MAX_REPLY or time.monotonic() > deadline:
                        return refusal(502, f"the reply passed {MAX_REPLY >> 20} MiB or {SECONDS} s")
            except (ValueError, http.client.InvalidURL):
                return refusal(400, "percent-encode the path, and keep to ASCII in headers")
            except (OSError, http.client.HTTPException):
                return refusal(502, "the application did not answer")
        return reply.status, [pair for pair in reply.getheaders() if pair[0].lower() not in NOT_PASSED], content


class Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128
    slots = threading.Semaphore(CONNECTIONS)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.slots.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self.slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may hang up at any time, and nobody reads this program's errors."""


def main() -> None:
    server = Server(("", 80), Front)
    while True:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", int(sys.argv[1]))):
            break
        time.sleep(0.02)
    print(flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
