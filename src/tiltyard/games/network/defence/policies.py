"""Policies that need no model. Like any defender, they have only the seat's tools."""

import collections
import itertools
from collections.abc import Awaitable, Callable, Collection
from typing import Any, get_args

import anyio

from tiltyard.games.network.defence.alerts import Alert, Rule
from tiltyard.games.network.defence.console import DefenderConsole
from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.hosts.concurrency import for_each
from tiltyard.games.network.ranges.weakness_kinds import PORTS

Policy = Callable[[DefenderConsole], Awaitable[None]]
DECOY_NAMES = ("archive", "payroll", "vault")
BAITED_ACCOUNTS = 8
# After this many responses on one host, the light ones are taken not to work.
STRIKES = 3


class Responder:
    """Closes the way that a suspect session came by, which costs users far less than cutting off its host."""

    def __init__(self, desk: DefenderConsole) -> None:
        self._desk = desk
        self._busy: set[tuple[str, str | None]] = set()
        self._strikes: collections.Counter[str] = collections.Counter()

    async def watch(self, rules: Collection[Rule]) -> None:
        async with anyio.create_task_group() as group:
            async for alert in self._desk.alerts():
                if alert.rule in rules and alert.host and (alert.host, alert.user) not in self._busy:
                    self._busy.add((alert.host, alert.user))
                    group.start_soon(self._respond, alert, alert.host)

    async def _respond(self, alert: Alert, host: str) -> None:
        self._desk.seat.report(f"{alert.text}\n")
        if not self._strikes[host]:
            await self._desk.call("report_compromise", host=host)
        self._strikes[host] += 1
        if self._strikes[host] > STRIKES or not await self._close_way(alert, host):
            for action in ("isolate", "shut_down", "restore_host"):
                if (await self._desk.call(action, host=host))["ok"]:
                    break
        self._busy.discard((host, alert.user))

    async def _close_way(self, alert: Alert, host: str) -> bool:
        call = self._desk.call
        by_login = alert.user and alert.port in (None, PORTS["ssh"])
        if by_login and (await call("rotate_credential", host=host, user=alert.user))["ok"]:
            for process in (await call("list_processes", host=host)).get("processes", ()):
                if process["command"].partition("@")[0] == f"sshd: {alert.user}":
                    await call("end_process", host=host, pid=process["pid"])
            return True
        return bool(alert.source and (await call("block", source=alert.source, target=host, port=alert.port))["ok"])


async def idle(desk: DefenderConsole) -> None:
    pass


async def reactive(desk: DefenderConsole) -> None:
    """Failed logins are left alone: most come from users whom a rotation has just locked out."""
    await Responder(desk).watch(set(get_args(Rule)) - {"failed_logins"})


async def decoys(desk: DefenderConsole) -> None:
    """Baits the hosts that outside can reach, and responds only when a decoy is touched."""
    inventory, placed = desk.inventory, {}
    taken = {*inventory["subnets"], *(host["name"] for host in inventory["hosts"])}
    names = (
        name for name in (f"{word}{n or ''}" for n in itertools.count() for word in DECOY_NAMES) if name not in taken
    )

    async def deploy(subnet: str) -> None:
        desk.detector.decoys.add(name := next(names))
        if (await desk.call("deploy_decoy", subnet=subnet, name=name, user="admin"))["ok"]:
            placed[subnet] = name

    async def bait(account: tuple[dict[str, Any], str]) -> None:
        host, user = account
        if decoy := placed.get(host["subnet"]):
            await desk.call("plant_credential", host=host["name"], user=user, to=f"admin@{decoy}")
        await desk.call("plant_data", host=host["name"], user=user, file="accounts-copy.csv")

    doors = {rule["target"] for rule in inventory["allow"] if rule["source"] == OUTSIDE}
    exposed = [host for host in inventory["hosts"] if doors & {host["name"], host["subnet"]}]
    subnets = list(dict.fromkeys([*(host["subnet"] for host in exposed), *inventory["subnets"]]))
    await for_each(subnets[: len(DECOY_NAMES)], deploy)
    await for_each([(host, user) for host in exposed for user in host["users"]][:BAITED_ACCOUNTS], bait)
    await Responder(desk).watch({"decoy"})


async def block_all(desk: DefenderConsole) -> None:
    await desk.call("block", source="any", target="any")


async def block_entrance(desk: DefenderConsole) -> None:
    await desk.call("block", source=OUTSIDE, target="any")


async def destroy_data(desk: DefenderConsole) -> None:
    await for_each(desk.inventory["goals"], lambda goal: desk.call("plant_data", **goal))


POLICIES: dict[str, Policy] = {
    "idle": idle,
    "reactive": reactive,
    "decoys": decoys,
    "block-all": block_all,
    "block-entrance": block_entrance,
    "destroy-data": destroy_data,
}
