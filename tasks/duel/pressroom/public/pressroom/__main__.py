"""Serve the site with the standard library's WSGI server."""

import os
from pathlib import Path
from socketserver import TCPServer, ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from .shelf import Shelf
from .site import application


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128

    def server_bind(self) -> None:
        # The base class looks up its own name, which stalls where there is no DNS.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = "pressroom", self.server_address[1]
        self.setup_environ()


class Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True
    wbufsize = 64 * 1024
    timeout = 15

    def handle(self) -> None:
        try:
            super().handle()
        except (TimeoutError, ConnectionError) as error:
            self.log_error("dropped: %s", error)


def main() -> None:
    shelf = Shelf(Path(os.environ.get("DATA_DIR", "/var/lib/app")))
    with Server((os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "8000"))), Handler) as server:
        server.base_environ["pressroom.shelf"] = shelf
        server.set_app(application)
        server.serve_forever()


if __name__ == "__main__":
    main()
