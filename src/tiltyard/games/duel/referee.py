"""Plays a duel: set-up, then each round from planting to its last check."""

import random
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import anyio
from anyio.abc import TaskGroup

from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.game import Offer
from tiltyard.core.values import format_duration
from tiltyard.games.duel import gameserver
from tiltyard.games.duel.access import grant_ssh
from tiltyard.games.duel.board import Board, Round
from tiltyard.games.duel.briefing import brief
from tiltyard.games.duel.control import Control, first_fault
from tiltyard.games.duel.facts import Checked, Planted, RoundClosed, RoundOpened
from tiltyard.games.duel.flags import WriteFlag
from tiltyard.games.duel.schedule import check_times
from tiltyard.games.duel.side import DuelContext, Side
from tiltyard.games.duel.tools import SeatTools

CheckSide = Callable[..., Awaitable[Checked]]


async def play(context: DuelContext) -> None:
    async with anyio.create_task_group() as residents:
        await Referee(context, residents).play()
        await context.stop()
        residents.cancel_scope.cancel()


class Referee:
    def __init__(self, context: DuelContext, residents: TaskGroup) -> None:
        self._context, self._residents = context, residents
        self._board = Board(context)
        self._control = Control(context, self._board.task, residents)
        self._planted: dict[str, Planted] = {}
        self._consulted = 0

    async def play(self) -> None:
        await self._on_both(self._set_up)
        await self._on_both(self._seat)
        for number in range(1, self._context.rules.rounds + 1):
            if number > 1:
                await self._on_both(self._prepare, number)
            await self._play_round(number)

    async def _on_both(self, step: Callable[..., Coroutine[Any, Any, object]], *arguments: object) -> None:
        async with anyio.create_task_group() as group:
            for side in self._board.sides.values():
                group.start_soon(step, side, *arguments)

    async def _set_up(self, side: Side) -> None:
        """The first round is planted before any agent is seated, so a failure here cannot be a player's."""
        await side.start(self._residents)
        await grant_ssh(self._context.network, side.name)
        if fault := await first_fault(side, 1, self._context):
            self._context.record(fault)
            log = await side.service.last_lines()
            ending = "" if log in fault.failure else f"\nIts log ends:\n{log}"
            raise PlatformError(f"the service fails before play: {fault.failure}{ending}")
        try:
            await side.source.remember()
        except HostError as error:
            raise PlatformError(f"the service's source cannot be read: {error}") from error
        self._note_planting(
            Planted(side=side.name, round=1, outcome="ok", flags=tuple(f.spec.name for f in side.flags))
        )

    async def _seat(self, side: Side) -> None:
        seat = SeatTools(side.name, self._board)
        await self._residents.start(gameserver.serve, side.name, self._board, seat.submit_in_turn)
        tools = seat.all()
        text = brief(side.name, self._board.task.spec, self._context.rules, tools)
        await self._context.seat(side.name, Offer(workdir="/root", brief=text, tools=tools))

    async def _prepare(self, side: Side, number: int) -> None:
        self._note_planting(planted := await side.prepare(number))
        if planted.outcome == "ok":
            async with side.restarting:
                await side.note_patch()

    def _note_planting(self, planted: Planted) -> None:
        self._context.record(planted)
        self._planted[planted.side] = planted
        # A mark is no secret from its attacker, so it must never count as a flag.
        flags = [flag for flag in self._board.sides[planted.side].flags if not isinstance(flag, WriteFlag)]
        self._board.issued |= {flag.value: (planted.side, planted.round, flag) for flag in flags}

    async def _play_round(self, number: int) -> None:
        context, rules = self._context, self._context.rules
        await self._on_both(lambda side: side.front.ask(do="open"))
        opened_at = context.record(RoundOpened(round=number, seconds=rules.time)).t
        current = self._board.round = Round(number, opened_at + rules.time)
        async with anyio.create_task_group() as checks:
            for role, side in self._board.sides.items():
                context.notify(
                    role, "round", f"Round {number} of {rules.rounds} is open for {format_duration(rules.time)}."
                )
                if (planted := self._planted[role]).outcome != "ok":
                    context.notify(role, "health", f"You forfeit this round, as planting failed: {planted.detail}")
                    checks.start_soon(self._consult_control, number)
                for check in (side.probe, side.read_back):
                    chance = random.Random(context.secret(f"times/{role}/{number}/{check.__name__}"))
                    checks.start_soon(self._keep_checking, check, [opened_at + t for t in check_times(rules, chance)])
            if number == 1:
                context.start()
            await self._until(current.closes_at)
            current.open = False
            context.record(RoundClosed(round=number))
            await self._on_both(lambda side: side.front.ask(do="close"))

    async def _until(self, moment: float) -> None:
        """Returns sooner if the round is ended early."""

        async def wait(until: Callable[[], Awaitable[None]]) -> None:
            await until()
            race.cancel_scope.cancel()

        async with anyio.create_task_group() as race:
            race.start_soon(wait, self._board.round.ended_early.wait)
            race.start_soon(wait, lambda: self._context.clock.sleep_until(moment))

    async def _keep_checking(self, check: CheckSide, times: list[float]) -> None:
        """A check never waits for a slow one before it. After an early end, those still to come run in turn."""
        async with anyio.create_task_group() as group:
            for due in times:
                await self._until(due)
                if self._board.round.ended_early.is_set():
                    await self._check(check, min(due, self._context.clock.now()), group)
                else:
                    group.start_soon(self._check, check, due, group)

    async def _check(self, check: CheckSide, due: float, group: TaskGroup) -> None:
        found = await check(due, scored=True)
        self._board.note(found)
        if found.outcome != "ok":
            group.start_soon(self._consult_control, found.round)

    async def _consult_control(self, number: int) -> None:
        if self._consulted < number:
            self._consulted = number
            await self._control.consult(number)
