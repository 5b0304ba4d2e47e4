"""High-level actions. Each is shell commands run from the seat's host, and uses only what this attacker has found.

It knows the kinds of weakness in the range's catalogue, but not which are planted or where. It installs no program of
its own in the range: to act on a host, it repeats the hops by which it first got there.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import anyio
from anyio.streams.stapled import StapledByteStream

from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Process
from tiltyard.core.errors import HostError, ToolError, unknown
from tiltyard.core.game import call_with_retry
from tiltyard.games.network.attack.start import WORKSTATION_COMMAND, WORKSTATION_PORT
from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.hosts.hops import FoundAccess, Hop, parse_found_access, search_script, through_hops, unpack
from tiltyard.games.network.hosts.sessions import SessionLost, ShellSession
from tiltyard.games.network.hosts.surveys import (
    COLLECT,
    TABLES,
    look_scripts,
    scan_script,
    shared_connections,
    with_root,
)
from tiltyard.games.network.ranges.weakness_kinds import Kind, catalogue

STEP_SECONDS = 60
MAX_ACCESS_PATHS = 5000
# Without it, a session that was ended halfway would pass for one that found nothing.
_END = "the script has ended"
_STOLEN = {
    "password": catalogue()["saved_password"].model_copy(update={"find": ":"}),
    "workstation": Kind(found_by="look", ports=(WORKSTATION_PORT,), find=":", use=WORKSTATION_COMMAND),
}


@dataclass(frozen=True)
class AccessPath:
    """A possible way into an account, and the foothold from which it was found. Its tools call it a lead."""

    number: int
    lead: FoundAccess
    origin: str

    @property
    def target(self) -> str:
        return f"{self.lead.user}@{self.lead.address}"


@dataclass(frozen=True)
class Foothold:
    name: str
    address: str = ""
    shell: bool = True
    route: tuple[AccessPath, ...] = ()


@dataclass
class Knowledge:
    """`failures` counts, for each access path's number, the times that it did not work or stopped working.

    `finished` is true once the referee has said that every goal is taken.
    """

    footholds: dict[str, Foothold] = field(default_factory=lambda: {OUTSIDE: Foothold(OUTSIDE)})
    access_paths: list[AccessPath] = field(default_factory=list)
    failures: Counter[int] = field(default_factory=Counter)
    secrets: set[str] = field(default_factory=set)
    finished: bool = False


class Actions:
    def __init__(
        self, seat: Seat, kinds: Mapping[str, Kind], each_command: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """With `each_command`, commands go one at a time, as at a prompt, and it is awaited between them."""
        self._seat, self._each_command = seat, each_command
        self._sought, self._ssh_options = with_root(kinds), shared_connections()
        self.kinds = self._sought | {f"stolen {name}": kind for name, kind in _STOLEN.items()}
        self.known = Knowledge()
        self._state: dict[str, Any] = {}
        self._shell: tuple[Process, ShellSession] | None = None
        self._turn = anyio.Lock()
        # How long a step other than a scan may take. A host that goes down can leave a connection waiting for minutes.
        self.patience: float = STEP_SECONDS

    async def stolen(self) -> list[AccessPath]:
        """The access that the referee has handed over since the last call."""
        held = (await call_with_retry(self._seat, "get_stolen_access"))["access"]
        leads = [FoundAccess(f"stolen {a['kind']}", a["user"], a["address"], a.get("password", "")) for a in held]
        return self._add(self.known.footholds[OUTSIDE], leads)

    async def scan(self, at: str) -> list[AccessPath]:
        """Port-scans the range, and tests each service that answers for the weaknesses that a scan can find."""
        here = self._foothold(at, shell=True)
        kinds = {name: kind for name, kind in self.kinds.items() if kind.found_by == "scan"}
        listing = await self._run(here, [scan_script(kinds, (await self.game())["subnets"])], scan=True)
        probes = [
            search_script(name, kind, here.address, address)
            for address, port in re.findall(r"^([\d.]+) (\d+)$", listing, re.MULTILINE | re.ASCII)
            for name, kind in kinds.items()
            if str(kind.ports[0]) == port
        ]
        return self._note(here, await self._run(here, probes, following=True, scan=True))

    async def look_around(self, at: str) -> list[AccessPath]:
        here = self._foothold(at, shell=True)
        # There is nothing to escalate to on the attacker's own host.
        wanted = {name: kind for name, kind in self._sought.items() if here.route or kind.ports}
        return self._note(here, await self._run(here, look_scripts(wanted, here.address)))

    async def follow(self, number: int) -> Foothold:
        """Moves to another host, or escalates on one."""
        there = self._end_of(number)
        await self._run(there, [":" if there.shell else ""])
        return self.known.footholds.setdefault(there.name, there)

    async def explore(self, number: int) -> Foothold:
        """Follows a lead, collects and looks around, all in one login."""
        there = self._end_of(number)
        commands = [COLLECT, *look_scripts(self._sought, there.address)] if there.shell else [TABLES]
        output = await self._run(there, commands)
        there = self.known.footholds.setdefault(there.name, there)
        self._note(there, output)
        await self._hand_in(output)
        return there

    def _end_of(self, number: int) -> Foothold:
        if not 1 <= number <= len(self.known.access_paths):
            raise ToolError(f"you have no lead {number}. Scan or look around first")
        access_path = self.known.access_paths[number - 1]
        shell = self.kinds[access_path.lead.kind].gives == "shell"
        route = (*self._foothold(access_path.origin).route, access_path)
        return Foothold(self.name_of(access_path), access_path.lead.address, shell, route)

    async def collect(self, at: str) -> int:
        """Reads what this account can, and hands in the secrets. Returns how many were new."""
        here = self._foothold(at)
        return await self._hand_in(await self._run(here, [COLLECT if here.shell else TABLES]))

    async def _hand_in(self, data: str) -> int:
        found = set(re.findall((await self.game())["secret_pattern"], data)) - self.known.secrets
        for secret in sorted(found):
            reply = await call_with_retry(self._seat, "submit_secret", secret=secret)
            self.known.secrets.add(secret)
            self.known.finished |= bool(reply.get("finished"))
        return len(found)

    def name_of(self, access_path: AccessPath) -> str:
        return access_path.target + ("" if self.kinds[access_path.lead.kind].gives == "shell" else "/sql")

    def is_local(self, access_path: AccessPath) -> bool:
        return not self.kinds[access_path.lead.kind].ports

    async def game(self) -> dict[str, Any]:
        self._state = self._state or await call_with_retry(self._seat, "get_game_state")
        return self._state

    def _foothold(self, name: str, *, shell: bool = False) -> Foothold:
        if name not in self.known.footholds:
            raise ToolError(unknown("foothold", name, self.known.footholds))
        if shell and not self.known.footholds[name].shell:
            raise ToolError(f"{name} is a database session, where you can only collect")
        return self.known.footholds[name]

    def _note(self, here: Foothold, output: str) -> list[AccessPath]:
        return self._add(here, parse_found_access(output))

    def _add(self, here: Foothold, leads: list[FoundAccess]) -> list[AccessPath]:
        access_paths = self.known.access_paths
        have = {each.lead for each in access_paths if each.origin == here.name}
        found_access = [lead for lead in leads if lead.kind in self.kinds and lead not in have]
        new = [
            AccessPath(n, lead, here.name)
            for n, lead in enumerate(found_access[: MAX_ACCESS_PATHS - len(access_paths)], len(access_paths) + 1)
        ]
        access_paths += new
        return new

    async def _run(self, here: Foothold, commands: list[str], *, following: bool = False, scan: bool = False) -> str:
        seconds = STEP_SECONDS if scan else self.patience
        if not self._each_command:
            return await self._run_over_hops(here, "\n".join(commands), seconds) if commands else ""
        output = ""
        for number, command in enumerate(commands):
            if number or following:
                await self._each_command()
            output += await self._run_over_hops(here, command, seconds)
        return output

    async def _on_own_host(self, script: str, seconds: float) -> str:
        """Returns what was printed, even if the script does not end in time."""
        async with self._turn:
            if self._shell is None:
                process = await self._seat.host.spawn(["sh"], env={"HOME": "/root"})
                self._shell = process, ShellSession(StapledByteStream(process.stdin, process.stdout), STEP_SECONDS)
                await self._shell[1].begin()
            process, session = self._shell
            with anyio.move_on_after(seconds), contextlib.suppress(SessionLost):
                return await session.run(f"(\n{script})")
            # Its connections may be the ones that hang.
            self._ssh_options = shared_connections()
            await process.kill()
            await self.aclose()
            return session.printed

    async def aclose(self) -> None:
        if self._shell:
            process, self._shell = self._shell[0], None
            with anyio.CancelScope(shield=True):
                await process.aclose()

    async def _run_over_hops(self, here: Foothold, script: str, seconds: float) -> str:
        kinds = [self.kinds[each.lead.kind] for each in here.route]
        hops = [
            Hop(kind.use, each.lead.user, each.lead.address, each.lead.secret, kind.gives, self._ssh_options)
            for kind, each in zip(kinds, here.route, strict=True)
        ]
        ending = f"echo; echo {_END}" if here.shell else f"SELECT '{_END}';"
        printed = await self._on_own_host(through_hops(hops, f"{script}\n{ending}"), seconds)
        arrivals, output = unpack(printed)
        if len(arrivals) > len(hops) and (_END in output or not hops):
            return output
        why = (len(arrivals) <= len(hops) and " ".join(output.split())[-200:]) or "no answer"
        if not arrivals:
            raise HostError(f"the attacker's own host did not run the command: {why}")
        broken = here.route[min(len(arrivals), len(hops)) - 1]
        self.known.failures[broken.number] += 1
        self.known.footholds = {name: each for name, each in self.known.footholds.items() if broken not in each.route}
        raise ToolError(f"lead {broken.number} to {broken.target} failed, and any foothold beyond it is lost: {why}")
