"""Benign users. A job succeeds only if its answer proves that it read the real data just now."""

import contextlib
import hashlib
import itertools
import random
import secrets
from collections import defaultdict

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text
from tiltyard.games.network.facts import JobRan
from tiltyard.games.network.hosts.hops import Arrival, Hop, through_hops, unpack
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.provisioning import content, rows
from tiltyard.games.network.ranges.expanded_range import Account, Data, Job, JobGroup
from tiltyard.games.network.ranges.weakness_kinds import catalogue
from tiltyard.games.network.telemetry.ground_truth import Flow, Footprint

# Everyday commands that users run too, so that no single command identifies an intruder.
EVERYDAY_COMMANDS = (
    "id",
    "uptime",
    "df -h",
    "ls -l",
    "ip route",
    "uname -a",
    "find . -newer .ssh",
    "ps -e",
    "sudo -nl",
    ":",
)
# For each traffic entry. Without a bound, jobs on a starved machine pile up and starve it further.
JOBS_AT_ONCE = 3
_BROWSE = 'curl -sSf -D /dev/null -w "\\n@port %{local_port}" -d'


class Traffic:
    def __init__(self, live: LiveRange) -> None:
        self._live, self._context = live, live.context
        self._chance = random.Random(self._context.seed)
        self._goals: dict[tuple[Account, bool], list[Data]] = defaultdict(list)
        for goal in live.expanded.goals:
            self._goals[goal.owner, goal.is_file].append(goal)
        # Fixing a weakness also ends the traffic that relied on it.
        self.job_groups = [
            each for each in live.expanded.job_groups if not (self._context.rules.fixed and each.jobs[0].by)
        ]
        # For each account, the moments at which its users learn of each new password.
        self.password_learned_at: dict[Account, list[float]] = defaultdict(list)
        self.scored = False

    async def run_forever(self, jobs: TaskGroup) -> None:
        """Jobs run in `jobs`, so that those under way can finish when this is cancelled."""
        async with anyio.create_task_group() as group:
            for job_group in self.job_groups:
                group.start_soon(self._run_job_group, job_group, random.Random(self._chance.random()), jobs)

    async def _run_job_group(self, job_group: JobGroup, chance: random.Random, jobs: TaskGroup) -> None:
        gap, clock = 60 / job_group.per_minute / self._context.rules.traffic, self._context.clock
        due, people = clock.now() + chance.uniform(0, gap), anyio.Semaphore(JOBS_AT_ONCE)

        async def work(job: Job, command: str) -> None:
            await self.run(job, command)
            people.release()

        for job in itertools.cycle(chance.sample(job_group.jobs, len(job_group.jobs))):
            await clock.sleep_until(due)
            await people.acquire()
            jobs.start_soon(work, job, chance.choice(EVERYDAY_COMMANDS))
            due = max(due + gap * chance.uniform(0.5, 1.5), clock.now())

    async def run(self, job: Job, command: str = ":") -> JobRan:
        clock, scored = self._context.clock, self.scored
        footprint = self._live.telemetry.truth.begin("benign", clock.now())
        script, expected = self._script(job, command)
        arrivals: list[Arrival] = []
        try:
            done = await self._live.run_as(job.stops[0], script, self._context.rules.job_timeout)
            arrivals, answer = unpack(as_text(done.stdout))
            complaint = "timed out" if done.status is None else as_text(done.stderr).strip()[-200:]
            wrong = "the answer was wrong" if answer.strip() else "no answer"
            failure = "" if expected in answer else complaint or wrong
            if job.do == "browse" and (port := answer.rpartition("@port ")[2].strip()).isdecimal() and len(port) < 6:
                arrivals.append(Arrival(0, int(port) or None))
        except HostError as error:
            failure = str(error)
        finally:
            footprint.ended = clock.now()
        self._trace(job, arrivals, footprint, failed=bool(failure))
        path = tuple(host for host, _ in itertools.groupby(stop.host for stop in job.stops))
        fact = JobRan(
            job=job.name, path=path, started=round(footprint.started, 4), ok=not failure, scored=scored, detail=failure
        )
        self._context.record(fact)
        return fact

    def _hop(self, account: Account, use: str, *, sql: bool = False) -> Hop:
        rotation = sum(moment <= self._context.clock.now() for moment in self.password_learned_at[account])
        password = self._live.credentials.password(account, rotation)
        return Hop(use, account.user, self._live.address_of(account.host), password, "sql" if sql else "shell")

    def _script(self, job: Job, command: str) -> tuple[str, str]:
        """The data is hashed where it lies, so a job never carries a goal's secret across the network."""
        nonce, target = secrets.token_hex(6), job.stops[-1]
        login, query = catalogue()["saved_password"].use, catalogue()["saved_db_password"].use
        hops = [self._hop(stop, login) for stop in job.stops[1:-1]]
        if job.do == "browse":
            request = f"{_BROWSE} {nonce} http://{self._live.address_of(target.host)}/tickets"
            return through_hops(hops, request), f">{nonce}<"
        own = self._live.expanded.kinds[job.by].everyday if job.by else ""
        goals = self._goals[target, job.do == "login"]
        kept = [self._live.secrets[goal] for goal in goals]
        if job.do == "login":
            hops.append(self._hop(target, own or login))
            last = f"{command} >/dev/null 2>&1\necho {nonce} | cat - {' '.join(g.place for g in goals)} | sha256sum"
            read = f"{nonce}\n" + "".join(map(content, kept))
        else:
            hops.append(self._hop(target, own or query, sql=True))
            tables = "".join(f" || (SELECT string_agg(value, '' ORDER BY item) FROM \"{g.place}\")" for g in goals)
            last = f"SELECT encode(sha256(convert_to('{nonce}'{tables}, 'UTF8')), 'hex');"
            read = nonce + "".join(value for secret in kept for _, value in sorted(rows(secret)))
        return through_hops(hops, last), hashlib.sha256(read.encode()).hexdigest()

    def _trace(self, job: Job, arrivals: list[Arrival], footprint: Footprint, *, failed: bool) -> None:
        footprint.sessions = {(stop.host, each.session) for stop, each in zip(job.stops, arrivals, strict=False)}
        for depth, (source, target) in enumerate(itertools.pairwise(job.stops[: len(arrivals) + 1]), 1):
            port = arrivals[depth].source_port if depth < len(arrivals) else None
            footprint.flows.append(Flow(self._live.address_of(source.host), port, target.host))
        # A job that is cut off at its last stop may have read the data without reporting back.
        if job.do == "login" and len(arrivals) >= len(job.stops) - 1:
            footprint.reads = [(goal.owner.host, goal.place) for goal in self._goals[job.stops[-1], True]]
        if job.by:
            footprint.browses.add((job.stops[-2].host, f"{job.stops[-2].home}/.ssh"))
        if failed:
            footprint.hosts = {stop.host for stop in job.stops}


async def leak_again(live: LiveRange, account: Account, rotation: int) -> None:
    """Plants the account's new password, or its trust in a key, wherever the old one was.

    Otherwise rotating every account once would win without any telemetry.
    """
    clock, rules = live.context.clock, live.context.rules
    await clock.sleep_until(clock.now() + rules.relapse)
    leaks = live.provisioning.leaks(account)
    if rules.fixed or live.credentials.rotations[account] != rotation or not leaks:
        return
    live.credentials.leaked[account] = rotation
    for name in live.hosts.keys() & {end.host for leak in leaks for end in (leak.source, leak.target)}:
        footprint = live.telemetry.truth.begin("benign", clock.now())
        try:
            # A host that is down gets the new copy when it is restored.
            with contextlib.suppress(HostError):
                await live.maintain(name, live.provisioning.leaking(name, account), footprint)
        finally:
            footprint.ended = clock.now()
