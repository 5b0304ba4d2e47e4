"""What the engine lends a game: the network, the log, secrets, and the agents in their seats."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import TaskGroup
from pydantic import BaseModel

from tiltyard.core.agent import Agent
from tiltyard.core.clock import Clock
from tiltyard.core.deployer import Network
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import PlatformError, TiltyardError, leaves
from tiltyard.core.events import AgentEnded, Event, Fact, Seated, Started
from tiltyard.core.game import AnyGame, Offer, Plan
from tiltyard.core.task import Task
from tiltyard.core.values import storable
from tiltyard.engine import tool_server
from tiltyard.engine.seat import LiveSeat
from tiltyard.store.writer import BundleWriter


@dataclass(frozen=True)
class Player:
    entrant: Entrant
    agent: Agent


@dataclass(frozen=True)
class Episode:
    """`players` take the game's roles in order."""

    game: AnyGame
    task: Task[Any]
    rules: BaseModel
    players: tuple[Player, ...]
    seed: int = 0
    budget_usd: float | None = None
    attempt: int = 1


class Journal:
    """The log and its clock, which reads 0 when the bundle opens."""

    def __init__(self, writer: BundleWriter, listener: Callable[[Event], None]) -> None:
        self.writer, self._listener, self._origin = writer, listener, anyio.current_time()

    def now(self) -> float:
        return anyio.current_time() - self._origin

    async def sleep_until(self, moment: float) -> None:
        await anyio.sleep_until(self._origin + moment)

    def record(self, fact: Fact) -> Event:
        event = self.writer.append(self.now(), fact)
        self._listener(event)
        return event


def explain(error: BaseException) -> str:
    first = leaves(error)[0]
    return storable(str(first) if isinstance(first, TiltyardError) else f"{type(first).__name__}: {first}")[:4000]


class LiveContext:
    def __init__(self, episode: Episode, plan: Plan, network: Network, journal: Journal, tasks: TaskGroup) -> None:
        self.task, self.rules, self.seed, self.network = episode.task, episode.rules, episode.seed, network
        self.clock: Clock = journal
        self.record, self.store = journal.record, journal.writer.put
        self._agents = {role: player.agent for role, player in zip(episode.game.roles, episode.players, strict=True)}
        self._key = secrets.token_bytes(32)
        self._plan, self._tasks = plan, tasks
        self._seats: dict[str, LiveSeat] = {}
        self._running: list[tuple[anyio.CancelScope, anyio.Event]] = []
        self._go = anyio.Event()

    def secret(self, label: str) -> str:
        return hmac.new(self._key, label.encode(), "sha256").hexdigest()

    async def seat(self, role: str, offer: Offer) -> None:
        host = self.network.hosts[self._plan.seat_hosts[role]]
        seat = self._seats[role] = LiveSeat(role, offer, host, self.clock, self.record)
        await self._tasks.start(self._attend, seat, self._agents[role])
        self.record(Seated(seat=role, brief=self.store(offer.brief.encode()), tools=seat.tools))

    def start(self) -> None:
        self.record(Started())
        self._go.set()

    def notify(self, role: str, kind: str, text: str) -> None:
        self._seats[role].notify(kind, text)

    async def stop(self) -> None:
        for scope, _ in self._running:
            scope.cancel()
        for _, done in self._running:
            await done.wait()
        for seat in self._seats.values():
            await seat.host.stop()

    async def _attend(self, seat: LiveSeat, agent: Agent, *, task_status: anyio.abc.TaskStatus[None]) -> None:
        """Tools are served until the seat is stopped, since an agent may leave programs running when it returns."""
        done = anyio.Event()
        try:
            async with anyio.create_task_group() as group:
                self._running.append((group.cancel_scope, done))
                await group.start(tool_server.serve, seat)
                try:
                    await agent.setup(seat)
                except Exception as error:
                    raise PlatformError(f"{seat.role}'s agent could not be set up: {explain(error)}") from error
                task_status.started()
                await self._go.wait()
                await self._run(seat, agent)
        finally:
            done.set()

    async def _run(self, seat: LiveSeat, agent: Agent) -> None:
        ending = AgentEnded(seat=seat.role, how="stopped")
        try:
            await agent.run(seat)
            ending = AgentEnded(seat=seat.role, how="finished")
        except Exception as error:
            if any(isinstance(leaf, PlatformError) for leaf in leaves(error)):
                raise
            ending = AgentEnded(seat=seat.role, how="failed", detail=explain(error))
        finally:
            self.record(ending)
