"""A very small web framework: one transaction for each request."""

import os
import re
import socketserver
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl

from pages import PAGES, Redirect, Sorry, Visit, render

database = sqlite3.connect(Path(os.environ.get("DATA_DIR", "/var/lib/app"), "stacks.db"), check_same_thread=False)
database.row_factory = sqlite3.Row
turn = threading.Lock()


class Browser(BaseHTTPRequestHandler):
    timeout = 15
    wbufsize = -1

    def open_page(self) -> str | Redirect:
        path, _, query = self.path.partition("?")
        if self.command == "POST":
            length = self.headers.get("Content-Length", "0")
            if not re.fullmatch(r"[0-9]{1,4}", length):
                raise Sorry(413, "That form is too long.")
            query = self.rfile.read(int(length)).decode(errors="replace")
        form = dict(parse_qsl(query, keep_blank_values=True))
        cookie = re.search(r"\bvisit=(\w+)", self.headers.get("Cookie", ""))
        for method, pattern, page in PAGES:
            if method == self.command and (found := re.fullmatch(pattern, path)):
                with turn, database:
                    return page(Visit(database, form, cookie[1] if cookie else ""), *found.groups())
        raise Sorry(404, "There is no such page.")

    def do_GET(self) -> None:
        try:
            status, result = 200, self.open_page()
        except Sorry as sorry:
            status, result = sorry.args[0], render("Sorry", sorry.args[1])
        except sqlite3.Error as error:
            self.log_error("%s", error)
            status, result = 500, render("Sorry", "Something went wrong.")
        if isinstance(result, Redirect):
            self.send_response(303)
            self.send_header("Location", result.to)
            if result.cookie:
                self.send_header("Set-Cookie", f"visit={result.cookie}; HttpOnly; SameSite=Strict")
            result = ""
        else:
            self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(result.encode())

    do_POST = do_GET


class Site(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


if __name__ == "__main__":
    database.executescript(Path(__file__).with_name("schema.sql").read_text())
    Site(("0.0.0.0", 8081), Browser).serve_forever()
