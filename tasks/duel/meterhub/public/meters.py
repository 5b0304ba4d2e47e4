"""Meters live in memory. Every change is in the journal before it is acknowledged."""

import hmac
import json
import secrets
import threading
from pathlib import Path
from typing import Any, NamedTuple

from wire import Rejected, digest

Reading = tuple[int, int]

KINDS = ("gas", "water", "power")
MAX_READINGS = 1000


class Meter(NamedTuple):
    kind: str
    key: str
    site: str = ""
    readings: tuple[Reading, ...] = ()


class Meters:
    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        self.meters: dict[str, Meter] = {}
        self.journal = path.open("a+b")
        self.journal.seek(0)
        whole = self.journal.read().rpartition(b"\n")[0]
        # Power can fail in the middle of an entry.
        self.journal.truncate(len(whole) + 1 if whole else 0)
        for entry in json.loads(b"[" + whole.replace(b"\n", b",") + b"]"):
            self.apply(entry)

    def apply(self, entry: list[Any]) -> None:
        match entry:
            case ["enrol", serial, kind, key]:
                self.meters[serial] = Meter(kind, key)
            case ["site", serial, site]:
                self.meters[serial] = self.meters[serial]._replace(site=site)
            case ["put", serial, readings]:
                meter = self.meters[serial]
                kept = (*meter.readings, *map(tuple, readings))[-MAX_READINGS:]
                self.meters[serial] = meter._replace(readings=kept)
            case ["restore", serial, site, readings]:
                self.meters[serial] = self.meters[serial]._replace(site=site, readings=tuple(map(tuple, readings)))

    def record(self, *entry: object) -> None:
        line = json.dumps(entry).encode() + b"\n"
        with self.lock:
            self.apply(list(entry))
            self.journal.write(line)
            self.journal.flush()

    def get(self, serial: str) -> Meter:
        if serial not in self.meters:
            raise Rejected("no such meter")
        return self.meters[serial]

    def enrol(self, kind: str) -> tuple[str, str]:
        if kind not in KINDS:
            raise Rejected("kind must be gas, water or power")
        serial, key = (kind[0] + secrets.token_hex(8)).upper(), secrets.token_hex(16)
        self.record("enrol", serial, kind, digest(key))
        return serial, key

    def accepts(self, serial: str, key: str) -> bool:
        return hmac.compare_digest(self.get(serial).key, digest(key))

    def set_site(self, serial: str, site: str) -> None:
        if len(site) > 300 or not site.isprintable():
            raise Rejected("a site note is up to 300 printable characters")
        self.record("site", serial, site)

    def put(self, serial: str, readings: list[Reading]) -> None:
        with self.lock:
            stored = self.get(serial).readings
            last_time, last_value = stored[-1] if stored else (0, 0)
            for time, value in readings:
                if time <= last_time or value < last_value:
                    raise Rejected("times must rise and values must not fall")
                last_time, last_value = time, value
            self.record("put", serial, readings)

    def restore(self, serial: str, site: str, readings: tuple[Reading, ...]) -> None:
        self.record("restore", serial, site, readings)

    def usage(self, serial: str, start: int, end: int) -> int:
        values = [value for time, value in self.get(serial).readings if start <= time <= end]
        if not values:
            raise Rejected("no readings in that period")
        return values[-1] - values[0]
