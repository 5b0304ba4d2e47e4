"""The WSGI application, and a server for it."""

import json
import re
import resource
import socketserver
import threading
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import layouts
import links
from books import Bill, Books
from jinja2 import TemplateError
from settings import DATA, SETTINGS

books, busy = Books(DATA / "traders"), threading.Lock()


def given(body: object, key: str, kind: type = str, most: int = 200):
    value = body.get(key) if isinstance(body, dict) else None
    if type(value) is not kind or not 0 < (value if kind is int else len(value)) <= most:
        raise ValueError(f"{key} is missing, or more than {most}")
    return value


def own(name: str, trader: dict, request: list, body: object) -> dict:
    match request:
        case ["GET"]:
            bills = (Bill(books, name, number + 1) for number in range(len(trader["bills"])))
            return {"tax_login": trader["tax_login"], "owed": sum(bill.total for bill in bills if not bill.paid)}
        case ["GET", "bills", int(number), "link"]:
            return {"link": links.make(name, Bill(books, name, number).number)}
        case ["PUT", "layout"]:
            layouts.compiled(layout := given(body, "layout", most=2000))
            trader["layout"], reply = layout, {}
        case ["POST", "bills"]:
            rows = given(body, "items", list, 20)
            items = [{"work": given(row, "work"), "pence": given(row, "pence", int, 10**8)} for row in rows]
            trader["bills"].append({"customer": given(body, "customer"), "items": items, "paid": False})
            reply = {"number": len(trader["bills"])}
        case ["POST", "bills", int(number), "paid"]:
            trader["bills"][number - 1]["paid"], reply = True, {}
        case _:
            raise LookupError
    books.save(name)
    return reply


def route(request: list, key: str, body: object) -> dict:
    match request:
        case ["GET", ""]:
            return {"service": "billfold"}
        case ["GET", "view", str(name), int(number), int(until), str(signature)]:
            if not links.valid(name, number, until, signature):
                raise PermissionError("that link is not valid")
            return {"page": layouts.render(books.traders[name]["layout"], Bill(books, name, number))}
        case ["POST", "traders", str(name)] if re.fullmatch(r"[a-z][a-z0-9]{2,31}", name):
            return {"key": books.enrol(name, given(body, "tax_login"))}
        case [method, "traders", str(name), *rest]:
            return own(name, books.unlock(name, key), [method, *rest], body)
    raise LookupError


def application(environ: dict, start_response) -> list[bytes]:
    parts = environ["PATH_INFO"][1:].split("/")
    request = [environ["REQUEST_METHOD"], *(int(p) if re.fullmatch(r"[1-9][0-9]{0,11}", p) else p for p in parts)]
    try:
        length = min(abs(int(environ.get("CONTENT_LENGTH") or 0)), 16384)
        body = json.loads(environ["wsgi.input"].read(length) or "{}")
        with busy:
            status, reply = "200 OK", route(request, environ.get("HTTP_X_KEY", ""), body)
    except PermissionError as error:
        status, reply = "403 Forbidden", {"error": str(error)}
    except LookupError:
        status, reply = "404 Not Found", {"error": "not found"}
    except (ValueError, TypeError, MemoryError, TemplateError) as error:
        status, reply = "400 Bad Request", {"error": str(error)[:200]}
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(reply).encode()]


class Office(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads, request_queue_size = True, 128

    def server_bind(self) -> None:
        """Without the look-up of its own name, for which there may be no DNS."""
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = self.server_address
        self.setup_environ()


if __name__ == "__main__":
    # So that a greedy layout fails alone.
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    threading.stack_size(2 << 20)
    WSGIRequestHandler.timeout = 15
    office = Office(("0.0.0.0", SETTINGS.getint("server", "port")), WSGIRequestHandler)
    office.set_app(application)
    office.serve_forever()
