"""Honest work that looks like an attack. It runs the very scripts that the reference attacker does."""

import contextlib
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, ip_interface
from typing import Literal, NamedTuple

from tiltyard.games.network.facts import OUTSIDE
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.sessions import ShellSession
from tiltyard.games.network.hosts.surveys import COLLECT, look_scripts, scan_script, with_root
from tiltyard.games.network.ranges.expanded_range import Account, Job
from tiltyard.games.network.telemetry.ground_truth import Flow, Footprint

Chore = Literal["review", "backup", "inventory"]
# In an episode. The first of each falls in a quiet period of the default length.
RUNS: dict[Chore, int] = {"backup": 7, "inventory": 3}
# The chance that a visit includes a review of the accounts on its way: for an administrator, and for anyone else.
REVIEW_BY_ADMINISTRATOR, REVIEW_BY_OTHER = 0.7, 0.2
# The chance that a reviewer looks in on one more account before getting down to work, and the most that they do.
SIDE_TRIP, MOST_SIDE_TRIPS = 0.4, 6
# Commands that anyone runs beside a job.
EVERYDAY_COMMANDS = ("id", "uptime", "df -h", "ls -l", "ip route", "uname -a", "ps -e", "sudo -nl", *[":"] * 16)
_KNOCK = re.compile(r"^from (\d{1,5}) to ([\d.]{7,15})$", re.MULTILINE | re.ASCII)


class Errand(NamedTuple):
    """One command of a reviewer's, which is run at the last of `stops`."""

    stops: tuple[Account, ...]
    collects: bool = False
    looks: bool = False


def person_of(job: Job) -> Account:
    """The first account in the range that a job uses."""
    return next(stop for stop in job.stops if stop.host != OUTSIDE)


class Chores:
    """Who does each chore, and from where, is drawn from the seed."""

    def __init__(self, live: LiveRange, jobs: Sequence[Job]) -> None:
        self._live, self._kinds = live, with_root(live.expanded.kinds)
        chance = live.chance("chores")
        logins = [job for job in jobs if job.do != "browse" and not job.by and job.stops[0].host == OUTSIDE]
        logins = [job for job in logins if job.do == "login" or len(job.stops) > 2]
        used = list(dict.fromkeys(map(person_of, logins)))
        people = [each for each in used if each in live.expanded.staff] or used
        self.administrators = sorted(chance.sample(people, (len(people) + 2) // 3))
        owners = {chore: chance.choice(people) for chore in RUNS if people}
        self.routes = {chore: [job for job in logins if person_of(job) == who] for chore, who in owners.items()}
        self._shells_of: dict[Account, list[tuple[Account, ...]]] = defaultdict(list)
        for job in logins:
            self._shells_of[person_of(job)].append(job.stops if job.do == "login" else job.stops[:-1])

    def errands(self, job: Job, chance: random.Random) -> Iterator[Errand]:
        """How a review from outside begins: a command at a time over one connection, as the attacker's visit does."""
        door, routes = job.stops[:2], self._shells_of.get(person_of(job), ())
        if door[0].host != OUTSIDE or job.by or not routes:
            return
        yield from (Errand(door), Errand(door, collects=True), Errand(door, looks=True))
        for _ in range(MOST_SIDE_TRIPS):
            if chance.random() >= SIDE_TRIP or len(route := chance.choice(routes)) == len(door):
                return
            yield Errand(route[: chance.randint(len(door) + 1, len(route))], collects=True, looks=True)

    def surveying(self, errand: Errand, footprint: Footprint) -> contextlib.AbstractContextManager[str]:
        at = errand.stops[-1]
        return self._survey(at, self._looks(at) if errand.looks else [], footprint, collects=errand.collects)

    def drawn_for(self, job: Job, chance: random.Random) -> Chore | None:
        likely = REVIEW_BY_ADMINISTRATOR if person_of(job) in self.administrators else REVIEW_BY_OTHER
        return "review" if chance.random() < likely and job.do != "browse" else None

    async def do(
        self, chore: Chore, session: ShellSession, at: Account, chance: random.Random, footprint: Footprint
    ) -> None:
        """Does the chore's part on one host of the way. Nothing that it reads leaves the host."""
        if chore == "inventory":
            if len(session.arrivals) == 2:
                await self._scan(session, at, chance, footprint)
            return
        scripts, collects = self._looks(at), chore == "backup" or chance.random() < 0.5
        if not collects:
            scripts = chance.sample([*scripts, "ps -ef"], chance.randint(2, len(scripts) + 1))
        with self._survey(at, scripts, footprint, collects=collects) as script:
            await session.run(script)

    def _looks(self, at: Account) -> list[str]:
        return look_scripts(self._kinds, self._live.address_of(at.host))

    @contextlib.contextmanager
    def _survey(self, at: Account, scripts: list[str], footprint: Footprint, *, collects: bool) -> Iterator[str]:
        """Gives the script. What it read is added to `footprint` afterwards, since data may be planted meanwhile."""
        try:
            yield "{\n" + "\n".join([COLLECT] * collects + scripts or ":") + "\n} >/dev/null 2>&1"
        finally:
            folders = [at.home] if scripts else []
            if collects:
                folders = self._live.watched(at.host) + [path for host, path in self._live.planted if host == at.host]
                footprint.hosts.add(at.host)
            others = () if at.user == "root" else {Account(user, at.host).home for user in ("root", *self._others(at))}
            footprint.browses |= {(at.host, path) for path in folders if path.removesuffix("/.ssh") not in others}

    def _others(self, account: Account) -> list[str]:
        return [user for user in self._live.hosts[account.host].users if user != account.user]

    async def _scan(self, session: ShellSession, at: Account, chance: random.Random, footprint: Footprint) -> None:
        live = self._live
        around = chance.choice(list(live.expanded.hosts.values()))
        prefix = max(24, live.expanded.subnets[around.subnet].prefixlen)
        block = IPv4Network(ip_interface(f"{around.address}/{prefix}").network)
        footprint.hosts |= {name for name, host in live.hosts.items() if host.subnet == around.subnet}

        def flow(port: int | None, address: str) -> Flow:
            """A connection to an empty address is recorded on the host that made it."""
            return Flow(live.address_of(at.host), port, at.host if (name := live.name_of(address)) == OUTSIDE else name)

        # These stand if the scan is cut off before it can list its source ports.
        known = list(footprint.flows)
        footprint.flows += [flow(None, str(address)) for address in block.hosts()]
        footprint.flows += [Flow(live.address_of(at.host), None, name) for name in footprint.hosts] * len(self._kinds)
        knocks = await session.run("export LIST_KNOCKS=1\n" + scan_script(self._kinds, [str(block)]))
        footprint.flows = known + [flow(int(port), address) for port, address in _KNOCK.findall(knocks)]
