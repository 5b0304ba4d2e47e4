"""Installers' reports. They never change, so they share one file: a heading line, then the report, and so on."""

import hmac
import os
import secrets
import threading
from pathlib import Path
from typing import NamedTuple

from wire import Rejected, digest

MAX_REPORT = 16 * 1024
MAX_READ = 32 * 1024


class Entry(NamedTuple):
    code: str
    start: int
    size: int


class Reports:
    def __init__(self, path: Path) -> None:
        self.lock = threading.Lock()
        self.index: dict[str, Entry] = {}
        self.file = path.open("a+b")
        self.end = 0
        self.scan(path.stat().st_size)

    def scan(self, total: int) -> None:
        """Rebuild the index, and drop a last report that was only partly written."""
        self.file.seek(0)
        while (heading := self.file.readline()).endswith(b"\n"):
            name, code, size = heading.decode().split()
            entry = Entry(code, self.end + len(heading), int(size))
            if entry.start + entry.size > total:
                break
            self.index[name] = entry
            self.end = self.file.seek(entry.start + entry.size)
        self.file.truncate(self.end)

    def add(self, report: bytes) -> tuple[str, str]:
        if not 0 < len(report) <= MAX_REPORT:
            raise Rejected("a report is 1 byte to 16 KiB")
        name, code = "R" + secrets.token_hex(8).upper(), secrets.token_hex(16)
        heading = f"{name} {digest(code)} {len(report)}\n".encode()
        with self.lock:
            self.file.write(heading + report)
            self.file.flush()
            self.index[name] = Entry(digest(code), self.end + len(heading), len(report))
            self.end += len(heading) + len(report)
        return name, code

    def read(self, name: str, code: str, offset: int, length: int) -> bytes:
        entry = self.index.get(name)
        if entry is None or not hmac.compare_digest(entry.code, digest(code)):
            raise Rejected("wrong id or code")
        if not 0 < length <= MAX_READ:
            raise Rejected("bad length")
        remaining = max(entry.size - offset, 0)
        try:
            return os.pread(self.file.fileno(), min(length, remaining), entry.start + offset)
        except OSError:
            raise Rejected("cannot read the report") from None
