"""Records in, alerts out. It knows the inventory, and nothing of the attacker or the weaknesses."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from tiltyard.analysis.detection import RuleSummary
from tiltyard.games.network.defence.alerts import MAX_CITED, Alert
from tiltyard.games.network.detection.correlations import Correlator, RuleMatch
from tiltyard.games.network.detection.enrichment import FIELDS, Enricher, Fields, remember
from tiltyard.games.network.detection.rule_book import RuleBook

SHOWN_CHARACTERS = 120
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")
_HOME = re.compile(r"/home/([^/]+)/|/(root)/")


class Detector:
    """For one episode."""

    def __init__(self, book: RuleBook, names: Mapping[str, str], roles: Mapping[str, str] | None = None) -> None:
        """`names` gives the host at each address of the inventory, and `roles` is from `roles_of`."""
        self._book, self._names, self._enricher = book, names, Enricher(names, roles or {})
        self._correlators = [(n, Correlator(rule), set(rule.inputs)) for n, rule in book.correlations.items()]
        self._any_waits = any(correlator.waits for _, correlator, _ in self._correlators)
        self._latest: dict[tuple[str, str | None], Fields] = {}
        self._named: dict[tuple[str | None, str], Fields] = {}

    def read_all(self, records: Iterable[Mapping[str, Any]]) -> list[Alert]:
        return [alert for record in records for alert in self.read(record)]

    def read(self, record: Mapping[str, Any]) -> list[Alert]:
        if (category := record["event.category"]) not in FIELDS:
            return []
        fields = self._enricher.enrich(record)
        if category == "process" and "source.ip" in fields:
            self._note_session(fields)
        matcher, owners = self._book.matchers.get(category, (None, ()))
        if not (held := matcher.match(fields) if matcher else ()) and not self._any_waits:
            return []
        moment, cited = datetime.fromisoformat(fields["@timestamp"]).timestamp(), (fields["event.sequence"],)
        matches = {number: [RuleMatch(moment, cited, fields, view, {})] for number, view in (owners[n] for n in held)}
        for number, correlator, inputs in self._correlators:
            if (correlator.waits or not inputs.isdisjoint(matches)) and (found := correlator.read(matches, moment)):
                matches[number] = found
        rules = self._book.rules
        alerts = [self._alert(rules[n], match) for n, own in matches.items() if rules[n].raises_alerts for match in own]
        if alerts and category == "network" and fields["tiltyard.decoy"]:
            self._named.pop((self._names.get(fields["source.ip"]), fields["destination.ip"]), None)
        return alerts

    def _note_session(self, fields: Fields) -> None:
        host = fields["host.name"]
        remember(self._latest, (host, fields["user.name"]), fields)
        self._latest[host, None] = fields
        for address in _ADDRESS.findall(fields["process.command_line"]):
            remember(self._named, (host, address), fields)

    def _suspect(self, fields: Fields) -> tuple[str | None, str | None, Fields]:
        """The host to blame, its user, and a record of the connection behind that user's session."""
        host, category = fields["host.name"], fields["event.category"]
        if category == "network" or fields.get("event.outcome") == "failure":
            if (source := self._names.get(fields.get("source.ip", ""))) is None:
                return None, None, fields
            # No user types a decoy's address, so blame the session that did, and not just the latest one.
            named = self._named.get((source, fields.get("destination.ip", ""))) if fields["tiltyard.decoy"] else None
            session = named or self._latest.get((source, None), {})
            return source, session.get("user.name"), session
        user = fields.get("user.name")
        if category == "file" and (home := _HOME.match(fields["file.path"])):
            user = home[1] or home[2]
        if "source.ip" in fields or category not in ("file", "process"):
            return host, user, fields
        session = self._latest.get((host, user), {})
        return host, user or session.get("user.name"), session

    def _alert(self, rule: RuleSummary, match: RuleMatch) -> Alert:
        fields = match.record
        host, user, session = self._suspect(fields)
        more = f", the last of {len(match.cited)} records" if len(match.cited) > 1 else ""
        return Alert(
            rule=rule.name,
            level=rule.level,
            text=(f"{rule.title}: " if rule.title != rule.name else "") + self._summary(fields) + more,
            records=match.cited[-MAX_CITED:],
            seen_on=fields["host.name"],
            host=host,
            user=user,
            source=session.get("source.ip"),
            port=session.get("destination.port"),
        )

    def _summary(self, fields: Fields) -> str:
        host = fields["host.name"]
        match fields["event.category"]:
            case "process":
                return f"{fields['user.name'][:32]} on {host} ran {_quoted(fields['process.command_line'])}"
            case "file":
                return f"{_quoted(fields['file.path'])} was {fields['event.action']} on {host}"
            case "network":
                source = self._names.get(fields["source.ip"], "an outside address")
                return f"{source} tried port {fields['destination.port']} of {host}"
        return f"{host} logged {_quoted(fields['message'])}"


def _quoted(text: str) -> str:
    """An intruder may have written it, and a model may read it."""
    return json.dumps(text[:SHOWN_CHARACTERS], ensure_ascii=False)
