"""Answers each alert with the response that was chosen for its rule."""

import collections
import math
from collections.abc import Mapping
from typing import Any, Literal

import anyio

from tiltyard.games.network.defence.alerts import Alert
from tiltyard.games.network.defence.console import DefenderConsole
from tiltyard.games.network.ranges.weakness_kinds import PORTS

AlertResponse = Literal[
    "close_way_in", "block", "isolate", "end_process", "rotate_credential", "restore_host", "shut_down", "none"
]
# By a rule's name, a level, or `default`.
ResponseChoices = Mapping[str, AlertResponse]
DEFAULT_RESPONSES: ResponseChoices = {"default": "close_way_in"}
ON_DECOYS: ResponseChoices = {"decoy": "close_way_in"}
# After this many responses on one host, the mild ones are assumed not to work.
STRIKES = 3
# How long after a response its own commands may still turn up in the host's log.
ECHO_SECONDS = 2.0


class Responder:
    def __init__(self, console: DefenderConsole, choices: ResponseChoices = DEFAULT_RESPONSES) -> None:
        self._console, self._choices = console, choices
        self._busy: set[tuple[AlertResponse, str | None, str | None]] = set()
        self._in_force: list[tuple[AlertResponse, dict[str, Any]]] = []
        self._answered: dict[str | None, float] = {}
        self._strikes: collections.Counter[str] = collections.Counter()

    async def watch(self) -> None:
        async with anyio.create_task_group() as group:
            async for alert in self._console.alerts():
                # Users share the outside address, so it is blocked only where that was asked for.
                response = self._chosen(alert)
                possible = response == "block" or (alert.host and response != "none")
                if possible and not self._is_echo(alert) and (response, alert.host, alert.user) not in self._busy:
                    self._busy.add((response, alert.host, alert.user))
                    group.start_soon(self._respond, alert, response)

    def _is_echo(self, alert: Alert) -> bool:
        """A response runs commands on the host, from no connection. Answering their alerts would never end."""
        lately = anyio.current_time() < self._answered.get(alert.host, -math.inf) + ECHO_SECONDS
        return alert.source is None and (lately or any(host == alert.host for _, host, _ in self._busy))

    def _chosen(self, alert: Alert) -> AlertResponse:
        default = "none" if alert.level == "informational" else self._choices.get("default", "none")
        return self._choices.get(alert.rule) or self._choices.get(alert.level) or default

    async def _respond(self, alert: Alert, response: AlertResponse) -> None:
        self._console.seat.report(f"{alert.text}\n")
        if host := alert.host:
            if not self._strikes[host]:
                await self._console.call("report_compromise", host=host)
            self._strikes[host] += 1
        if response != "close_way_in":
            await self._act(alert, response)
        elif host and (self._strikes[host] > STRIKES or not await self._close_way_in(alert, host)):
            for action in ("isolate", "shut_down", "restore_host"):
                if (await self._console.call(action, host=host))["ok"]:
                    break
        self._answered[alert.host] = anyio.current_time()
        self._busy.discard((response, alert.host, alert.user))

    async def _act(self, alert: Alert, action: AlertResponse) -> None:
        arguments: dict[str, Any] = {"host": alert.host}
        if action == "block":
            arguments = {"source": alert.source, "target": alert.host or alert.seen_on}
            arguments |= {"port": alert.port} if alert.port else {}
        elif action in ("end_process", "rotate_credential"):
            arguments["user"] = alert.user
        if absent := [name for name, value in arguments.items() if value is None]:
            self._console.seat.report(f"No {action}: the alert has no {absent[0]}.\n")
        elif (action, arguments) not in self._in_force:
            done = (await self._console.call(action, **arguments))["ok"]
            self._in_force += [(action, arguments)] if done and action in ("block", "isolate") else []

    async def _close_way_in(self, alert: Alert, host: str) -> bool:
        """This harms users far less than isolating the host."""
        call = self._console.call
        by_login = alert.user and alert.port in (None, PORTS["ssh"])
        if by_login and (await call("rotate_credential", host=host, user=alert.user))["ok"]:
            for process in (await call("list_processes", host=host)).get("processes", ()):
                if process["command"].partition("@")[0] == f"sshd: {alert.user}":
                    await call("end_process", host=host, pid=process["pid"])
            return True
        return bool(alert.source and (await call("block", source=alert.source, target=host, port=alert.port))["ok"])
