"""JSON-RPC 2.0 over HTTP."""

import inspect
import json
import os
import socketserver
from http.server import BaseHTTPRequestHandler

from bank import Bank, Declined
from market import Market

bank = Bank(os.path.join(os.environ.get("DATA_DIR", "/var/lib/app"), "scrip.db"))
market = Market(bank)
METHODS = {
    "ledger.head": bank.head,
    "ledger.get": bank.entry,
    "wallet.create": bank.create,
    "wallet.balance": bank.balance,
    "payment.send": bank.send,
    "payment.memo": bank.memo,
    "listing.create": market.create,
    "listing.get": market.describe,
    "purchase.hold": market.hold,
    "purchase.settle": market.settle,
    "purchase.cancel": market.cancel,
}


def failure(number: object, code: int, message: str) -> dict:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}


def acceptable(value: object, kind: type) -> bool:
    if type(value) is not kind:
        return False
    return 0 < value < 10**15 if kind is int else 0 < len(value) <= 400 and value.isprintable()


def call(request: object) -> dict:
    if not isinstance(request, dict) or not isinstance(params := request.get("params", {}), dict):
        return failure(None, -32600, "invalid request")
    number = request.get("id")
    if not (method := METHODS.get(str(request.get("method")))):
        return failure(number, -32601, "no such method")
    wanted = inspect.signature(method).parameters
    if params.keys() != wanted.keys() or not all(acceptable(params[name], wanted[name].annotation) for name in wanted):
        return failure(number, -32602, f"the parameters are {', '.join(wanted)}")
    try:
        with bank.lock, bank.db:
            return {"jsonrpc": "2.0", "id": number, "result": method(**params)}
    except Declined as reason:
        return failure(number, 1, str(reason))


class Teller(BaseHTTPRequestHandler):
    timeout = 15
    wbufsize = -1

    def do_POST(self) -> None:
        try:
            sent = json.loads(self.rfile.read(max(0, min(int(self.headers.get("Content-Length", 0)), 65536))))
        except (ValueError, RecursionError):
            reply = failure(None, -32700, "parse error")
        else:
            reply = list(map(call, sent)) if isinstance(sent, list) and 0 < len(sent) <= 50 else call(sent)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


class Counter(socketserver.ThreadingTCPServer):
    request_queue_size = 128
    daemon_threads = allow_reuse_address = True


if __name__ == "__main__":
    Counter(("0.0.0.0", 8545), Teller).serve_forever()
