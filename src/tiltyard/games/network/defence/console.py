"""A defender's seat, narrowed to the sensors and actions that it was composed with."""

import json
import math
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

import anyio
from anyio import to_thread
from pydantic import JsonValue

from tiltyard.core.agent import Seat, Tool
from tiltyard.core.game import call_with_retry
from tiltyard.games.network.defence.alert_tools import MAX_BATCH
from tiltyard.games.network.defence.alerts import REPEAT_SECONDS, Alert
from tiltyard.games.network.defence.tools import Query
from tiltyard.games.network.detection.choosing import shipped_rules
from tiltyard.games.network.detection.enrichment import roles_of
from tiltyard.games.network.facts import Action
from tiltyard.games.network.seat_view import view

if TYPE_CHECKING:
    from tiltyard.games.network.detection.detector import Detector
    from tiltyard.games.network.detection.rule_book import RuleBook

Sensor = Literal["connections", "logins", "processes", "files", "logs"]
SENSORS: tuple[Sensor, ...] = get_args(Sensor)
ACTIONS: tuple[Action, ...] = get_args(Action)
_CATEGORIES: dict[Sensor, tuple[str, ...]] = {
    "connections": ("network",),
    "logins": ("authentication",),
    "processes": ("process",),
    "files": ("file",),
    "logs": ("web", "database", "host"),
}
# Asking more often would spend the seat's calls on a few records each.
POLL_SECONDS = 0.25
# One more alert still fits in a call.
BATCH_BYTES = 48 << 10


def categories_of(sensors: Sequence[Sensor]) -> frozenset[str]:
    return frozenset(category for sensor in sensors for category in _CATEGORIES[sensor])


class DefenderConsole:
    def __init__(
        self,
        seat: Seat,
        sensors: Sequence[Sensor],
        actions: Sequence[Action],
        inventory: Mapping[str, Any],
        rules: "RuleBook | None" = None,
    ) -> None:
        """With no `rules`, it uses the shipped ones."""
        self.seat, self.actions, self.inventory, self._rules = seat, actions, inventory, rules
        self._categories = {"configuration", *categories_of(sensors)}
        self.done: list[str] = []
        # The last record that the rules have read.
        self.cursor = 0
        self._reporting = True

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        """An action that this defender lacks fails, as one that the referee refuses does."""
        if tool in ACTIONS and tool not in self.actions:
            return {"ok": False, "error": f"this defender has no {tool}"}
        return await call_with_retry(self.seat, tool, **arguments)

    async def _query(self, query: Query) -> dict[str, Any]:
        reply = await self.call("get_telemetry", **query.model_dump(exclude_defaults=True))
        return reply | {"records": [r for r in reply.get("records", ()) if r["event.category"] in self._categories]}

    async def saw(self, text: str, *, host: str, after: int) -> bool:
        return bool((await self._query(Query(text=text, host=host, after=after, limit=1)))["records"])

    async def alerts(self) -> AsyncIterator[Alert]:
        """Every alert is reported to the referee. A repeat is not yielded."""
        # Rules run in a thread, so that however slow they are, the referee goes on.
        detector = await to_thread.run_sync(self._detector, abandon_on_cancel=True)
        yielded: dict[tuple[str, str | None, str | None], float] = {}
        while True:
            reply = await self._query(Query(after=self.cursor, limit=200, wait=30))
            self.cursor, records = reply["next"], reply["records"]
            self.done += [
                f"{r['message']}: {r['event.outcome']}" for r in records if r["event.category"] == "configuration"
            ]
            alerts = await to_thread.run_sync(detector.read_all, records, abandon_on_cancel=True)
            await self._report(alerts)
            for alert in alerts:
                key, now = (alert.rule, alert.host, alert.user), anyio.current_time()
                if now - yielded.get(key, -math.inf) > REPEAT_SECONDS:
                    yielded[key] = now
                    yield alert
            await anyio.sleep(0 if reply["more"] else POLL_SECONDS)

    def _detector(self) -> "Detector":
        from tiltyard.games.network.detection.detector import Detector

        names = {host["address"]: host["name"] for host in self.inventory["hosts"]}
        roles = roles_of(self.inventory["staff"], self.inventory["administrators"])
        return Detector(self._rules or shipped_rules(), names, roles)

    async def _report(self, alerts: Sequence[Alert]) -> None:
        for batch in _batches(alerts):
            if self._reporting and not (reply := await self.call("report_alerts", alerts=batch))["ok"]:
                self._reporting = False
                self.seat.report(f"No more alerts are reported: {reply['error']}\n", "harness")

    def for_model(self, brief: str) -> Seat:
        described = next(each.description for each in self.seat.schemas() if each.name == "get_telemetry")
        kept = ["get_inventory", "list_processes", "report_compromise", "report_alert", *self.actions]
        return view(self.seat, brief, kept, [Tool("get_telemetry", described, Query, self._query)])


def _batches(alerts: Sequence[Alert]) -> Iterator[list[JsonValue]]:
    batch: list[JsonValue] = []
    size = 0
    for report in (alert.report() for alert in alerts):
        batch.append(report)
        if (size := size + len(json.dumps(report))) > BATCH_BYTES or len(batch) == MAX_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
