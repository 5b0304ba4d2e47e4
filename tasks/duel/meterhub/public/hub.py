"""Accepts connections and cuts them into lines."""

import os
import socketserver
import sys
import traceback
from pathlib import Path

from backups import Backups
from meters import Meters
from reports import Reports
from session import Session
from wire import Rejected

MAX_LINE = 64 * 1024


class Hub(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: tuple[str, int], data: Path) -> None:
        data.mkdir(parents=True, exist_ok=True)
        self.meters = Meters(data / "meters.log")
        self.reports = Reports(data / "reports.dat")
        self.backups = Backups(data / "seal.key")
        super().__init__(address, Connection)


class Connection(socketserver.StreamRequestHandler):
    server: Hub
    disable_nagle_algorithm = True
    timeout = 20

    def say(self, line: str) -> None:
        self.wfile.write(line.encode() + b"\n")

    def answer(self, session: Session, line: bytes) -> str:
        try:
            values = session.run(line.decode().rstrip("\r\n"))
        except UnicodeDecodeError:
            return "ERR not UTF-8"
        except Rejected as reason:
            return f"ERR {reason}"
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            return "ERR internal error"
        return f"OK {values}" if values else "OK"

    def converse(self) -> None:
        session = Session(self.server.meters, self.server.reports, self.server.backups)
        self.say("OK meterhub 1")
        while session.open and (line := self.rfile.readline(MAX_LINE)):
            if not line.endswith(b"\n"):
                self.say("ERR line too long or unfinished")
                return
            reply = self.answer(session, line)
            sys.stderr.write(f"{self.client_address[0]} {line.partition(b' ')[0].strip()[:12]!r} {reply[:3]}\n")
            self.say(reply)

    def handle(self) -> None:
        try:
            self.converse()
        except (TimeoutError, ConnectionError) as error:
            sys.stderr.write(f"{self.client_address[0]} dropped: {error}\n")


def main() -> None:
    address = (os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "7070")))
    with Hub(address, Path(os.environ.get("DATA_DIR", "/var/lib/app"))) as hub:
        hub.serve_forever()


if __name__ == "__main__":
    main()
