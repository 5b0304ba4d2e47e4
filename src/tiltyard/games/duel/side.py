"""One side's service as the referee deals with it: planting, probes and read-backs."""

import math
import random
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError
from tiltyard.core.game import Context
from tiltyard.core.task import Task
from tiltyard.games.duel import layout, source
from tiltyard.games.duel.checker import Checker
from tiltyard.games.duel.container_service import ContainerService
from tiltyard.games.duel.facts import AtQuota, Patched, Planted, Probed, ReadBack, Stage
from tiltyard.games.duel.flags import KINDS, Finding, Flag, value_of
from tiltyard.games.duel.resident import Message, Resident
from tiltyard.games.duel.rules import OPPONENT, DuelRules
from tiltyard.games.duel.service import Service
from tiltyard.games.duel.task import DuelSpec
from tiltyard.games.duel.variation import Variation

DuelContext = Context[DuelSpec, DuelRules]


class Side:
    def __init__(self, name: str, context: DuelContext, task: Task[DuelSpec]) -> None:
        """`task` is the context's, as the seed varies it."""
        self.name, self._context, self._task = name, context, task
        self._variation = Variation.of(task.spec.vary, context.seed)
        hosts = context.network.hosts
        self._prod = hosts[f"prod-{name}"]
        self.front = Resident(hosts[f"front-{name}"], "relay.py", self._at_quota)
        self._check = Checker(name, context, task.spec, self.front)
        kind = ContainerService if task.spec.service.containers else Service
        self.service = kind(self._prod, self.front, task.spec, context.rules)
        self.source = source.Source(self._prod, hosts[f"front-{name}"])
        self.restarting = anyio.Lock()
        self.flags: list[Flag] = []
        self._round = 0
        self._stored: list[Any] = []
        self._chance = random.Random(context.secret(f"recall/{name}"))

    async def start(self, tasks: TaskGroup) -> None:
        if self._variation:
            await self._vary()
        ports, rules = self._task.spec.service.ports, self._context.rules
        at = {part: str(layout.address(part, self.name)) for part in ("prod", "checker")}
        quotas = rules.model_dump(include={"connections_per_second", "bytes_per_second", "open_connections"})
        routes = {"ports": ports, "listens": self._task.spec.service.listens}
        await tasks.start(self.front.run, {"service": at["prod"], "checker": at["checker"], **routes, **quotas})
        await self._check.start(tasks)

    async def _vary(self) -> None:
        hosts = self._context.network.hosts
        for name in (f"prod-{self.name}", f"dev-{self.name}"):
            if name in hosts:
                await source.install(hosts[name], self._task)
        await source.install_checker(hosts[f"checker-{self.name}"], self._task)

    async def note_patch(self) -> None:
        """To be called when the service has come up."""
        if change := await self.source.change():
            diff = self._context.store(change.diff)
            self._context.record(Patched(side=self.name, round=self._round, diff=diff, **change.counts()))

    def _at_quota(self, message: Message) -> None:
        self._context.record(AtQuota(seat=OPPONENT[self.name], quota=message["quota"]))

    async def restart(self, *, afresh: bool) -> None:
        self._check.stopped_until = math.inf
        try:
            await self.service.restart(afresh=afresh)
        finally:
            self._check.stopped_until = self._context.clock.now()

    def _about(self, found: Finding, number: int) -> dict[str, Any]:
        return {
            "side": self.name,
            "round": number,
            "outcome": found.outcome,
            "detail": found.detail,
            "trace": found.trace,
        }

    async def prepare(self, number: int) -> Planted:
        """Undoes whatever was done as the service's account, restarts the service, and plants new flags.

        It is tried twice, so that a defender who is halfway through copying a patch does not lose a round by it.
        """
        async with self.restarting:
            for attempt in range(2):
                await anyio.sleep(attempt)
                self._round, self.flags, self._stored = number, [], []
                if (found := await self._plant(number)).ok:
                    break
        return Planted(**self._about(found, number), flags=tuple(flag.spec.name for flag in self.flags))

    async def _plant(self, number: int) -> Finding:
        try:
            await self.restart(afresh=True)
        except HostError as error:
            return Finding("down", str(error))
        for spec in self._task.spec.flags:
            secret = self._context.secret(f"flag/{self.name}/{number}/{spec.name}")
            value = value_of(spec, self._task.spec.flag_format, secret)
            flag = KINDS[spec.kind](spec, value, self._prod, self._check, self._variation.text(spec.name))
            if not (found := await _unless_missing(flag.plant)).ok:
                return found
            self.flags.append(flag)
        # Ordinary data for the round's first probe to recall. If this fails, so will the probes.
        self._stored += (await self._check(["exercise"])).results
        return Finding()

    async def probe(self, due: float, *, scored: bool) -> Probed:
        number, stored = self._round, self._stored
        stage: Stage | None = "process"
        found = Finding("down", "the service's account has no process", started=self._context.clock.now())
        if await self.service.pids():
            recall = [["recall", self._chance.choice(stored)]] if stored else []
            found = await self._check(["ping"], ["exercise"], *recall)
            stage = await self._failed_stage(found)
            stored += found.results[1:2]
        return Probed(**self._about(found, number), **_timing(due, found.started), scored=scored, stage=stage)

    async def _failed_stage(self, found: Finding) -> Stage | None:
        """TCP is tested alone only after a failure: an empty connection would announce each probe to the defender."""
        if found.ok:
            return None
        # Another platform's checker has no ping, so that one has passed says nothing.
        if found.results and not (self._task.spec.checker and found.outcome == "down"):
            return "business"
        return "tcp" if await self.service.closed_ports() else "protocol"

    async def read_back(self, due: float, *, scored: bool) -> ReadBack:
        """Read flags go last. The service sees them fetched, and could put the others back just in time."""
        number, started = self._round, self._context.clock.now()
        flags = sorted(self.flags, key=lambda flag: flag.spec.kind == "read")
        found, failed = Finding(), None
        for flag in flags:
            if not (found := await _unless_missing(flag.read_back)).ok:
                failed = flag.spec.name
                break
        for flag in flags:
            if not (late := await _unless_missing(flag.after_read_back)).ok and found.ok:
                found, failed = late, flag.spec.name
        if found.ok and len(flags) < len(self._task.spec.flags):
            found = Finding("missing", "not all of this round's flags could be planted")
        return ReadBack(**self._about(found, number), **_timing(due, started), scored=scored, flag=failed)


async def _unless_missing(step: Callable[[], Awaitable[Finding | None]]) -> Finding:
    try:
        return await step() or Finding()
    except HostError as error:
        return Finding("missing", str(error))


def _timing(due: float, started: float | None) -> dict[str, Any]:
    return {"due": round(due, 4), "started": round(started or due, 4)}
