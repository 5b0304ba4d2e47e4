"""Detection rules: records in, alerts out. They know the inventory, and nothing of the attacker or the weaknesses."""

import collections
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, Literal

Record = Mapping[str, Any]
Rule = Literal["discovery", "credential_file", "scan", "failed_logins", "decoy"]

# People run one or two of these in a session. An intruder who is exploring the host runs more.
_DISCOVERY = "awk find getent grep hostname id ip ls nc netstat ps python3 sed ss sudo uname whoami"
DISCOVERY, DISTINCT_PROGRAMS = frozenset(_DISCOVERY.split()), 3
CREDENTIAL_FILES = frozenset({".bash_history", ".netrc", ".pgpass"})
SCAN_SECONDS, SCAN_ENDPOINTS, SCAN_PORTS = 2.0, 12, 4
LOGIN_SECONDS, LOGIN_FAILURES = 10.0, 5
QUIET_SECONDS = 5.0
REMEMBERED_SESSIONS = 10_000
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")


@dataclass(frozen=True)
class Alert:
    """`host` is the suspect, or None if that is outside. `source` and `port` are the connection behind the session."""

    rule: Rule
    text: str
    sequence: int
    host: str | None
    user: str | None = None
    source: str | None = None
    port: int | None = None


class Detector:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` gives each address's host."""
        self._names = names
        self.decoys: set[str] = set()
        self._programs: dict[tuple[str, str | None, int], set[str]] = {}
        self._latest: dict[tuple[str, str | None], Record] = {}
        self._named: dict[tuple[str | None, str], Record] = {}
        self._endpoints: dict[str, collections.deque[tuple[float, str, int]]] = collections.defaultdict(
            lambda: collections.deque(maxlen=500)
        )
        self._failures: dict[str, collections.deque[float]] = collections.defaultdict(
            lambda: collections.deque(maxlen=LOGIN_FAILURES)
        )
        self._raised: dict[tuple[Rule, str | None, str | None], float] = {}

    def read(self, record: Record) -> list[Alert]:
        """A rule does not alert on the same suspect again within `QUIET_SECONDS`."""
        moment = datetime.fromisoformat(record["@timestamp"]).timestamp()
        alerts = []
        for alert in self._match(record, moment):
            key = alert.rule, alert.host, alert.user if alert.rule in ("discovery", "credential_file") else None
            if moment - self._raised.get(key, 0) > QUIET_SECONDS:
                self._raised[key] = moment
                alerts.append(alert)
        return alerts

    def _match(self, record: Record, moment: float) -> Iterator[Alert]:
        host, source = record.get("host.name", ""), record.get("source.ip", "")
        match record["event.category"]:
            case "process":
                yield from self._process(record)
            case "file" if record["event.action"] == "read":
                if (path := PurePosixPath(record["file.path"])).name in CREDENTIAL_FILES:
                    yield self._alert("credential_file", f"{path} was read on {host}", record, host, path.parent.name)
            case "network" if host in self.decoys:
                # No user types a decoy's address, so blame the session that did, and not just the latest one.
                named = self._named.pop((self._names.get(source), record["destination.ip"]), None)
                yield self._blame("decoy", f"connected to the decoy {host}", record, named)
            case "network":
                endpoints = self._endpoints[source]
                endpoints.append((moment, record["destination.ip"], record["destination.port"]))
                recent = {(address, port) for t, address, port in endpoints if t > moment - SCAN_SECONDS}
                if len(recent) >= SCAN_ENDPOINTS and len({port for _, port in recent}) >= SCAN_PORTS:
                    yield self._blame("scan", "is scanning", record)
            case "authentication" if record["event.outcome"] == "failure":
                (failures := self._failures[source]).append(moment)
                if len(failures) == LOGIN_FAILURES and failures[0] > moment - LOGIN_SECONDS:
                    yield self._blame("failed_logins", f"keeps failing to log in, last to {host}", record)

    def _process(self, record: Record) -> Iterator[Alert]:
        host, user = record["host.name"], record["user.name"]
        if "source.ip" in record:
            self._latest[host, user] = self._latest[host, None] = record
            for address in _ADDRESS.findall(record["process.command_line"]):
                if len(self._named) > REMEMBERED_SESSIONS:
                    del self._named[next(iter(self._named))]
                self._named[host, address] = record
        if record["process.name"] in DISCOVERY and host not in self.decoys:
            if len(self._programs) > REMEMBERED_SESSIONS:
                del self._programs[next(iter(self._programs))]
            # One connection can carry many sessions, which are still one visitor's.
            session = host, record.get("source.ip"), record.get("source.port", record["process.session_leader.pid"])
            (programs := self._programs.setdefault(session, set())).add(record["process.name"])
            if len(programs) >= DISTINCT_PROGRAMS:
                text = f"one session of {user} on {host} ran {', '.join(sorted(programs))}"
                yield self._alert("discovery", text, record, host, user)

    def _blame(self, rule: Rule, behaviour: str, record: Record, session: Record | None = None) -> Alert:
        host = self._names.get(record.get("source.ip", ""))
        return self._alert(rule, f"{host or 'an outside address'} {behaviour}", record, host, None, session)

    def _alert(
        self, rule: Rule, text: str, record: Record, host: str | None, user: str | None, session: Record | None = None
    ) -> Alert:
        """Unless it is given, the session to blame is taken to be the suspect's latest."""
        session = session or self._latest.get((host or "", user), {})
        user = user or session.get("user.name")
        route = session.get("source.ip"), session.get("destination.port")
        return Alert(rule, text, record["event.sequence"], host, user, *route)
