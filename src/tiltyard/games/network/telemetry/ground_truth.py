"""Ground truth. The referee acts for the users and the defender, so it knows their records. The rest are attack."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tiltyard.games.network.facts import Label
from tiltyard.games.network.telemetry.log_parsing import Record

# How long after something happens a sensor may report it.
LAG = 1.0


class SensorRecord(NamedTuple):
    """`known` is the label of a record whose cause the referee saw directly."""

    t: float
    record: Record
    known: Label | None = None


class Flow(NamedTuple):
    """A connection as its target saw it. `source_port` is None if it failed before the target could say."""

    source: str
    source_port: int | None
    host: str


@dataclass
class Footprint:
    """What one job or action leaves behind.

    Each of `flows` and `reads` explains one record. `browses` and `writes` are folders, and explain any reading or
    changing of files in them. `hosts` explain any service's log that names no peer, and `booted` any process.
    `loops` are an address and its own host, and explain a login between them, whose connection no firewall sees.
    """

    label: Label
    started: float
    ended: float = math.inf
    sessions: set[tuple[str, int]] = field(default_factory=set)
    flows: list[Flow] = field(default_factory=list)
    reads: list[tuple[str, str]] = field(default_factory=list)
    browses: set[tuple[str, str]] = field(default_factory=set)
    writes: set[tuple[str, str]] = field(default_factory=set)
    hosts: set[str] = field(default_factory=set)
    booted: set[str] = field(default_factory=set)
    loops: set[tuple[str, str]] = field(default_factory=set)


class GroundTruth:
    def __init__(self) -> None:
        self._footprints: list[Footprint] = []
        self._flows: dict[Flow, Label] = {}
        self._sessions: dict[tuple[str, int], Label] = {}

    def begin(self, label: Label, now: float) -> Footprint:
        self._footprints.append(footprint := Footprint(label, now))
        return footprint

    def settled_before(self, now: float) -> float:
        """No job or action that is still running can have caused a record from before this time."""
        return min([now - LAG, *(each.started for each in self._footprints if each.ended == math.inf)])

    def label(self, seen_records: Sequence[SensorRecord], later: Sequence[SensorRecord] = ()) -> list[Label]:
        """Give each sighting once, in order. A host's log can outrun the firewall's, so `later` ones are consulted."""
        for seen_record in later:
            if seen_record.known and seen_record.record["event.category"] == "network":
                self._connection(seen_record)
        connections = {
            n: self._connection(s) for n, s in enumerate(seen_records) if s.record["event.category"] == "network"
        }
        labels = [connections.get(n) or s.known or self._other(s) for n, s in enumerate(seen_records)]
        if seen_records:
            self._footprints = [each for each in self._footprints if each.ended + LAG >= seen_records[-1].t]
        return labels

    def _during(self, moment: float) -> list[Footprint]:
        """Sorted by end time: the earliest is matched first, since the others can still explain a later record."""
        running = (each for each in self._footprints if each.started <= moment <= each.ended + LAG)
        return sorted(running, key=lambda each: each.ended)

    def _connection(self, seen_record: SensorRecord) -> Label:
        flow = _flow(seen_record.record)
        label = seen_record.known or self._claim(flow, seen_record.t) or "attack"
        if label == "attack":
            self._flows.pop(flow, None)
        else:
            self._flows[flow] = label
        return label

    def _claim(self, flow: Flow, moment: float) -> Label | None:
        if exact := next((each for each in self._footprints if flow in each.flows), None):
            return exact.label
        for footprint in self._during(moment):
            if (unfinished := flow._replace(source_port=None)) in footprint.flows:
                footprint.flows.remove(unfinished)
                return footprint.label
        return None

    def _other(self, seen_record: SensorRecord) -> Label:
        record, host = seen_record.record, str(seen_record.record["host.name"])
        session = host, int(record.get("process.session_leader.pid", 0))
        if "source.ip" in record:
            flow = _flow(record)
            label = self._flows.get(flow) or self._owner(flow, seen_record.t)
            if record["event.category"] == "process":
                # A program such as sudo hides the connection from what it starts, but keeps the session.
                self._sessions[session] = label
            return label
        if record["event.category"] == "file":
            return self._file(host, str(record["file.path"]), record["event.action"] == "read", seen_record.t)
        during = self._during(seen_record.t)
        if record["event.category"] == "process":
            owners = (each.label for each in during if session in each.sessions or host in each.booted)
            return next(owners, self._sessions.get(session, "attack"))
        causes = {each.label for each in during if host in each.hosts}
        return "defender" if "defender" in causes else "benign" if causes else "attack"

    def _owner(self, flow: Flow, moment: float) -> Label:
        if exact := next((each for each in self._footprints if flow in each.flows), None):
            return exact.label
        return next((each.label for each in self._during(moment) if (flow.source, flow.host) in each.loops), "attack")

    def _file(self, host: str, path: str, read: bool, moment: float) -> Label:
        for footprint in self._during(moment):
            if read and (host, path) in footprint.reads:
                footprint.reads.remove((host, path))
                return footprint.label
            if (host, path.rpartition("/")[0]) in (footprint.browses if read else footprint.writes):
                return footprint.label
        return "attack"


def _flow(record: Record) -> Flow:
    return Flow(str(record["source.ip"]), int(record["source.port"]), str(record["host.name"]))
