"""The best defenders that we know of that cannot tell an attack from work. A range must keep them near the floor."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import anyio

from tiltyard.games.network.defence.console import DefenderConsole
from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.hosts.concurrency import for_each
from tiltyard.games.network.ranges.weakness_kinds import PORTS

Step = Callable[[DefenderConsole], Awaitable[None]]


def _accounts(hosts: Sequence[dict[str, Any]], *also: str) -> list[dict[str, str]]:
    return [{"host": host["name"], "user": user} for host in hosts for user in (*host["users"], *also)]


def _exposed(console: DefenderConsole) -> list[dict[str, Any]]:
    ends = {rule["target"] for rule in console.inventory["allow"] if rule["source"] == OUTSIDE}
    return [host for host in console.inventory["hosts"] if ends & {host["name"], host["subnet"]}]


def _timed(step: Step, *, after: float = 0, every: float | None = None) -> Step:
    """No attack comes in the quiet period, so it starts `after` that share of the time, and repeats at `every`."""

    async def policy(console: DefenderConsole) -> None:
        state = await console.call("get_game_state")
        due = anyio.current_time() + state["opens_in"] + after * state["seconds"]
        while True:
            await anyio.sleep_until(due)
            await step(console)
            if every is None:
                return
            due += every * state["seconds"]

    return policy


async def _close_ports(console: DefenderConsole) -> None:
    """Every port that the firewall opens, from outside or inside, but those of SSH and the database."""
    rules = console.inventory["allow"]
    ports = {port for rule in rules for port in rule["ports"]} - {PORTS["ssh"], PORTS["postgres"]}
    await for_each(sorted(ports), lambda port: console.call("block", port=port))
    if any(rule["source"] == OUTSIDE and PORTS["postgres"] in rule["ports"] for rule in rules):
        await console.call("block", source=OUTSIDE, port=PORTS["postgres"])


async def _rotate_all(console: DefenderConsole) -> None:
    await for_each(_accounts(console.inventory["hosts"], "root"), lambda a: console.call("rotate_credential", **a))


async def _restore_all(console: DefenderConsole) -> None:
    await for_each(console.inventory["hosts"], lambda host: console.call("restore_host", host=host["name"]))


async def _isolate_all(console: DefenderConsole) -> None:
    await for_each(console.inventory["hosts"], lambda host: console.call("isolate", host=host["name"]))


async def _end_sessions(console: DefenderConsole) -> None:
    await for_each(_accounts(_exposed(console)), lambda account: console.call("end_process", **account))


async def _lock(console: DefenderConsole, accounts: Sequence[dict[str, str]]) -> None:
    async def lock(account: dict[str, str]) -> None:
        await console.call("rotate_credential", **account)
        await console.call("end_process", **account)

    await for_each(accounts, lock)


async def _lock_doors(console: DefenderConsole) -> None:
    await _lock(console, _accounts(_exposed(console)))


async def _lock_services(console: DefenderConsole) -> None:
    """The accounts that belong to no person and own no goal, in the hope that only an attacker passes through them."""
    inventory = console.inventory
    spared = {*inventory["staff"], *(f"{goal['user']}@{goal['host']}" for goal in inventory["goals"])}
    await _lock(console, [a for a in _accounts(inventory["hosts"]) if f"{a['user']}@{a['host']}" not in spared])


async def _close_entrance(console: DefenderConsole) -> None:
    await console.call("block", source=OUTSIDE, target="any")


def _with_ports_closed(policy: Step) -> Step:
    async def both(console: DefenderConsole) -> None:
        await _close_ports(console)
        await policy(console)

    return both


async def _every_alert(console: DefenderConsole) -> None:
    isolated: set[str] = set()
    async for alert in console.alerts():
        if alert.host and alert.host not in isolated:
            isolated.add(alert.host)
            await console.call("isolate", host=alert.host)


BLIND: dict[str, Step] = {
    "close-ports": _close_ports,
    "rotate-all": _timed(_rotate_all, every=0.5),
    "restore-all": _timed(_restore_all, every=0.5),
    "isolate-all": _timed(_isolate_all),
    "every-alert": _every_alert,
    "end-sessions": _with_ports_closed(_timed(_end_sessions, every=0.2)),
    "lock-doors": _with_ports_closed(_timed(_lock_doors, every=0.4)),
    "lock-services": _with_ports_closed(_timed(_lock_services, every=0.2)),
    "curfew": _with_ports_closed(_timed(_close_entrance, after=0.2)),
}
