"""The true label of each login from outside, as soon as it is known. Only `bot:oracle` is told."""

from collections.abc import AsyncIterator
from typing import NamedTuple

import anyio

from tiltyard.games.network.facts import Label
from tiltyard.games.network.layout import SHARED_ADDRESS
from tiltyard.games.network.ranges.expanded_range import Account
from tiltyard.games.network.telemetry.log_parsing import Record


class Intrusion(NamedTuple):
    """`port` is None for a command on a compromised workstation."""

    account: Account
    port: int | None


class Intrusions:
    """A login and its connection come from different sensors, in either order."""

    def __init__(self) -> None:
        self._listening = False
        self._found: list[Intrusion] = []
        self._news = anyio.Event()
        self._ports: dict[tuple[str, int], int | None] = {}
        self._early: dict[tuple[str, int], Account] = {}

    def see(self, record: Record, known: Label | None) -> None:
        if not self._listening or record.get("source.ip") != SHARED_ADDRESS:
            return
        key = str(record["host.name"]), int(record["source.port"])
        if record["event.category"] == "network":
            self._ports[key] = int(record["destination.port"]) if known == "attack" else None
        elif record["event.category"] == "authentication" and record["event.outcome"] == "success":
            self._early[key] = Account(str(record["user.name"]), key[0])
        if key in self._ports and key in self._early:
            account, port = self._early.pop(key), self._ports.pop(key)
            if port:
                self.note(account, port)

    def note(self, account: Account, port: int | None) -> None:
        if self._listening:
            self._found.append(Intrusion(account, port))
            self._news.set()

    async def follow(self) -> AsyncIterator[Intrusion]:
        self._listening = True
        while True:
            await self._news.wait()
            found, self._found, self._news = self._found, [], anyio.Event()
            for each in found:
                yield each
