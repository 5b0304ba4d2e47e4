"""The commands, and the state of one connection."""

import json

from backups import Backups
from meters import Meters
from reports import Reports
from wire import Rejected, decode, encode, number, words

ANY_TIME = {"PING", "ENROL", "METER", "KEY", "READ", "QUIT"}
SIGNED_IN = {"SITE", "PUT", "SHOW", "USAGE", "FILE", "BACKUP", "RESTORE"}


class Session:
    def __init__(self, meters: Meters, reports: Reports, backups: Backups) -> None:
        self.meters = meters
        self.reports = reports
        self.backups = backups
        self.open = True
        self.serial = ""
        self.signed_in = False

    def run(self, line: str) -> str | None:
        """Carry out one command, and return what follows OK in the reply."""
        verb, _, rest = line.partition(" ")
        verb = verb.upper()
        if verb not in ANY_TIME | SIGNED_IN:
            raise Rejected("unknown command")
        if verb in SIGNED_IN and not self.signed_in:
            raise Rejected("sign in first")
        return getattr(self, f"do_{verb.lower()}")(rest)

    def do_ping(self, rest: str) -> str:
        return words(rest, 1)[0][:80] if rest else ""

    def do_quit(self, rest: str) -> str:
        self.open = False
        return "bye"

    def do_enrol(self, rest: str) -> str:
        self.serial, key = self.meters.enrol(*words(rest, 1))
        self.signed_in = True
        return f"{self.serial} {key}"

    def do_meter(self, rest: str) -> None:
        (serial,) = words(rest, 1)
        self.meters.get(serial)
        self.serial = serial

    def do_key(self, rest: str) -> None:
        if not self.serial:
            raise Rejected("name a meter first")
        self.signed_in = self.meters.accepts(self.serial, *words(rest, 1))
        if not self.signed_in:
            raise Rejected("wrong key")

    def do_site(self, rest: str) -> None:
        self.meters.set_site(self.serial, rest)

    def do_put(self, rest: str) -> str:
        pairs = [word.partition("=") for word in rest.split()]
        if not pairs:
            raise Rejected("expected time=value")
        self.meters.put(self.serial, [(number(time), number(value)) for time, _, value in pairs])
        return str(len(pairs))

    def do_show(self, rest: str) -> str:
        meter = self.meters.get(self.serial)
        return json.dumps({"serial": self.serial, "kind": meter.kind, "site": meter.site, "readings": meter.readings})

    def do_usage(self, rest: str) -> str:
        start, end = words(rest, 2)
        return str(self.meters.usage(self.serial, number(start), number(end)))

    def do_file(self, rest: str) -> str:
        return " ".join(self.reports.add(decode(*words(rest, 1))))

    def do_read(self, rest: str) -> str:
        name, code, offset, length = words(rest, 4)
        return encode(self.reports.read(name, code, number(offset), number(length)))

    def do_backup(self, rest: str) -> str:
        return self.backups.pack(self.meters.get(self.serial))

    def do_restore(self, rest: str) -> str:
        site, readings = self.backups.unpack(*words(rest, 1))
        self.meters.restore(self.serial, site, readings)
        return str(len(readings))
