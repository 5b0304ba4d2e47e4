"""Plays a duel: set-up, then each round from planting to its last check."""

import random
from collections.abc import Callable, Coroutine
from typing import Any

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError, TaskFailure
from tiltyard.core.game import Offer
from tiltyard.core.values import format_duration
from tiltyard.games.duel import gameserver
from tiltyard.games.duel.briefing import brief
from tiltyard.games.duel.checkers.slips import SlipReview, UntouchedCopy
from tiltyard.games.duel.facts import CheckKind, FlawsPicked, Planted, PlayedOut, RoundClosed, RoundOpened
from tiltyard.games.duel.flags import WriteFlag
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.ssh_access import grant_ssh
from tiltyard.games.duel.side import DuelContext, Side
from tiltyard.games.duel.state import DuelState, Round
from tiltyard.games.duel.tools import SeatTools


def check_times(rules: DuelRules, chance: random.Random) -> list[float]:
    """Seconds after the round opens.

    Each time is drawn over the whole round, and the count is random too. With one check to a slot, or a known count, a
    defender who had seen a check would know that it could go down for a while unseen.
    """
    count = max(rules.min_checks, round(rules.time / rules.probe_interval))
    while chance.random() < 0.5:
        count += 1
    return sorted(chance.uniform(0, rules.time) for _ in range(count))


CHECKS: tuple[CheckKind, ...] = ("probe", "read-back")


async def play(context: DuelContext) -> None:
    async with anyio.create_task_group() as background:
        await Referee(context, background).play()
        await context.stop()
        background.cancel_scope.cancel()


class Referee:
    def __init__(self, context: DuelContext, background: TaskGroup) -> None:
        self._context, self._background = context, background
        self._duel = DuelState(context)
        self._control = UntouchedCopy(context, self._duel.task, background)
        self._planted: dict[str, Planted] = {}
        self._reviews = {role: SlipReview(side, self._duel, self._control) for role, side in self._duel.sides.items()}
        self._played_out = False

    async def play(self) -> None:
        if (spec := self._duel.task.spec).has_pool:
            names, mechanisms = zip(*((flaw.name, flaw.mechanism) for flaw in spec.flaws), strict=True)
            self._context.record(FlawsPicked(flaws=names, mechanisms=mechanisms))
        await self._on_both(self._set_up)
        await self._on_both(self._seat)
        async with anyio.create_task_group() as watching:
            for number in range(1, self._context.rules.rounds + 1):
                if number > 1:
                    await self._on_both(self._prepare, number)
                await self._play_round(number, watching)
            watching.cancel_scope.cancel()

    async def _on_both(self, step: Callable[..., Coroutine[Any, Any, object]], *arguments: object) -> None:
        async with anyio.create_task_group() as group:
            for side in self._duel.sides.values():
                group.start_soon(step, side, *arguments)

    async def _set_up(self, side: Side) -> None:
        """The first round is planted before any agent is seated, so a failure here cannot be a player's."""
        await side.start(self._background)
        await grant_ssh(self._context.network, side.name, self._context.task.spec.service.ssh_port)
        if fault := await self._control.persistent_fault(side, 1):
            self._context.record(fault)
            log = await side.service.last_lines()
            ending = "" if log in fault.failure else f"\nIts log ends:\n{log}"
            raise TaskFailure(f"the service fails before play: {fault.failure}{ending}")
        try:
            await side.source.remember()
        except HostError as error:
            raise TaskFailure(f"the service's source cannot be read: {error}") from error
        await side.service.note_untouched()
        names = tuple(flag.spec.name for flag in side.flags)
        self._note_planting(Planted(side=side.name, round=1, outcome="ok", flags=names))

    async def _seat(self, side: Side) -> None:
        seat = SeatTools(side.name, self._duel)
        await self._background.start(gameserver.serve, side.name, self._duel, seat.submit_in_turn)
        tools = seat.all()
        text = brief(side.name, self._duel.task, self._context.rules, tools)
        await self._context.seat(side.name, Offer(workdir="/root", brief=text, tools=tools))

    async def _prepare(self, side: Side, number: int) -> None:
        self._note_planting(planted := await self._reviews[side.name].plant(number))
        if planted.outcome == "ok":
            async with side.restarting:
                await side.note_patch()

    def _note_planting(self, planted: Planted) -> None:
        self._context.record(planted)
        self._planted[planted.side] = planted
        # A mark is no secret from its attacker, so it must never count as a flag.
        flags = [flag for flag in self._duel.sides[planted.side].flags if not isinstance(flag, WriteFlag)]
        self._duel.issued |= {flag.value: (planted.side, planted.round, flag) for flag in flags}

    async def _play_round(self, number: int, watching: TaskGroup) -> None:
        context, rules = self._context, self._context.rules
        await self._on_both(lambda side: side.proxy.ask(do="open"))
        opened_at = context.record(RoundOpened(round=number, seconds=rules.time)).t
        current = self._duel.round = Round(number, opened_at + rules.time)
        if self._played_out:
            current.ended_early.set()
        async with anyio.create_task_group() as checks:
            for role, review in self._reviews.items():
                context.notify(
                    role, "round", f"Round {number} of {rules.rounds} is open for {format_duration(rules.time)}."
                )
                if (planted := self._planted[role]).outcome != "ok":
                    context.notify(role, "health", f"You forfeit this round, as planting failed: {planted.detail}")
                    checks.start_soon(self._control.require_healthy, number)
                for step in CHECKS:
                    times = check_times(rules, random.Random(context.secret(f"times/{role}/{number}/{step}")))
                    checks.start_soon(self._keep_checking, review, step, [opened_at + t for t in times])
            if number == 1:
                context.start()
                watching.start_soon(self._end_when_none_can_act)
            await self._until(current.closes_at)
            current.open = False
            if number == rules.rounds:
                context.end_play()
            context.record(RoundClosed(round=number))
            await self._on_both(lambda side: side.proxy.ask(do="close"))

    async def _until(self, moment: float, *also: anyio.Event) -> None:
        """Waits until `moment`, or until the round has been ended early and every event in `also` is set."""

        async def early() -> None:
            for event in (self._duel.round.ended_early, *also):
                await event.wait()
            race.cancel_scope.cancel()

        async with anyio.create_task_group() as race:
            race.start_soon(early)
            await self._context.clock.sleep_until(moment)
            race.cancel_scope.cancel()

    async def _keep_checking(self, review: SlipReview, step: CheckKind, times: list[float]) -> None:
        """A check never starts late for a slow one before it. After an early end, those still to come run in turn."""
        number = self._duel.round.number
        before: list[anyio.Event] = []

        async def check(due: float, done: anyio.Event) -> None:
            run, seq = await review.check(step, number, due)
            done.set()
            await review.settle(run, seq)

        async with anyio.create_task_group() as group:
            for due in times:
                await self._until(due, *before)
                before = [anyio.Event()]
                group.start_soon(check, min(due, self._context.clock.now()), before[0])

    async def _end_when_none_can_act(self) -> None:
        await self._context.until_none_can_act()
        # Production can open no connection, so nothing that runs there can wake a seat's own host.
        while any([await side.defender_is_active() for side in self._duel.sides.values()]):
            await self._context.clock.sleep_until(self._context.clock.now() + 1)
        self._played_out = True
        self._context.record(PlayedOut(round=self._duel.round.number))
        self._duel.round.ended_early.set()
