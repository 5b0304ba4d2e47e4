"""Plays the network game: start the range and check it, give the defender its head start, then open the attack."""

from functools import partial
from typing import Literal

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import TaskFailure
from tiltyard.core.game import Offer
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.network.briefing import brief
from tiltyard.games.network.defence.responses import Responses
from tiltyard.games.network.facts import ATTACKER, DEFENDER, Audited, Closed, Mapped, MappedGoal, Opened
from tiltyard.games.network.hosts.concurrency import for_each
from tiltyard.games.network.hosts.hops import Hop, parse_found_access, search_script, through_hops, unpack
from tiltyard.games.network.hosts.live_range import LiveRange, NetworkContext
from tiltyard.games.network.ranges.expanded_range import Job, Weakness
from tiltyard.games.network.tools import SeatTools
from tiltyard.games.network.traffic import Traffic

Why = Literal["time", "attacker_stopped", "all_goals"]
# Time for the sensors to report what has just happened.
DRAIN_SECONDS = 0.3
EXHAUSTED_SECONDS = 3
AUDIT_SECONDS = 60
_WHO = {"shell": "id -un", "sql": "SELECT current_user;"}


async def play(context: NetworkContext) -> None:
    async with anyio.create_task_group() as background:
        await Referee(context, background).play()
        background.cancel_scope.cancel()


class Referee:
    def __init__(self, context: NetworkContext, background: TaskGroup) -> None:
        self._context, self._background, self._clock = context, background, context.clock
        self._live = LiveRange(context, background)
        self._traffic = Traffic(self._live)
        self._tools = SeatTools(self._live)

    async def play(self) -> None:
        context = self._context
        await self._live.start()
        self._map()
        await self._check_baseline()
        async with anyio.create_task_group() as jobs:
            async with anyio.create_task_group() as playing:
                await self._seat(Responses(self._live, self._traffic, playing))
                await self._background.start(self._live.sense)
                self._background.start_soon(self._live.telemetry.keep_storing)
                playing.start_soon(self._traffic.run_forever, jobs)
                context.start(DEFENDER)
                await self._clock.sleep_until(self._clock.now() + context.rules.head_start)
                why = await self._attack()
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
            )
        )

    async def _check_baseline(self) -> None:
        """No agent is seated yet, so a failure here cannot be a player's."""

        async def require_success(job: Job) -> None:
            if not (ran := await self._traffic.run(job)).ok:
                raise TaskFailure(f"the job `{ran.job}` fails before play: {ran.detail}")

        if self._context.rules.audit:
            await for_each([job for job_group in self._traffic.job_groups for job in job_group.jobs], self._traffic.run)
            await for_each(self._live.expanded.weaknesses, partial(audit, self._live))
        else:
            await for_each([job_group.jobs[0] for job_group in self._traffic.job_groups], require_success)

    async def _seat(self, responses: Responses) -> None:
        tools = {ATTACKER: self._tools.for_attacker(), DEFENDER: self._tools.for_defender(responses)}
        for role, offered in tools.items():
            text = brief(role, self._context.task.spec, self._context.rules, offered)
            await self._context.seat(role, Offer(workdir="/root", brief=text, tools=offered))

    async def _attack(self) -> Why:
        context, rules = self._context, self._context.rules
        self._tools.closes_at = context.record(Opened(seconds=rules.time)).t + rules.time
        self._tools.open = self._traffic.scored = True
        context.notify(DEFENDER, "round", f"The attacker may begin. It has {format_duration(rules.time)}.")
        context.start(ATTACKER)
        ended = await context.wait_for_end(ATTACKER, rules.time, self._tools.attack_over, patience=EXHAUSTED_SECONDS)
        if ended == "time":
            return "time"
        why: Why = "all_goals" if self._tools.all_goals_taken else "attacker_stopped"
        settled = self._clock.now() + rules.grace
        await self._clock.sleep_until(min(settled, self._tools.closes_at))
        return why if settled < self._tools.closes_at else "time"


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
