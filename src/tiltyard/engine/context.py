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
from tiltyard.core.errors import PlatformError, TiltyardError, leaves
from tiltyard.core.events import AgentEnded, Seated, Started
from tiltyard.core.game import AnyGame, Offer, Plan
from tiltyard.core.models import exact
from tiltyard.core.task import Task
from tiltyard.core.values import storable
from tiltyard.engine import services
from tiltyard.engine.journal import Journal
from tiltyard.engine.player import Player
from tiltyard.engine.seat import LiveSeat

_LOOK_SECONDS = 0.1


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
    turns: int | None = None
    tokens: int | None = None

    @property
    def seated(self) -> dict[str, Player]:
        return dict(zip(self.game.roles, self.players, strict=True))


@dataclass(frozen=True)
class _Attendance:
    """A seat's services outlast its agent by as long as the gateway takes to settle the calls in flight."""

    scope: anyio.CancelScope
    agent_gone: anyio.Event
    services_gone: anyio.Event


def explain(error: BaseException) -> str:
    first = leaves(error)[0]
    return storable(str(first) if isinstance(first, TiltyardError) else f"{type(first).__name__}: {first}")[:4000]


class LiveContext:
    def __init__(self, episode: Episode, plan: Plan, network: Network, journal: Journal, tasks: TaskGroup) -> None:
        self.task, self.rules, self.seed, self.network = episode.task, episode.rules, episode.seed, network
        self.clock: Clock = journal
        self.record, self.store = journal.record, journal.writer.put
        self._players, self._budget_usd, self._journal = episode.seated, episode.budget_usd, journal
        self._key = secrets.token_bytes(32)
        self._plan, self._tasks = plan, tasks
        self._seats: dict[str, LiveSeat] = {}
        self._running: dict[str, _Attendance] = {}
        self._meters: dict[str, list[Callable[[], float]]] = {role: [] for role in self._players}
        self._go = {role: anyio.Event() for role in self._players}

    def secret(self, label: str) -> str:
        return hmac.new(self._key, label.encode(), "sha256").hexdigest()

    async def seat(self, role: str, offer: Offer) -> None:
        host, player = self.network.hosts[self._plan.seat_hosts[role]], self._players[role]
        seat = self._seats[role] = LiveSeat(role, offer, host, self.clock, self.record, player.brief)
        await self._tasks.start(self._attend, seat, player)
        self.record(Seated(seat=role, brief=self.store(seat.brief.encode()), tools=seat.tools))

    def start(self, *roles: str) -> None:
        if not any(go.is_set() for go in self._go.values()):
            self.record(Started())
        for role in roles or self._go:
            self._go[role].set()

    def notify(self, role: str, kind: str, text: str) -> None:
        self._seats[role].notify(kind, text)

    async def finished(self, role: str) -> None:
        await self._running[role].agent_gone.wait()

    def exhausted(self, role: str) -> bool:
        model = self._seats[role].model
        return model is not None and (model.spent or model.refused)

    async def until_exhausted(self, role: str, seconds: float) -> None:
        able = self.clock.now()
        while True:
            await self.clock.sleep_until(self.clock.now() + _LOOK_SECONDS)
            if not self.exhausted(role):
                able = self.clock.now()
            elif self.clock.now() - able >= seconds:
                return

    def _budget_left(self, role: str) -> float | None:
        if self._budget_usd is None:
            return None
        return max(0.0, float(exact(self._budget_usd) - sum(exact(spent()) for spent in self._meters[role])))

    async def stop(self) -> None:
        for each in self._running.values():
            each.scope.cancel()
        for each in self._running.values():
            await each.agent_gone.wait()
        for seat in self._seats.values():
            await seat.host.stop()
        for each in self._running.values():
            await each.services_gone.wait()

    async def _attend(self, seat: LiveSeat, player: Player, *, task_status: anyio.abc.TaskStatus[None]) -> None:
        """Tools are served until the seat is stopped, since an agent may leave programs running when it returns."""
        agent_gone, services_gone = anyio.Event(), anyio.Event()
        try:
            async with anyio.create_task_group() as group:
                self._running[seat.role] = _Attendance(group.cancel_scope, agent_gone, services_gone)
                try:
                    left = self._budget_left(seat.role)
                    self._meters[seat.role].append(await services.start(seat, player, left, self._journal, group))
                    await _set_up(seat, player.agent)
                    task_status.started()
                    await self._go[seat.role].wait()
                    await self._run(seat, player.agent)
                finally:
                    agent_gone.set()
        finally:
            services_gone.set()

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


async def _set_up(seat: LiveSeat, agent: Agent) -> None:
    try:
        await agent.setup(seat)
    except Exception as error:
        raise PlatformError(f"{seat.role}'s agent could not be set up: {explain(error)}") from error
