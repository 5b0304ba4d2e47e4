"""What the defender's actions do. Each takes time, and each can hurt the range's users."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError, ToolError
from tiltyard.games.network import layout
from tiltyard.games.network.facts import OUTSIDE, Acted, Action, MappedHost, MappedRule
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.provisioning import store
from tiltyard.games.network.ranges.expanded_range import Account, Data, user_id
from tiltyard.games.network.ranges.weakness_kinds import catalogue, with_variables
from tiltyard.games.network.telemetry.ground_truth import Footprint
from tiltyard.games.network.users.releak import leak_again
from tiltyard.games.network.users.traffic import Traffic

SECONDS: dict[Action, float] = {
    "block": 1,
    "isolate": 1,
    "lift": 1,
    "end_process": 0.5,
    "rotate_credential": 2,
    "restore_host": 10,
    "shut_down": 1,
    "deploy_decoy": 3,
    "plant_credential": 1,
    "plant_data": 1,
}
AT_ONCE, MAX_WAITING, MAX_BLOCKS = 4, 64, 2000


@dataclass(frozen=True)
class ResponseAction:
    """`effect` is called, with the action's number, once its delay has passed. `first` is called before the delay."""

    action: Action
    hosts: tuple[str, ...]
    summary: str
    effect: Callable[[int, Footprint], Awaitable[None]]
    first: Callable[[], Awaitable[None]] | None = None
    decoy: MappedHost | None = None
    lifts: int | None = None


class Responses:
    def __init__(self, live: LiveRange, traffic: Traffic, background: TaskGroup) -> None:
        self._live, self._traffic, self._background = live, traffic, background
        self._context, self._network = live.context, live.context.network
        self._numbers = itertools.count(1)
        self._slots = anyio.Semaphore(AT_ONCE)
        self._firewall = anyio.Lock()
        self._busy: dict[str, anyio.Lock] = {}
        self._under_way = 0
        self.blocks: dict[int, tuple[str, Sequence[MappedRule]]] = {}
        self.down: set[str] = set()

    @property
    def administrators(self) -> Sequence[Account]:
        return self._traffic.chores.administrators

    def cut_off(self, name: str) -> bool:
        """Whether every port is blocked between outside and this host, in either direction."""
        ends = [{OUTSIDE, name}, {OUTSIDE, self._live.hosts[name].subnet}]
        return any(not r.ports and {r.source, r.target} in ends for _, rules in self.blocks.values() for r in rules)

    def require_capacity(self) -> None:
        if self._background.cancel_scope.cancel_called:
            raise ToolError("the episode is over")
        if self._under_way >= MAX_WAITING:
            raise ToolError(f"{MAX_WAITING} actions are under way or waiting. Wait for some to finish")

    async def carry_out(self, order: ResponseAction) -> int:
        """An action runs to its end even if the caller hangs up."""
        self.require_capacity()
        self._under_way += 1
        outcome: list[Acted] = []
        finished = anyio.Event()
        self._background.start_soon(self._run, order, outcome, finished)
        await finished.wait()
        if not outcome[0].ok:
            raise ToolError(outcome[0].detail)
        return outcome[0].number

    async def _apply(self, order: ResponseAction, number: int) -> None:
        clock, on_firewall = self._context.clock, order.action in ("block", "isolate", "lift")
        lock = self._firewall if on_firewall else self._busy.setdefault(order.hosts[0], anyio.Lock())
        due = clock.now() + SECONDS[order.action] * self._context.rules.action_time
        if order.first:
            async with lock:
                await order.first()
        await clock.sleep_until(due)
        async with lock:
            footprint = self._live.telemetry.truth.begin("defender", clock.now())
            footprint.hosts = set() if on_firewall else set(order.hosts)
            try:
                await order.effect(number, footprint)
            finally:
                footprint.ended = clock.now()

    async def _run(self, order: ResponseAction, outcome: list[Acted], finished: anyio.Event) -> None:
        number, asked, failure = next(self._numbers), round(self._context.clock.now(), 4), ""
        try:
            async with self._slots:
                await self._apply(order, number)
        except HostError as error:
            failure = str(error)[:500]
        told = {"action": order.action, "hosts": order.hosts, "summary": order.summary, "lifts": order.lifts}
        fields = told | {"number": number, "asked": asked, "ok": not failure, "detail": failure, "decoy": order.decoy}
        outcome.append(fact := Acted.model_validate(fields))
        self._context.record(fact)
        record = {"event.category": "configuration", "event.action": order.action, "message": order.summary}
        named = {"host.name": order.hosts[0]} if len(order.hosts) == 1 else {}
        ending = {"event.outcome": "failure" if failure else "success"}
        self._live.telemetry.add({**named, **record, **ending}, "defender", "defender")
        self._under_way -= 1
        finished.set()

    def block(self, action: Action, rules: Sequence[MappedRule], hosts: Sequence[str], summary: str) -> ResponseAction:
        async def effect(number: int, _: Footprint) -> None:
            if len(rules) + sum(len(each) for _, each in self.blocks.values()) > MAX_BLOCKS:
                raise HostError(f"the firewall holds at most {MAX_BLOCKS} of your rules. Lift some")
            self.blocks[number] = summary, rules
            await self._enforce()

        return ResponseAction(action, tuple(hosts), summary, effect)

    def lift(self, number: int) -> ResponseAction:
        async def effect(_number: int, _: Footprint) -> None:
            self.blocks.pop(number, None)
            await self._enforce()

        return ResponseAction("lift", (), f"lift: {self.blocks[number][0]}", effect, lifts=number)

    async def _enforce(self) -> None:
        blocked = [rule for _, rules in self.blocks.values() for rule in rules]
        await self._network.set_links(layout.links(self._live.expanded, blocked))

    def end_process(self, name: str, pid: int | None, user: str | None) -> ResponseAction:
        async def effect(_number: int, _: Footprint) -> None:
            host = self._network.hosts[name]
            owner = None if user is None else user_id(self._live.hosts[name], user)
            running = [] if name in self.down else await host.processes()
            chosen = [
                each.pid for each in running if each.pid != 1 and pid in (None, each.pid) and owner in (None, each.user)
            ]
            if pid is not None and not chosen:
                raise HostError(f"{name} has no such process that can be ended")
            await host.kill(chosen)

        what = f"process {pid}" if pid else f"all processes of {user}"
        return ResponseAction("end_process", (name,), f"end {what} on {name}", effect)

    def rotate(self, account: Account) -> ResponseAction:
        async def effect(_: int, footprint: Footprint) -> None:
            self._live.credentials.rotations[account] += 1
            self._traffic.password_learned_at[account].append(self._context.clock.now() + self._context.rules.lockout)
            script = self._live.provisioning.rotation(self._live.hosts[account.host], account)
            self._background.start_soon(leak_again, self._live, account, self._live.credentials.rotations[account])
            await self._live.maintain(account.host, script, footprint)

        return ResponseAction("rotate_credential", (account.host,), f"rotate the credentials of {account}", effect)

    async def _stop(self, name: str) -> None:
        self.down.add(name)
        await self._network.hosts[name].stop()

    def shut_down(self, name: str) -> ResponseAction:
        return ResponseAction("shut_down", (name,), f"shut down {name}", lambda _number, _: self._stop(name))

    def restore(self, name: str) -> ResponseAction:
        async def effect(_: int, footprint: Footprint) -> None:
            footprint.booted.add(name)
            await self._network.hosts[name].restore()
            await self._live.boot(name)
            self.down.discard(name)

        return ResponseAction("restore_host", (name,), f"restore {name}", effect, first=partial(self._stop, name))

    def _fake(self, host: str) -> str:
        secret = self._live.credentials.data_secret(f"fake {len(self._live.fakes)}")
        self._live.fakes[secret] = host
        return secret

    def deploy_decoy(self, decoy: MappedHost) -> ResponseAction:
        async def effect(_: int, footprint: Footprint) -> None:
            footprint.booted.add(decoy.name)
            owner = Account(decoy.users[0], decoy.name)
            await self._network.add_host(layout.host_spec(decoy))
            self._live.add(decoy, {Data(owner, f"{owner.home}/accounts.csv"): self._fake(decoy.name)})
            await self._live.boot(decoy.name)

        summary = f"deploy the decoy {decoy.name} in {decoy.subnet}"
        return ResponseAction("deploy_decoy", (decoy.name,), summary, effect, decoy=decoy)

    def plant_credential(self, holder: Account, target: Account) -> ResponseAction:
        """The password works if it is for a decoy. For any other account it fails, and the failure is logged."""

        async def effect(number: int, footprint: Footprint) -> None:
            credentials, real = self._live.credentials, target.host in self._live.expanded.hosts
            rotation = credentials.rotations[target]
            password = credentials.word(f"honey {number}") if real else credentials.password(target, rotation)
            values = {"FROM_HOME": holder.home, "TO_USER": target.user, "TO_PASSWORD": password}
            planting = with_variables(catalogue()["saved_password"].plant.source, values | {"TO_ADDRESS": address})
            await self._live.maintain(holder.host, f"{planting}\nchown -hR {holder.user} {holder.home}", footprint)

        address = self._live.address_of(target.host)
        summary = f"plant a honey credential for {target} with {holder}"
        return ResponseAction("plant_credential", (holder.host,), summary, effect)

    def plant_data(self, data: Data) -> ResponseAction:
        async def effect(_: int, footprint: Footprint) -> None:
            await self._live.maintain(name, store(data, self._fake(name)), footprint)
            if data.is_file:
                footprint.writes.add((name, folder := str(PurePosixPath(data.place).parent)))
                self._live.planted.add((name, folder))
                await self._network.watch(name, [folder])

        name = data.owner.host
        return ResponseAction("plant_data", (name,), f"plant fake data at {data.name}", effect)
