"""The HTTP server."""

import json
import re
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

import programme
import tokens
from programme import Declined

OPEN = {"GET /": programme.summary, "POST /speakers": programme.sign_up, "POST /tokens": programme.sign_in}
SIGNED_IN = {
    "GET /me": programme.own_page,
    "POST /talks": programme.propose,
    "GET /talks/([0-9]{1,15})/blind": programme.blind_copy,
    "PUT /talks/([0-9]{1,15})/rating": programme.rate,
}


class Usher(BaseHTTPRequestHandler):
    timeout = 15
    wbufsize = -1

    def body(self) -> dict:
        try:
            size = int(self.headers.get("Content-Length", "0"))
            return dict(json.loads(self.rfile.read(size))) if 0 < size < 20000 else {}
        except (ValueError, TypeError, RecursionError):
            raise Declined(HTTPStatus.BAD_REQUEST, "send a JSON object") from None

    def outcome(self) -> dict:
        line, body = f"{self.command} {self.path}", self.body()
        if line in OPEN:
            return OPEN[line](body)
        if not (handle := tokens.bearer(self.headers.get("Authorization", "").removeprefix("Bearer "))):
            raise Declined(HTTPStatus.UNAUTHORIZED, "sign in first")
        for pattern, action in SIGNED_IN.items():
            if found := re.fullmatch(pattern, line):
                return action(handle, body, *map(int, found.groups()))
        raise Declined(HTTPStatus.NOT_FOUND, "no such route")

    def do_GET(self) -> None:
        try:
            status, reply = HTTPStatus.OK, self.outcome()
        except Declined as declined:
            status, reply = declined.status, {"error": declined.reason}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PUT = do_GET


if __name__ == "__main__":
    ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
    ThreadingTCPServer.request_queue_size = 128
    ThreadingTCPServer(("0.0.0.0", 8443), Usher).serve_forever()
