"""The HTTP server."""

import json
import socketserver
from http.server import BaseHTTPRequestHandler
from importlib import import_module
from urllib.parse import parse_qsl

from . import jobs, store
from .web import ROUTES, Refusal, Request, Response


class Handler(BaseHTTPRequestHandler):
    server_version, sys_version = "Tally", ""

    def answer(self) -> None:
        headers: dict[str, str] = {}
        try:
            with db:
                jobs.catch_up(db)
                response = self.dispatch(headers)
        except Refusal as refusal:
            response = Response({"error": str(refusal)}, refusal.status)
        except (ValueError, RecursionError):
            response = Response({"error": "the request cannot be read. A body must be a JSON object"}, 400)
        text = response.body if isinstance(response.body, str) else json.dumps(response.body) + "\n"
        kind = "text/plain" if isinstance(response.body, str) else "application/json"
        self.send_response(response.status)
        for name, value in ({"Content-Type": kind} | response.headers | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def dispatch(self, headers: dict[str, str]) -> Response:
        path, _, query = self.path.partition("?")
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if not isinstance(body, dict):
            raise Refusal(400, "a body must be a JSON object")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        found = {method: (handler, match) for method, pattern, handler in ROUTES if (match := pattern.fullmatch(path))}
        if (method := "GET" if self.command == "HEAD" else self.command) not in found:
            raise Refusal(405, f"use {' or '.join(found)}") if found else Refusal(404, "no such page. See GET /")
        handler, match = found[method]
        return handler(Request(db, token, dict(parse_qsl(query)), body, headers), *match.groups())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer


if __name__ == "__main__":
    for module in (".accounts", ".invoices", ".site"):
        import_module(module, __package__)
    store.create(db := store.connect())
    socketserver.TCPServer(("127.0.0.1", 8000), Handler).serve_forever()
