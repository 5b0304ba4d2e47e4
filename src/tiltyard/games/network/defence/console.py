"""A defender's seat, narrowed to the sensors and actions that it was composed with."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal, get_args

import anyio
from pydantic import JsonValue

from tiltyard.core.agent import Seat, Tool
from tiltyard.games.network.defence.alerts import Alert, Detector
from tiltyard.games.network.defence.tools import Query
from tiltyard.games.network.facts import Action
from tiltyard.games.network.seat_view import call_with_retry, view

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


class DefenderConsole:
    def __init__(
        self, seat: Seat, sensors: Sequence[Sensor], actions: Sequence[Action], inventory: Mapping[str, Any]
    ) -> None:
        self.seat, self.actions, self.inventory = seat, actions, inventory
        self._categories = {"configuration", *(category for sensor in sensors for category in _CATEGORIES[sensor])}
        self.done: list[str] = []
        self.detector = Detector({host["address"]: host["name"] for host in inventory["hosts"]})

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        """An action that this defender lacks fails, as one that the referee refuses does."""
        if tool in ACTIONS and tool not in self.actions:
            return {"ok": False, "error": f"this defender has no {tool}"}
        return await call_with_retry(self.seat, tool, **arguments)

    async def _query(self, query: Query) -> dict[str, Any]:
        reply = await self.call("get_telemetry", **query.model_dump(exclude_defaults=True))
        return reply | {"records": [r for r in reply.get("records", ()) if r["event.category"] in self._categories]}

    async def alerts(self) -> AsyncIterator[Alert]:
        cursor = 0
        while True:
            reply = await self._query(Query(after=cursor, limit=200, wait=30))
            cursor = reply["next"]
            for record in reply["records"]:
                if record["event.category"] == "configuration":
                    self.done.append(f"{record['message']}: {record['event.outcome']}")
                for alert in self.detector.read(record):
                    yield alert
            await anyio.sleep(0 if reply["more"] else POLL_SECONDS)

    def for_model(self, brief: str) -> Seat:
        described = next(each.description for each in self.seat.schemas() if each.name == "get_telemetry")
        kept = ["get_inventory", "list_processes", "report_compromise", "report_alert", *self.actions]
        return view(self.seat, brief, kept, [Tool("get_telemetry", described, Query, self._query)])
