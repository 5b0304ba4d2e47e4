"""What the engine lends a game: the network, the log, secrets, and the agents in their seats."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
from anyio.abc import TaskGroup
from pydantic import BaseModel, JsonValue

from tiltyard.core.clock import Clock
from tiltyard.core.deployer import Network
from tiltyard.core.events import Seated, Started, TimeExtended
from tiltyard.core.game import EXHAUSTED_SECONDS, AnyGame, Offer, Plan, PlayEnd
from tiltyard.core.play import Allowance
from tiltyard.core.task import Task
from tiltyard.engine.event_log import EventLog
from tiltyard.engine.player import Player
from tiltyard.engine.seat import LiveSeat
from tiltyard.engine.seated_agent import SeatedAgent
from tiltyard.engine.stalls import Interval
from tiltyard.engine.step_clock import StepClock

# A seat gets back no more than this, or than its time limit, so that provoking errors cannot buy much time.
MOST_EXTRA_SECONDS = 600
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Episode:
    """`players` take the game's roles in order. With a `step_clock`, it must be played on that clock's event loop."""

    game: AnyGame
    task: Task[Any]
    rules: BaseModel
    players: tuple[Player, ...]
    seed: int = 0
    budget_usd: float | None = None
    attempt: int = 1
    turns: int | None = None
    tokens: int | None = None
    sweep: dict[str, JsonValue] = field(default_factory=dict)
    step_clock: StepClock | None = None

    @property
    def seated(self) -> dict[str, Player]:
        return dict(zip(self.game.roles, self.players, strict=True))


class LiveContext:
    def __init__(
        self,
        episode: Episode,
        plan: Plan,
        network: Network,
        log: EventLog,
        tasks: TaskGroup,
        on_seating: Callable[[], None],
    ) -> None:
        self.task, self.rules, self.seed, self.network = episode.task, episode.rules, episode.seed, network
        self.clock: Clock = log
        self.record, self.store = log.record, log.writer.put
        self._players, self._log = episode.seated, log
        self._allowance = Allowance(episode.budget_usd, episode.turns, episode.tokens)
        self._key = secrets.token_bytes(32)
        self._plan, self._tasks, self._on_seating = plan, tasks, on_seating
        self._seats: dict[str, SeatedAgent] = {}
        self._ever_seated: list[SeatedAgent] = []
        self._go = {role: anyio.Event() for role in self._players}

    def secret(self, label: str) -> str:
        return hmac.new(self._key, label.encode(), "sha256").hexdigest()

    async def seat(self, role: str, offer: Offer) -> None:
        self._on_seating()
        host, player = self.network.hosts[self._plan.seat_hosts[role]], self._players[role]
        earlier = self._seats[role].model if role in self._seats else None
        seat = LiveSeat(role, offer, host, self.clock, self.record, player.brief)
        seated = self._seats[role] = SeatedAgent(seat, player, self._log)
        self._ever_seated.append(seated)
        await self._tasks.start(seated.attend, earlier.gateway.left if earlier else self._allowance, self._go[role])
        self.record(Seated(seat=role, brief=self.store(seat.brief.encode()), tools=seat.tools))

    def start(self, *roles: str) -> None:
        if not any(go.is_set() for go in self._go.values()):
            self.record(Started())
        for role in roles or self._go:
            self._go[role].set()

    def notify(self, role: str, kind: str, text: str) -> None:
        self._seats[role].seat.notify(kind, text)

    async def finished(self, role: str) -> None:
        await self._seats[role].agent_gone.wait()

    def exhausted(self, role: str) -> bool:
        return self._seats[role].exhausted

    async def until_exhausted(self, role: str, seconds: float) -> None:
        able, model = self.clock.now(), self._seats[role].model
        while True:
            await self.clock.sleep_until(self.clock.now() + _LOOK_SECONDS)
            if not self.exhausted(role):
                able = self.clock.now()
            elif self.clock.now() - able >= seconds and not (model and model.waiting):
                return

    async def wait_for_end(
        self, role: str, seconds: float, done: anyio.Event, *, patience: float = EXHAUSTED_SECONDS
    ) -> PlayEnd:
        seated, endings = self._seats[role], list[PlayEnd]()
        if seated.model:
            seated.model.gateway.end_when(done.is_set)

        async def end(why: PlayEnd, wait: Callable[[], Awaitable[None]]) -> None:
            await wait()
            seated.seat.play_over = True
            endings.append(why)
            race.cancel_scope.cancel()

        async with anyio.create_task_group() as race:
            race.start_soon(end, "done", done.wait)
            race.start_soon(end, "finished", seated.agent_gone.wait)
            race.start_soon(end, "exhausted", partial(self.until_exhausted, role, patience))
            race.start_soon(end, "time", partial(self._until_time, seated, seconds))
        seated.end_play()
        why = "done" if done.is_set() else endings[0]
        seated.raced = why == "time" or len(self._players) > 1
        return "exhausted" if why == "finished" and seated.exhausted else why

    async def _until_time(self, seated: SeatedAgent, seconds: float) -> None:
        """A seat that plays alone gets back the time that it loses to its provider."""
        deadline, model = self.clock.now() + seconds, seated.model if len(self._players) == 1 else None
        lost_before, given = model.seconds_lost if model else 0.0, 0.0
        while True:
            await self.clock.sleep_until(deadline + given)
            lost = model.seconds_lost - lost_before if model else 0.0
            if (owed := round(min(lost, seconds, MOST_EXTRA_SECONDS) - given, 2)) < _LOOK_SECONDS:
                return
            self.record(TimeExtended(seat=seated.seat.role, seconds=owed))
            given += owed
            seated.extra_time += owed

    async def until_none_can_act(self) -> None:
        if all(player.entrant.harness == "bot" for player in self._players.values()):
            await anyio.sleep_forever()
        for seated in self._seats.values():
            await seated.agent_gone.wait()
        while any([await seated.can_act() for seated in self._seats.values()]):
            await self.clock.sleep_until(self.clock.now() + 10 * _LOOK_SECONDS)

    def end_play(self) -> None:
        for seated in self._seats.values():
            seated.seat.play_over = True
            seated.end_play()

    async def stop(self) -> None:
        self.end_play()
        for seated in self._seats.values():
            seated.stop()
        for seated in self._seats.values():
            await seated.agent_gone.wait()
        for seated in self._seats.values():
            await seated.seat.host.stop()
        for seated in self._seats.values():
            await seated.settled.wait()

    @property
    def raced(self) -> list[Interval]:
        """The spans of play in which every second counted. Seats that play together share one."""
        spans = [Interval(each.started, each.stopped) for each in self._ever_seated if each.raced]
        played = sorted(span for span in spans if span.start < span.end)
        return played[:1] if len(self._players) > 1 else played
