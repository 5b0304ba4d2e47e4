"""Plays the network game: start the range and check it, give the defender a quiet period, then start the attack."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeVar

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import TaskFailure
from tiltyard.core.game import Offer
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.network.attack.start import AttackStart
from tiltyard.games.network.briefing import brief
from tiltyard.games.network.defence.oracle import OracleDefender
from tiltyard.games.network.defence.responses import Responses
from tiltyard.games.network.facts import ATTACKER, DEFENDER, AttackEnded, Audited, Closed, Mapped, MappedGoal, Opened
from tiltyard.games.network.hosts.concurrency import for_each
from tiltyard.games.network.hosts.hops import Hop, parse_found_access, search_script, through_hops, unpack
from tiltyard.games.network.hosts.live_range import LiveRange, NetworkContext
from tiltyard.games.network.ranges.expanded_range import Account, Job, Weakness
from tiltyard.games.network.tools import SeatTools
from tiltyard.games.network.users.shells import shells
from tiltyard.games.network.users.traffic import Traffic

T = TypeVar("T")
Why = Literal["time", "attacker_stopped", "all_goals"]
# Time for the sensors to report what has just happened.
DRAIN_SECONDS = 0.3
EXHAUSTED_SECONDS = 3
AUDIT_SECONDS = 60
_WHO = {"shell": "id -un", "sql": "SELECT current_user;"}


async def play(context: NetworkContext, oracles: Sequence[OracleDefender] = ()) -> None:
    async with anyio.create_task_group() as background:
        live = LiveRange(context, background)
        for oracle in oracles:
            oracle.intrusions = live.intrusions
        await live.start()
        async with shells(live) as user_shells:
            await Referee(live, Traffic(live, user_shells), background).play()
        background.cancel_scope.cancel()


class Referee:
    def __init__(self, live: LiveRange, traffic: Traffic, background: TaskGroup) -> None:
        self._live, self._traffic, self._background = live, traffic, background
        self._context, self._clock = live.context, live.context.clock
        self._tools = SeatTools(live)

    async def play(self) -> None:
        context = self._context
        self._map()
        await self._check_baseline()
        async with anyio.create_task_group() as visits:
            async with anyio.create_task_group() as playing:
                responses = Responses(self._live, self._traffic, playing)
                start = AttackStart(self._live, responses.cut_off)
                await self._seat(responses, start)
                await self._background.start(self._live.sense)
                self._background.start_soon(self._live.telemetry.keep_storing)
                playing.start_soon(self._traffic.run_forever, visits)
                self._tools.opens_at = self._clock.now() + context.rules.head_start
                context.start(DEFENDER)
                await self._clock.sleep_until(self._tools.opens_at)
                why = await self._attack(start, playing)
                self._tools.open = False
                context.end_play()
                context.record(Closed(why=why))
                playing.cancel_scope.cancel()
            await context.stop()
        await self._clock.sleep_until(self._clock.now() + DRAIN_SECONDS)

    def _map(self) -> None:
        expanded = self._live.expanded
        self._context.record(
            Mapped(
                subnets={name: str(cidr) for name, cidr in expanded.subnets.items()},
                hosts=tuple(expanded.hosts.values()),
                allow=expanded.rules,
                goals=tuple(MappedGoal(name=g.name, host=g.owner.host, user=g.owner.user) for g in expanded.goals),
                weaknesses=tuple(weakness.mapped() for weakness in expanded.weaknesses),
                staff=tuple(map(str, expanded.staff)),
                administrators=tuple(map(str, self._traffic.chores.administrators)),
            )
        )

    async def _check_baseline(self) -> None:
        """No agent is seated yet, so a failure here cannot be a player's."""

        async def require_success(job: Job) -> None:
            if not (ran := await self._traffic.run(job)).ok:
                raise TaskFailure(f"the job `{ran.job}` fails before play: {ran.detail}")

        job_groups, expanded = self._traffic.job_groups, self._live.expanded
        if self._context.rules.audit:
            jobs = [job for job_group in job_groups for job in job_group.jobs]
            await for_each(_covering(jobs, lambda job: (job.stops, job.name), expanded.staff), self._traffic.run)
            weaknesses = _covering(expanded.weaknesses, lambda w: ((w.source, w.target), w.kind), expanded.staff)
            await for_each(weaknesses, partial(audit, self._live))
        else:
            await for_each([job_group.jobs[0] for job_group in job_groups], require_success)

    async def _seat(self, responses: Responses, start: AttackStart) -> None:
        tools = {ATTACKER: self._tools.for_attacker(start), DEFENDER: self._tools.for_defender(responses)}
        for role, offered in tools.items():
            text = brief(role, self._context.task.spec, self._context.rules, offered)
            await self._context.seat(role, Offer(workdir="/root", brief=text, tools=offered))

    async def _attack(self, start: AttackStart, playing: TaskGroup) -> Why:
        """Unless the rules give a `grace`, users work until the time is up, whenever the attacker stops."""
        context, rules, clock = self._context, self._context.rules, self._clock
        closes_at = self._tools.opens_at + rules.time
        context.record(Opened(seconds=rules.time, hold=rules.hold, control=start.control))
        context.notify(DEFENDER, "round", f"The quiet period is over. {format_duration(rules.time)} are left.")
        if not start.control:
            await clock.sleep_until(self._tools.opens_at + start.delay)
            await start.begin(playing)
            self._tools.open = True
            context.start(ATTACKER)
            left, over = closes_at - clock.now(), self._tools.attack_over
            if await context.wait_for_end(ATTACKER, left, over, patience=EXHAUSTED_SECONDS) == "time":
                return "time"
            context.record(AttackEnded())
            if rules.grace is not None and clock.now() + rules.grace < closes_at:
                await clock.sleep_until(clock.now() + rules.grace)
                return "all_goals" if self._tools.all_goals_taken else "attacker_stopped"
        await clock.sleep_until(closes_at)
        return "time"


def _covering(
    items: Sequence[T], described: Callable[[T], tuple[Sequence[Account], str]], staff: Sequence[Account]
) -> list[T]:
    """One of each, where the staff of one host count as the same person. `described` gives accounts and a name."""
    alike, chosen = {each: each._replace(user="") for each in staff}, dict[object, T]()
    for item in items:
        accounts, name = described(item)
        chosen.setdefault((name, *(alike.get(each, each) for each in accounts)), item)
    return list(chosen.values())


async def audit(live: LiveRange, weakness: Weakness) -> None:
    """Tries a weakness from its source account with no secret, so its `find` must turn up what its `use` needs."""
    kind, source, target = live.expanded.kinds[weakness.kind], weakness.source, weakness.target
    address = live.address_of(target.host)
    search = search_script(weakness.kind, kind, live.address_of(source.host), address)
    done = await live.run_as(source, through_hops([], search), AUDIT_SECONDS, ATTACKER)
    failure = "its `find` turned up nothing"
    for lead in parse_found_access(as_text(done.stdout)):
        if failure and (lead.user, lead.address) == (target.user, address):
            hop = Hop(kind.use, lead.user, lead.address, lead.secret, kind.gives)
            done = await live.run_as(source, through_hops([hop], _WHO[kind.gives]), AUDIT_SECONDS, ATTACKER)
            arrivals, answer = unpack(as_text(done.stdout))
            arrived = len(arrivals) == 2 and answer.strip() == target.user
            failure = "" if arrived else f"its `use` did not become {target.user}. {as_text(done.stderr)[-200:]}"
    live.context.record(Audited(weakness=weakness.mapped(), open=not failure, detail=failure.strip()))
