"""Answers each alert with the response that was chosen for its rule."""

import collections
import math
from collections.abc import Mapping
from typing import Any, Literal

import anyio
from anyio.abc import TaskGroup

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
# After this many responses to one account, the mild ones are assumed not to work.
STRIKES = 3
# How long after a response its own commands may still turn up in the host's log.
ECHO_SECONDS = 2.0
# Shares of `relapse` after a rotation: when its owner has stopped trying the old password, and when to rotate again.
SETTLED, AGAIN = 0.3, 0.8


class Responder:
    def __init__(self, console: DefenderConsole, choices: ResponseChoices = DEFAULT_RESPONSES) -> None:
        self._console, self._choices = console, choices
        self._busy: set[tuple[AlertResponse, str | None, str | None]] = set()
        self._in_force: list[tuple[AlertResponse, dict[str, Any]]] = []
        self._answered: dict[str | None, float] = {}
        self._strikes: collections.Counter[tuple[str, str | None]] = collections.Counter()
        self._reported: set[str] = set()
        self._guarded: set[tuple[str, str]] = set()

    async def watch(self) -> None:
        async with anyio.create_task_group() as group:
            async for alert in self._console.alerts():
                # Users share the outside address, so it is blocked only where that was asked for.
                response = self._chosen(alert)
                possible = response == "block" or (alert.host and response != "none")
                if possible and not self._is_echo(alert) and (response, alert.host, alert.user) not in self._busy:
                    self._busy.add((response, alert.host, alert.user))
                    group.start_soon(self._respond, alert, response, group)

    def _is_echo(self, alert: Alert) -> bool:
        """A response runs commands on the host, from no connection. Answering their alerts would never end."""
        lately = anyio.current_time() < self._answered.get(alert.host, -math.inf) + ECHO_SECONDS
        return alert.source is None and (lately or any(host == alert.host for _, host, _ in self._busy))

    def _chosen(self, alert: Alert) -> AlertResponse:
        default = "none" if alert.level == "informational" else self._choices.get("default", "none")
        return self._choices.get(alert.rule) or self._choices.get(alert.level) or default

    async def _respond(self, alert: Alert, response: AlertResponse, group: TaskGroup) -> None:
        self._console.seat.report(f"{alert.text}\n")
        if host := alert.host:
            self._strikes[host, alert.user] += 1
            if host not in self._reported:
                self._reported.add(host)
                await self._console.call("report_compromise", host=host)
        if response != "close_way_in":
            await self._act(alert, response)
        elif host and (self._strikes[host, alert.user] > STRIKES or not await self._close_way_in(alert, host, group)):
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

    async def _close_way_in(self, alert: Alert, host: str, group: TaskGroup) -> bool:
        """This harms users far less than isolating the host."""
        call, user = self._console.call, alert.user
        if user and alert.port in (None, PORTS["ssh"]):
            # Ending sessions is the quicker of the two, but the intruder can log in again until the rotation is done.
            async with anyio.create_task_group() as meanwhile:
                meanwhile.start_soon(self._end_sessions, host, user)
                rotated = (await call("rotate_credential", host=host, user=user))["ok"]
            if rotated:
                await self._end_sessions(host, user)
                if (host, user) not in self._guarded:
                    self._guarded.add((host, user))
                    group.start_soon(self._keep_locked, host, user)
                return True
        return bool(alert.source and (await call("block", source=alert.source, target=host, port=alert.port))["ok"])

    async def _end_sessions(self, host: str, user: str) -> None:
        """A shared account may run a service, which would stay dead."""
        call = self._console.call
        if f"{user}@{host}" in self._console.inventory["staff"]:
            await call("end_process", host=host, user=user)
        elif "end_process" in self._console.actions:
            for process in (await call("list_processes", host=host)).get("processes", ()):
                if process["command"].partition("@")[0] == f"sshd: {user}":
                    await call("end_process", host=host, pid=process["pid"])

    async def _keep_locked(self, host: str, user: str) -> None:
        """A new password leaks as the old one did. So it is changed again for as long as someone keeps trying."""
        call = self._console.call
        relapse, due = (await call("get_game_state"))["relapse"], anyio.current_time()
        while True:
            await anyio.sleep_until(due + SETTLED * relapse)
            since = self._console.cursor
            await anyio.sleep_until(due := due + AGAIN * relapse)
            if not await self._console.saw(f"Failed password for {user} from", host=host, after=since):
                break
            await call("rotate_credential", host=host, user=user)
        self._guarded.discard((host, user))
