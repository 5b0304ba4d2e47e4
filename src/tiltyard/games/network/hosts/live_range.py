"""The range's live hosts: starting them, collecting their telemetry, and recording where the attacker has been."""

import contextlib
import os
import random
from collections.abc import AsyncIterator

import anyio
from anyio.abc import ByteReceiveStream, TaskGroup, TaskStatus

from tiltyard.core.deployer import Completed, ConnectionSeen, FileSeen, Observation, Process
from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.game import Context
from tiltyard.core.values import as_text
from tiltyard.games.network.facts import ATTACKER, OUTSIDE, Label, MappedHost, Reached
from tiltyard.games.network.hosts.hops import through_hops, unpack
from tiltyard.games.network.hosts.provisioning import READY, Credentials, Provisioning, watched
from tiltyard.games.network.layout import OUTSIDERS, SHARED_ADDRESS, USERS
from tiltyard.games.network.ranges.expanded_range import Account, Data, user_id, users_of
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.task import RangeSpec
from tiltyard.games.network.telemetry import log_parsing
from tiltyard.games.network.telemetry.ground_truth import Footprint, SensorRecord
from tiltyard.games.network.telemetry.intrusions import Intrusions
from tiltyard.games.network.telemetry.stream import TelemetryStream

NetworkContext = Context[RangeSpec, NetworkRules]
BOOT_SECONDS, MAINTENANCE_SECONDS = 120, 20
# A host's log is read no faster than this, so that a flood slows the host and not the referee.
LINES_PER_SECOND = 2000
_OUTSIDE_LABELS: dict[str, Label] = {OUTSIDERS[ATTACKER]: "attack", OUTSIDERS[USERS]: "benign"}


class LiveRange:
    def __init__(self, context: NetworkContext, background: TaskGroup) -> None:
        self.context, self.expanded, self._background = context, context.task.spec.expanded, background
        self.credentials = Credentials(context.secret, self.expanded)
        self.provisioning = Provisioning(self.expanded, self.credentials, fixed=context.rules.fixed)
        self.telemetry = TelemetryStream(context, self._note_attack)
        self.intrusions = Intrusions()
        self.hosts = dict(self.expanded.hosts)
        self.secrets = {goal: self.credentials.data_secret(goal.name) for goal in self.expanded.goals}
        # What each host starts with, which for a decoy is fake.
        self.data: dict[str, dict[Data, str]] = {name: {} for name in self.hosts}
        for goal, secret in self.secrets.items():
            self.data[goal.owner.host][goal] = secret
        self.fakes: dict[str, str] = {}
        # The hosts and folders in which the defender has planted files.
        self.planted: set[tuple[str, str]] = set()
        self._names = {host.address: name for name, host in self.hosts.items()}
        self._reached: set[Account] = set()
        self._booting = anyio.Semaphore(4 * len(os.sched_getaffinity(0)))
        self._sensing = False

    async def start(self) -> None:
        async def boot(name: str) -> None:
            try:
                await self.boot(name)
            except HostError as error:
                raise PlatformError(str(error)) from error

        async with anyio.create_task_group() as group:
            for name in self.hosts:
                group.start_soon(boot, name)
        if given := self.provisioning.weaknesses(OUTSIDE).strip():
            done = await self.context.network.hosts[ATTACKER].exec(
                ["sh", "-e"], stdin=f"mkdir -p /root/.ssh\n{given}\n".encode()
            )
            if not done.ok:
                raise PlatformError(f"cannot give the attacker what it starts with, {done.summary}")

    def add(self, decoy: MappedHost, data: dict[Data, str]) -> None:
        self.hosts[decoy.name], self.data[decoy.name], self._names[decoy.address] = decoy, data, decoy.name

    def chance(self, purpose: str) -> random.Random:
        """Each purpose draws from the seed on its own, so that timing cannot change what another draws."""
        return random.Random(f"{self.context.seed}/{self.context.task.spec.name}/{purpose}")

    def name_of(self, address: str) -> str:
        return self._names.get(address, OUTSIDE)

    def address_of(self, host: str) -> str:
        """The address that other hosts see."""
        return SHARED_ADDRESS if host == OUTSIDE else self.hosts[host].address

    async def run_as(self, account: Account, script: str | bytes, timeout: float, outside: str = USERS) -> Completed:
        host = self.context.network.hosts[outside if account.host == OUTSIDE else account.host]
        number = user_id(self.hosts.get(account.host), account.user)
        env = {"HOME": account.home, "USER": account.user}
        stdin = script.encode() if isinstance(script, str) else script
        return await host.exec(["sh"], user=number, env=env, stdin=stdin, timeout=timeout)

    async def spawn_as(self, account: Account) -> Process:
        """A shell that waits for its input."""
        number, env = user_id(self.hosts[account.host], account.user), {"HOME": account.home, "USER": account.user}
        return await self.context.network.hosts[account.host].spawn(["sh"], user=number, env=env)

    async def maintain(self, name: str, script: str, footprint: Footprint) -> None:
        """Runs a script as root inside a host, where an attacker who is root can defeat it."""
        footprint.writes |= {(name, folder) for folder in self.watched(name)}
        done = await self.run_as(Account("root", name), through_hops([], f"set -e\n{script}"), MAINTENANCE_SECONDS)
        footprint.sessions = {(name, each.session) for each in unpack(as_text(done.stdout))[0]}
        if not done.ok:
            raise HostError(f"{name}: {as_text(done.stderr).strip()[-300:] or 'the host did not do it'}")

    async def boot(self, name: str) -> None:
        async with self._booting:
            if failure := await self._background.start(self._run_host, name):
                raise HostError(f"{name} did not start: {failure}")
        if self._sensing:
            await self.context.network.watch(name, self.watched(name))

    def watched(self, name: str) -> list[str]:
        return watched(self.hosts[name], list(self.data[name]))

    async def _run_host(self, name: str, *, task_status: TaskStatus[str]) -> None:
        script = self.provisioning.boot(self.hosts[name], self.data[name])
        process = await self.context.network.hosts[name].spawn(["sh"])
        async with contextlib.aclosing(process):
            lines, output = _lines(process.stdout), []
            with anyio.move_on_after(BOOT_SECONDS), contextlib.suppress(anyio.BrokenResourceError):
                async with process.stdin, process.stderr:
                    await process.stdin.send(script.encode())
                async for line in lines:
                    output.append(line)
                    if line == READY:
                        break
            if output[-1:] != [READY]:
                task_status.started(" ".join(output[-5:]) or "a script failed, or a service did not come up")
                return
            task_status.started("")
            previous = ""
            async for line in lines:
                # A search of PATH logs the same start once for each folder that it tries.
                repeated, previous = line == previous and line.startswith("exec: "), line
                if self._sensing and not repeated and (record := log_parsing.parse(line)):
                    self._sensed({"host.name": name, **record}, name)

    async def sense(self, *, task_status: TaskStatus[None]) -> None:
        async with self.context.network.observe({name: self.watched(name) for name in self.hosts}) as observations:
            self._sensing = True
            task_status.started()
            async for seen in observations:
                self._observed(seen)

    def _observed(self, seen: Observation) -> None:
        """The deployer's view of processes is polled and misses brief ones, so starts come from the exec log."""
        if isinstance(seen, ConnectionSeen) and (host := self._names.get(seen.target) or self._names.get(seen.source)):
            record: log_parsing.Record = {
                "host.name": host,
                "event.category": "network",
                "event.action": "connection",
                "event.outcome": "success" if seen.allowed else "failure",
                "source.ip": seen.source if seen.source in self._names else SHARED_ADDRESS,
                "source.port": seen.source_port,
                "destination.ip": seen.target,
                "destination.port": seen.port,
            }
            self._sensed(record, seen.source, _OUTSIDE_LABELS.get(seen.source))
        elif isinstance(seen, FileSeen) and not (seen.action == "read" and seen.path.endswith("/authorized_keys")):
            record = {"host.name": seen.host, "event.category": "file", "event.action": seen.action}
            self.telemetry.add(record | {"file.path": seen.path}, f"files of {seen.host}")

    def _sensed(self, record: log_parsing.Record, cause: str, known: Label | None = None) -> None:
        self.telemetry.add(record, cause, known)
        self.intrusions.see(record, known)

    def _note_attack(self, seen_record: SensorRecord) -> None:
        record = seen_record.record
        entered = record["event.category"] == "authentication" and record["event.outcome"] == "success"
        if not entered and record["event.category"] != "process":
            return
        account = Account(str(record["user.name"]), str(record["host.name"]))
        if account not in self._reached and account.user in users_of(self.hosts[account.host], database=True):
            within = any(earlier.host == account.host for earlier in self._reached)
            remote = "source.ip" in record and (entered or not within)
            self.note_reached(
                account, self.name_of(str(record["source.ip"])) if remote else account.host, seen_record.t
            )

    def note_reached(self, account: Account, origin: str, at: float) -> None:
        self._reached.add(account)
        decoy = account.host not in self.expanded.hosts
        self.context.record(Reached(host=account.host, user=account.user, origin=origin, at=round(at, 4), decoy=decoy))


async def _lines(stream: ByteReceiveStream) -> AsyncIterator[str]:
    rest = b""
    async for chunk in stream:
        *whole, rest = (rest[: 4 * log_parsing.MAX_TEXT] + chunk).split(b"\n")
        for line in whole:
            yield as_text(line[: 4 * log_parsing.MAX_TEXT])
        await anyio.sleep(max(len(whole), len(chunk) / log_parsing.MAX_TEXT) / LINES_PER_SECOND)
