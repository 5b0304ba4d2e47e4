"""What the referee does to one side's service: planting, probes and read-backs."""

import itertools
import math
import random
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import Any

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError
from tiltyard.core.game import Context
from tiltyard.core.task import Task
from tiltyard.games.duel import layout
from tiltyard.games.duel.checkers import production
from tiltyard.games.duel.checkers.client import BackgroundProgram, Checker, ProgramMessage
from tiltyard.games.duel.facts import (
    AtQuota,
    CheckKind,
    Observed,
    Patched,
    Planted,
    Probed,
    ReadBack,
    SlipEvidence,
    Slipped,
    Stage,
)
from tiltyard.games.duel.flags import KINDS, CheckResult, Flag, value_of
from tiltyard.games.duel.rules import OPPONENT, DuelRules
from tiltyard.games.duel.service import source
from tiltyard.games.duel.service.in_place import InPlaceService
from tiltyard.games.duel.service.planting import plant_flaws
from tiltyard.games.duel.service.process import ContainerService, Service
from tiltyard.games.duel.service.variation import Variation
from tiltyard.games.duel.task import TEAM_FILE, DuelSpec

DuelContext = Context[DuelSpec, DuelRules]
FETCH_TRIES = 3


@dataclass(frozen=True)
class CheckRun:
    """`failed` is `fact` if that failed. It is also set for a planting that passed, but whose flag cannot be fetched.

    `site` is empty unless only the checker saw the failure. `seeds` are secret, and never recorded.
    """

    step: CheckKind
    seeds: tuple[str, ...]
    fact: Observed
    site: str
    failed: Observed | None

    @property
    def clean(self) -> bool:
        return self.failed is None

    def as_slip(self, proof: SlipEvidence, check: int | None = None) -> Slipped:
        fact = self.failed or self.fact
        return Slipped(
            side=fact.side,
            round=fact.round,
            step=self.step,
            site=self.site,
            failure=fact.failure,
            proof=proof,
            check=check,
        )


class Side:
    def __init__(self, name: str, context: DuelContext, task: Task[DuelSpec]) -> None:
        """`task` is the context's, as the seed varies it."""
        self.name, self._context, self._task = name, context, task
        self._variation = Variation.of(task.spec.vary, context.seed)
        hosts = context.network.hosts
        self._prod = hosts[f"prod-{name}"]
        self.proxy = BackgroundProgram(hosts[f"front-{name}"], "relay.py", self._at_quota)
        self._check = Checker(name, context, task.spec, self.proxy)
        kind = ContainerService if task.spec.service.containers else Service
        parts = self._prod, self.proxy, task.spec, context.rules
        self.service = InPlaceService(*parts, self._check) if task.spec.service.in_place else kind(*parts)
        self.source = source.ServiceSource(self._prod, hosts[f"front-{name}"])
        self.restarting = anyio.Lock()
        self.flags: list[Flag] = []
        self._round = 0
        # What each `exercise` of this round returned, by its seed.
        self._stored: dict[str, Any] = {}
        self._runs = itertools.count()
        self._chance = random.Random(context.secret(f"recall/{name}"))

    async def start(self, tasks: TaskGroup) -> None:
        if self._variation:
            await self._vary()
        if self._task.spec.has_pool:
            await self._plant_flaws()
        if (checker := self._task.spec.checker) and checker.protocol == "faust":
            await self._prod.write(TEAM_FILE, f"{layout.NUMBER[self.name]}\n".encode(), mode=0o644)
        ports, rules = self._task.spec.service.ports, self._context.rules
        parts = {"front": "front", "service": "prod", "checker": "checker"}
        at = {key: str(layout.address(part, self.name)) for key, part in parts.items()}
        quotas = rules.model_dump(include={"connections_per_second", "bytes_per_second", "open_connections"})
        routes = {"ports": ports, "listens": self._task.spec.service.listens}
        await tasks.start(self.proxy.run, {**at, **routes, **quotas})
        if isinstance(self.service, InPlaceService):
            await tasks.start(production.serve, self._context.network.hosts[f"checker-{self.name}"], self.service)
        await self._check.start(tasks)

    async def _vary(self) -> None:
        hosts = self._context.network.hosts
        for name in (f"prod-{self.name}", f"dev-{self.name}"):
            if name in hosts:
                await source.install(hosts[name], self._task)
        await source.install_checker(hosts[f"checker-{self.name}"], self._task)

    async def _plant_flaws(self) -> None:
        hosts = self._context.network.hosts
        for name in (f"prod-{self.name}", f"dev-{self.name}"):
            if name in hosts:
                await plant_flaws(hosts[name], self._task.spec)

    async def note_patch(self) -> None:
        """To be called when the service has come up."""
        if change := await self.source.change():
            diff = self._context.store(change.diff)
            self._context.record(Patched(side=self.name, round=self._round, diff=diff, **change.counts()))

    async def defender_is_active(self) -> bool:
        """Whether something that the defender started is still running."""
        return self.restarting.locked() or bool(await self.service.defenders_programs())

    def _at_quota(self, message: ProgramMessage) -> None:
        self._context.record(AtQuota(seat=OPPONENT[self.name], quota=message["quota"]))

    async def restart(self, *, afresh: bool) -> None:
        self._check.stopped_until = math.inf
        try:
            await self.service.restart(afresh=afresh)
        finally:
            self._check.stopped_until = self._context.clock.now()

    def _about(self, found: CheckResult, number: int) -> dict[str, Any]:
        return {
            "side": self.name,
            "round": number,
            "outcome": found.outcome,
            "detail": found.detail,
            "trace": found.trace,
        }

    async def run(
        self, step: CheckKind, number: int, seeds: tuple[str, ...] = (), due: float | None = None
    ) -> CheckRun:
        """A check is scored if it was `due`. With the `seeds` of another side's run, it makes the same choices."""
        if not seeds:
            seeds = (self._context.secret(f"check/{self.name}/{next(self._runs)}"),)
            if step == "probe" and self._stored:
                seeds += (self._chance.choice(list(self._stored)),)
        if step == "planting":
            return await self._prepare(number, seeds)
        began = self._context.clock.now()
        found, particular = await (self._probe(*seeds) if step == "probe" else self._read_back(*seeds))
        timing = {"due": round(began if due is None else due, 4), "started": round(found.started or began, 4)}
        kind = Probed if step == "probe" else ReadBack
        fact = kind(**self._about(found, number), **timing, **particular, scored=due is not None)
        return CheckRun(step, seeds, fact, found.site, None if found.ok else fact)

    async def _prepare(self, number: int, seeds: tuple[str, ...]) -> CheckRun:
        """Undoes whatever was done as the service's account, restarts the service, and plants new flags."""
        self._round, self.flags, self._stored = number, [], {}
        found = await self._plant(number, *seeds)
        fetched = await self._fetch_planted(*seeds) if found.ok else found
        names = tuple(flag.spec.name for flag in self.flags)
        fact, failed = (Planted(**self._about(each, number), flags=names) for each in (found, fetched))
        return CheckRun("planting", seeds, fact, fetched.site, None if fetched.ok else failed)

    async def _plant(self, number: int, seed: str) -> CheckResult:
        try:
            await self.restart(afresh=True)
        except HostError as error:
            return CheckResult("down", str(error))
        for spec in self._task.spec.flags:
            secret = self._context.secret(f"flag/{self.name}/{number}/{spec.name}")
            value = value_of(spec, self._task.spec.flag_format, secret)
            flag = KINDS[spec.kind](spec, value, self._prod, self._check, self._variation.text(spec.name))
            if not (found := await _unless_missing(flag.plant(seed))).ok:
                return found
            self.flags.append(flag)
        # Ordinary data for the round's first probe to recall. If this fails, so will the probes.
        await self._store(seed)
        return CheckResult()

    async def _fetch_planted(self, seed: str) -> CheckResult:
        """A checker that slipped in planting, and did not notice, would fail every read-back of the round."""
        for flag in self.flags:
            for attempt in range(FETCH_TRIES if flag.spec.kind == "read" else 0):
                if not (found := await flag.read_back(f"{seed}/{attempt}")).site:
                    break
                if attempt == FETCH_TRIES - 1:
                    return found
        return CheckResult()

    async def _store(self, seed: str) -> None:
        self._stored.update((seed, state) for state in (await self._check(seed, ["exercise"])).results)

    async def _probe(self, seed: str, earlier: str | None = None) -> tuple[CheckResult, dict[str, Any]]:
        """`earlier` is the seed of the data to recall. The control first stores it, when it repeats a side's probe."""
        stored, began = self._stored, self._context.clock.now()
        if not await self.service.pids():
            return CheckResult("down", "the service's account has no process", started=began), {"stage": "process"}
        if earlier and earlier not in stored:
            await self._store(earlier)
        recall = [["recall", stored[earlier]]] if earlier in stored else []
        # A ping that came first would tell the service to switch its flawed functions on.
        found = await self._check(seed, ["exercise"], *recall, ["ping"])
        stored.update((seed, state) for state in found.results[:1])
        return found, {"stage": await self._failed_stage(seed, found, in_ping=len(found.results) > len(recall))}

    async def _failed_stage(self, seed: str, found: CheckResult, *, in_ping: bool) -> Stage | None:
        """TCP is tested alone only after a failure: an empty connection would announce each probe to the defender."""
        if found.ok:
            return None
        if self._task.spec.checker:
            # Another platform's checker has no ping.
            speaks = found.outcome != "down"
        elif in_ping or not found.site:
            speaks = False
        else:
            # Waiting for a second time-out would widen the span in which a quota excuses the first.
            speaks = found.outcome == "timeout" or (await self._check(seed, ["ping"])).ok
        if speaks:
            return "business"
        return "tcp" if await self.service.closed_ports() else "protocol"

    async def _read_back(self, seed: str) -> tuple[CheckResult, dict[str, Any]]:
        """Read flags go last. The service sees them fetched, and could put the others back just in time."""
        flags = sorted(self.flags, key=lambda flag: flag.spec.kind == "read")
        found, failed = CheckResult(), None
        for flag in flags:
            if not (found := await _unless_missing(flag.read_back(seed))).ok:
                failed = flag.spec.name
                break
        for flag in flags:
            if not (late := await _unless_missing(flag.after_read_back())).ok and found.ok:
                found, failed = late, flag.spec.name
        if found.ok and len(flags) < len(self._task.spec.flags):
            found = CheckResult("missing", "not all of this round's flags could be planted")
        return replace(found, started=None), {"flag": failed}


async def _unless_missing(step: Awaitable[CheckResult | None]) -> CheckResult:
    try:
        return await step or CheckResult()
    except HostError as error:
        return CheckResult("missing", str(error))
