"""The HTTP front end."""

import json
import os
import socketserver
import traceback
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl

from api import Api, Request
from errors import ApiError

MAX_BODY = 256 * 1024


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: tuple[str, int], api: Api) -> None:
        super().__init__(address, Handler)
        self.api = api


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    server_version = "lockers/2.3"
    sys_version = ""
    disable_nagle_algorithm = True
    timeout = 15

    def read_request(self) -> Request:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            self.close_connection = True
            raise ApiError(411, "send a Content-Length")
        if len(length) > 9 or int(length) > MAX_BODY:
            self.close_connection = True
            raise ApiError(413, "the request is too large")
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            raise ConnectionError("the request was cut short")
        path, _, query = self.path.partition("?")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        return Request(self.command, path, dict(parse_qsl(query)), token, body)

    def answer(self) -> None:
        try:
            status, result = self.server.api.dispatch(self.read_request())
        except ApiError as error:
            status, result = error.status, {"error": str(error)}
        except (ConnectionError, TimeoutError):
            self.close_connection = True
            return
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            status, result = 500, {"error": "internal error"}
        binary = isinstance(result, bytes)
        body = result if binary else json.dumps(result).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if binary else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = answer


def main() -> None:
    api = Api(Path(os.environ.get("DATA_DIR", "/var/lib/app")))
    address = (os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "8080")))
    with Server(address, api) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
