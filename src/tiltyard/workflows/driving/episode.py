"""One ordinary episode, as those who drive its seats see it. All of it runs on the episode's own event loop."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import anyio

from tiltyard.core.deployer import Completed, Deployer
from tiltyard.core.episode import Score
from tiltyard.core.errors import PlatformError, leaves
from tiltyard.core.events import Ended, Event
from tiltyard.engine.driven_seat import DrivenSeat, SeatCommand
from tiltyard.engine.episode import Spectator, play_episode, run_episode
from tiltyard.engine.start_queue import SlotWait
from tiltyard.engine.step_clock import StepClock
from tiltyard.results.scoring import open_bundle
from tiltyard.store.writer import MemoryWriter
from tiltyard.workflows.driving.setup import DrivingSetup


@dataclass(frozen=True)
class DrivenResult:
    ending: Ended
    scores: Mapping[str, Score]
    bundle: Path | None

    @property
    def void(self) -> bool:
        return self.ending.status == "void"

    def raise_if_void(self) -> None:
        if self.void:
            where = f" Its bundle is {self.bundle}" if self.bundle else ""
            raise PlatformError(f"the episode is void ({self.ending.fault}): {self.ending.reason.rstrip('.')}.{where}")


class _EventList(Spectator):
    def __init__(self) -> None:
        self.events: list[Event] = []

    def progress(self, step: str) -> None:
        logging.getLogger("tiltyard").info(step)

    def waiting(self, wait: SlotWait) -> None:
        logging.getLogger("tiltyard").log(logging.WARNING if wait.long else logging.INFO, wait.words)

    def event(self, event: Event) -> None:
        self.events.append(event)


class DrivenEpisode:
    """`result` is set when the episode has been played to its end, and sealed."""

    def __init__(self, setup: DrivingSetup, seed: int, clock: StepClock | None) -> None:
        self._setup, self._seen = setup, _EventList()
        self.seats = {role: DrivenSeat(self._wake) for role in setup.roles}
        self._episode = replace(setup.episode(self.seats, seed), step_clock=clock)
        self.result: DrivenResult | None = None
        self._error: BaseException | None = None
        self._change, self._ended, self._playing = anyio.Event(), anyio.Event(), anyio.CancelScope()

    async def play(self, deployer: Deployer) -> None:
        try:
            with self._playing:
                self.result = await self._result(deployer)
        except Exception as error:  # noqa: BLE001 - it is raised to whoever drives the episode
            self._error = leaves(error)[0]
        finally:
            self._ended.set()
            self._wake()

    async def _result(self, deployer: Deployer) -> DrivenResult:
        if out := self._setup.out:
            _, bundle = open_bundle(await run_episode(self._episode, deployer, out, self._seen))
            return DrivenResult(bundle.ending, self._scores(bundle.events), bundle.path)
        events = (await play_episode(self._episode, deployer, MemoryWriter, self._seen)).events
        return DrivenResult(cast(Ended, events[-1].fact), self._scores(events), None)

    def _scores(self, events: Sequence[Event]) -> Mapping[str, Score]:
        return self._episode.game.score(events, self._setup.rules)

    def live_scores(self) -> Mapping[str, Score]:
        return self._scores(self._seen.events)

    def _wake(self) -> None:
        if clock := self._episode.step_clock:
            clock.run_free(not (self._ended.is_set() or any(seat.playing for seat in self.seats.values())))
        self._change.set()
        self._change = anyio.Event()

    async def _until(self, holds: Callable[[], bool]) -> None:
        """Or until the episode has ended."""
        while not (self._ended.is_set() or holds()):
            await self._change.wait()
        if self._error:
            raise self._error

    async def until_open(self) -> None:
        """Waits until a driven seat can act, or the episode has ended."""
        seats = self.seats.values()
        await self._until(lambda: all(seat.seated for seat in seats) and any(seat.can_act for seat in seats))

    async def execute(self, role: str, command: SeatCommand) -> Completed | None:
        """Waits for the role's start. None means that its play is over, so the command was not run."""
        seat = self.seats[role]
        await self._until(lambda: not seat.yet_to_start)
        return await seat.execute(command) if seat.can_act else None

    async def settle(self) -> None:
        """If the play of every driven seat is over, waits for the result, or for the game to seat one again."""
        if not any(seat.can_act or seat.yet_to_start for seat in self.seats.values()):
            for seat in self.seats.values():
                seat.release()
            await self.until_open()

    async def finish(self) -> DrivenResult:
        """The driven seats leave, as agents that have returned. The game plays on to its end, and grades."""
        for seat in self.seats.values():
            seat.leave()
        await self._until(lambda: False)
        if self.result is None:
            raise PlatformError("the episode was stopped before its end.")
        return self.result

    async def abandon(self) -> None:
        """Ends the episode at once, ungraded. Its bundle says `interrupted`."""
        self._playing.cancel()
        with anyio.CancelScope(shield=True):
            await self._ended.wait()
