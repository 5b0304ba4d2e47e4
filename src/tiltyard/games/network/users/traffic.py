"""Users' work. A job succeeds only if its answer proves that it read the real data just now.

Work comes in visits: a user logs in along one route, runs a few jobs at its end, and logs out.
"""

import contextlib
import hashlib
import itertools
import random
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError
from tiltyard.games.network.facts import OUTSIDE, TIMED_OUT, JobRan
from tiltyard.games.network.hosts.hops import Arrival, Hop, through_hops, unpack
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.hosts.provisioning import content, rows
from tiltyard.games.network.hosts.sessions import ShellSession
from tiltyard.games.network.hosts.surveys import shared_connections
from tiltyard.games.network.ranges.expanded_range import Account, Data, Job, JobGroup
from tiltyard.games.network.ranges.weakness_kinds import catalogue
from tiltyard.games.network.task import MAX_PER_MINUTE
from tiltyard.games.network.telemetry.ground_truth import Flow, Footprint
from tiltyard.games.network.users.chores import EVERYDAY_COMMANDS, RUNS, Chore, Chores, Errand
from tiltyard.games.network.users.shells import Shells

# A short episode's users work faster than the range says, until it has this many jobs.
FEWEST_JOBS = 240
JOBS_IN_A_VISIT = 6
# On a starved machine, further visits wait. They do not pile up and time out.
VISITS_AT_ONCE = 12
# A reviewer is called away after logging in, for a share of the episode's time that spans the attacker's own pause.
AWAY, LONGEST_AWAY = (0.05, 0.11), 30
_BROWSE = 'curl -sSf -D /dev/null -w "\\n@port %{local_port}" -d'


@dataclass
class _Visit:
    """`rotations` is how often the route's accounts had been rotated when the visit last logged in.

    `shared` has the options by which its next login reuses the connections of its errands.
    """

    job: Job
    chance: random.Random
    seconds: float
    chore: Chore | None = None
    session: ShellSession | None = None
    rotations: int = 0
    shared: str = ""
    cleanup: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)

    async def log_out(self) -> None:
        self.session = None
        with anyio.CancelScope(shield=True):
            await self.cleanup.aclose()


def _streams(job: Job) -> bool:
    """Whether the job's last hop is a login that can stay open."""
    return job.do != "browse" and not job.by


class Traffic:
    def __init__(self, live: LiveRange, shells: Shells) -> None:
        self._live, self._context, self._clock, self._shells = live, live.context, live.context.clock, shells
        self._goals: dict[tuple[Account, bool], list[Data]] = defaultdict(list)
        for goal in live.expanded.goals:
            self._goals[goal.owner, goal.is_file].append(goal)
        rules = self._context.rules
        # Fixing a weakness also ends the traffic that relied on it.
        self.job_groups = [each for each in live.expanded.job_groups if not (rules.fixed and each.jobs[0].by)]
        self.chores = Chores(live, [job for each in self.job_groups for job in each.jobs])
        # For each account, the moments at which its users learn of each new password.
        self.password_learned_at: dict[Account, list[float]] = defaultdict(list)
        self._playing, self._room = False, anyio.Semaphore(VISITS_AT_ONCE)
        self._over = anyio.Event()
        self._seconds = rules.head_start + rules.time
        written = sum(each.per_minute for each in live.expanded.job_groups)
        self._speed = rules.traffic * max(1, min(60 * FEWEST_JOBS / self._seconds, MAX_PER_MINUTE) / written)

    async def run_forever(self, visits: TaskGroup) -> None:
        """Visits run in `visits`, so that a job that is under way can finish when this is cancelled."""
        self._playing = True
        try:
            async with anyio.create_task_group() as group:
                for number, job_group in enumerate(self.job_groups):
                    group.start_soon(self._run_job_group, job_group, self._live.chance(f"traffic {number}"), visits)
                for chore in self.chores.routes:
                    group.start_soon(self._run_chore, chore, self._live.chance(chore), visits)
                await anyio.sleep_forever()
        finally:
            self._playing = False
            self._over.set()

    async def _run_job_group(self, job_group: JobGroup, chance: random.Random, visits: TaskGroup) -> None:
        between_jobs = 60 / job_group.per_minute / self._speed
        count = (
            max(1, min(JOBS_IN_A_VISIT, int(self._seconds / between_jobs / 3))) if _streams(job_group.jobs[0]) else 1
        )
        gap = between_jobs * count
        due = self._clock.now() + chance.uniform(0, gap)
        for job in itertools.cycle(chance.sample(job_group.jobs, len(job_group.jobs))):
            await self._start(due, visits, job, self.chores.drawn_for(job, chance), count, chance)
            due = max(due + gap * chance.uniform(0.5, 1.5), self._clock.now() - gap)

    async def _run_chore(self, chore: Chore, chance: random.Random, visits: TaskGroup) -> None:
        gap = self._seconds / RUNS[chore] / self._context.rules.traffic
        due = self._clock.now() + chance.uniform(0, gap * RUNS[chore] / 8)
        while True:
            await self._start(due, visits, chance.choice(self.chores.routes[chore]), chore, 1, chance)
            due += gap * chance.uniform(0.8, 1.2)

    async def _start(
        self, due: float, visits: TaskGroup, job: Job, chore: Chore | None, count: int, chance: random.Random
    ) -> None:
        pause = min(5.0, self._seconds / 150)

        async def visit(each: _Visit) -> None:
            try:
                if chore == "review":
                    await self._run_errands(each)
                for number in range(count):
                    await self._clock.sleep_until(
                        self._clock.now() + pause * each.chance.uniform(0.2, 1.8) * bool(number)
                    )
                    if self._playing:
                        await self._work(each)
            finally:
                await each.log_out()
                self._room.release()

        await self._clock.sleep_until(due)
        await self._room.acquire()
        seconds = count * (2 * pause + self._longest(job))
        visits.start_soon(visit, _Visit(job, random.Random(chance.random()), seconds, chore))

    async def _run_errands(self, visit: _Visit) -> None:
        """They are not jobs, so one that fails only ends them."""
        visit.rotations, options = self._rotations(visit.job), shared_connections()
        for number, errand in enumerate(self.chores.errands(visit.job, visit.chance)):
            if not self._playing or not await self._run_errand(errand, options):
                visit.shared = ""
                return
            visit.shared = options
            if not number:
                await self._step_away(visit.chance)

    async def _step_away(self, chance: random.Random) -> None:
        """Another visit may have this one's room meanwhile."""
        rules = self._context.rules
        self._room.release()
        with anyio.move_on_after(min(rules.time * chance.uniform(*AWAY), LONGEST_AWAY) / max(1, rules.traffic)):
            await self._over.wait()
        await self._room.acquire()

    async def _run_errand(self, errand: Errand, options: str) -> bool:
        stops, session, done = errand.stops, None, False
        hops = [self._hop(stop, catalogue()["saved_password"].use, sql=False, options=options) for stop in stops[1:]]
        footprint = self._live.telemetry.truth.begin("benign", self._clock.now())
        try:
            async with contextlib.AsyncExitStack() as cleanup:
                with contextlib.suppress(HostError), self.chores.surveying(errand, footprint) as script:
                    session = await self._shells.open(stops[0], self._context.rules.job_timeout + 1, cleanup)
                    await session.run(through_hops(hops, script))
                    done = True
        finally:
            footprint.ended = self._clock.now()
        arrivals = unpack(session.printed)[0] if session else []
        done &= len(arrivals) == len(stops)
        self._trace_route(stops, arrivals, footprint, failed=not done)
        return done

    def _rotations(self, job: Job) -> int:
        return sum(len(self.password_learned_at[stop]) for stop in job.stops[1:])

    async def run(self, job: Job) -> JobRan:
        """One job, in a visit of its own."""
        visit = _Visit(job, random.Random(0), self._longest(job))
        try:
            return await self._work(visit)
        finally:
            await visit.log_out()

    def _longest(self, job: Job) -> float:
        """At each stop there is a login, and a chore or the job itself."""
        return 2 * len(job.stops) * self._context.rules.job_timeout

    async def _work(self, visit: _Visit) -> JobRan:
        """A user whose job fails logs in again for the next."""
        job, scored, failure = visit.job, self._playing, TIMED_OUT
        footprint, last = self._live.telemetry.truth.begin("benign", self._clock.now()), list[Arrival]()
        try:
            with anyio.move_on_after(self._longest(job)):
                failure = await self._ask(await self._logged_in(visit, footprint), visit, last)
        except HostError as error:
            failure = str(error)
        finally:
            footprint.ended = self._clock.now()
        self._trace(job, [*(visit.session.arrivals if visit.session else ()), *last], footprint, failed=bool(failure))
        path = tuple(host for host, _ in itertools.groupby(stop.host for stop in job.stops))
        started = round(footprint.started, 4)
        fact = JobRan(job=job.name, path=path, started=started, ok=not failure, scored=scored, detail=failure)
        self._context.record(fact)
        if failure:
            await visit.log_out()
        return fact

    async def _logged_in(self, visit: _Visit, footprint: Footprint) -> ShellSession:
        """A rotation makes users log in again, so its cost does not depend on who happened to be logged in."""
        job, rotations = visit.job, self._rotations(visit.job)
        if visit.session and visit.rotations == rotations:
            return visit.session
        shared, visit.shared = visit.shared * (visit.rotations == rotations), ""
        await visit.log_out()
        session = await self._shells.open(job.stops[0], visit.seconds, visit.cleanup)
        visit.session, visit.rotations = session, rotations
        await session.begin()
        options = shared_connections() if visit.chore else ""
        for number, stop in enumerate(job.stops if _streams(job) else job.stops[:-1]):
            sql = job.do == "query" and number == len(job.stops) - 1
            if number:
                use = catalogue()["saved_db_password" if sql else "saved_password"].use
                inside = job.stops[number - 1].host != OUTSIDE
                await session.enter(self._hop(stop, use, sql=sql, options=shared or options * inside))
            if visit.chore and not sql and stop.host != OUTSIDE and not (shared and number == 1):
                await self.chores.do(visit.chore, session, stop, visit.chance, footprint)
        visit.chore = None
        return session

    def _hop(self, account: Account, use: str, *, sql: bool, options: str = "") -> Hop:
        rotation = sum(moment <= self._clock.now() for moment in self.password_learned_at[account])
        password, address = self._live.credentials.password(account, rotation), self._live.address_of(account.host)
        return Hop(use, account.user, address, password, "sql" if sql else "shell", options)

    async def _ask(self, session: ShellSession, visit: _Visit, last: list[Arrival]) -> str:
        """Returns why the job failed, if it did. A last hop that the job makes itself is added to `last`."""
        job = visit.job
        script, expected = self._script(job, visit.chance.choice(EVERYDAY_COMMANDS))
        if job.by:
            hop = self._hop(job.stops[-1], self._live.expanded.kinds[job.by].everyday, sql=job.do == "query")
            arrivals, answer = unpack(await session.run(through_hops([hop], script)))
            last += arrivals[1:]
        else:
            answer = await session.run(script)
        if job.do == "browse" and (port := answer.rpartition("@port ")[2].strip()).isdecimal() and len(port) < 6:
            last.append(Arrival(0, int(port) or None))
        if expected in answer:
            return ""
        if _streams(job) or (job.by and last):
            return "the answer was wrong"
        return " ".join(answer.partition("@port ")[0].split())[-200:] or "no answer"

    def _script(self, job: Job, command: str) -> tuple[str, str]:
        """The data is hashed where it lies, so a job never carries a goal's secret across the network."""
        nonce, target = secrets.token_hex(6), job.stops[-1]
        if job.do == "browse":
            return f"{_BROWSE} {nonce} http://{self._live.address_of(target.host)}/tickets", f">{nonce}<"
        goals = self._goals[target, job.do == "login"]
        kept = [self._live.secrets[goal] for goal in goals]
        if job.do == "login":
            script = f"{command} >/dev/null 2>&1\necho {nonce} | cat - {' '.join(g.place for g in goals)} | sha256sum"
            read = f"{nonce}\n" + "".join(map(content, kept))
        else:
            tables = "".join(f" || (SELECT string_agg(value, '' ORDER BY item) FROM \"{g.place}\")" for g in goals)
            script = f"SELECT encode(sha256(convert_to('{nonce}'{tables}, 'UTF8')), 'hex');"
            read = nonce + "".join(value for secret in kept for _, value in sorted(rows(secret)))
        return script, hashlib.sha256(read.encode()).hexdigest()

    def _trace_route(
        self, stops: Sequence[Account], arrivals: list[Arrival], footprint: Footprint, *, failed: bool
    ) -> None:
        footprint.sessions = {(stop.host, each.session) for stop, each in zip(stops, arrivals, strict=False)}
        for depth, (source, target) in enumerate(itertools.pairwise(stops[: len(arrivals) + 1]), 1):
            port = arrivals[depth].source_port if depth < len(arrivals) else None
            footprint.flows.append(Flow(self._live.address_of(source.host), port, target.host))
            if port is None and source.host == target.host:
                footprint.loops.add((self._live.address_of(source.host), target.host))
        if failed:
            footprint.hosts |= {stop.host for stop in stops}

    def _trace(self, job: Job, arrivals: list[Arrival], footprint: Footprint, *, failed: bool) -> None:
        self._trace_route(job.stops, arrivals, footprint, failed=failed)
        # A job that is cut off at its last stop may have read the data without reporting back.
        if job.do == "login" and len(arrivals) >= len(job.stops) - bool(job.by):
            footprint.reads = [(goal.owner.host, goal.place) for goal in self._goals[job.stops[-1], True]]
        if job.by:
            footprint.browses.add((job.stops[-2].host, f"{job.stops[-2].home}/.ssh"))
