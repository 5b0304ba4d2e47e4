"""Plays driven episodes in a thread of their own, so that they go on whatever the caller's thread or loop is doing."""

import asyncio
import contextlib
import os
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup
from anyio.from_thread import BlockingPortal

from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.engine.step_clock import StepClock
from tiltyard.workflows.driving.episode import DrivenEpisode
from tiltyard.workflows.driving.setup import DrivingSetup

T = TypeVar("T")
# An overload can void an episode before anyone has played, and then another start loses nothing.
STARTS = 3


class _EpisodeThread(threading.Thread):
    """A daemon, so that it lasts until the exit handlers have sealed its episode."""

    portal: BlockingPortal
    tasks: TaskGroup

    def __init__(self, clock: StepClock | None) -> None:
        super().__init__(name="tiltyard episode", daemon=True)
        self._clock, self._pid, self._calls = clock, os.getpid(), 0
        self._loop = clock.new_loop() if clock else asyncio.SelectorEventLoop()
        self._ready = threading.Event()
        self.start()
        self._ready.wait()

    def run(self) -> None:
        anyio.run(self._serve, backend_options={"loop_factory": lambda: self._loop})

    async def _serve(self) -> None:
        async with anyio.create_task_group() as self.tasks, BlockingPortal() as self.portal:
            self._ready.set()
            await self.portal.sleep_until_stopped()

    def _count(self, calls: int) -> None:
        self._calls += calls
        if self._clock:
            self._clock.switch(self._calls > 0)

    async def timed(self, work: Callable[[], Awaitable[T]]) -> T:
        self._count(1)
        try:
            return await work()
        finally:
            self._count(-1)

    def _cancel(self) -> None:
        # Stopping an episode needs its timers.
        self._count(1)
        self.tasks.cancel_scope.cancel()

    @property
    def inherited(self) -> bool:
        """A forked child has a copy of this object, but the thread and the episode are its parent's."""
        return os.getpid() != self._pid

    def stop(self) -> None:
        if not self.inherited:
            self._loop.call_soon_threadsafe(self._cancel)
            if threading.current_thread() is not self:
                self.join()


async def off_loop(work: Callable[[], T], *, abandon_on_cancel: bool = False) -> T:
    """With a limiter of its own, so that many waiting episodes do not use up the caller's worker threads."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=abandon_on_cancel, limiter=anyio.CapacityLimiter(1))


class EpisodeDriver:
    """Holds one episode at a time. Use the episode, and `begin`, only in work that is given to `call` or `call_async`.

    If `stepped`, the episode's clock runs only during such work. A driver that is forgotten closes itself.
    """

    def __init__(self, setup: DrivingSetup, *, stepped: bool) -> None:
        self._setup, self._deployer = setup, plugins.deployer(setup.backend)
        self._clock = StepClock() if stepped else None
        self._thread = _EpisodeThread(self._clock)
        self._stop = weakref.finalize(self, self._thread.stop)
        self._episode: DrivenEpisode | None = None

    def _submit(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        if self._thread.inherited:
            raise BadInput("this episode belongs to the process that started it. Make a new environment in this one.")
        return self._thread.portal.start_task_soon(self._thread.timed, work)

    def call(self, work: Callable[[], Awaitable[T]]) -> T:
        """Interrupting it cancels the work."""
        future = self._submit(work)
        try:
            return future.result()
        finally:
            _cancel(future)

    async def call_async(self, work: Callable[[], Awaitable[T]]) -> T:
        future = self._submit(work)
        try:
            return await off_loop(future.result, abandon_on_cancel=True)
        finally:
            _cancel(future)

    async def begin(self, seed: int) -> DrivenEpisode:
        """Abandons any earlier episode, and returns once a seat can act. One that is void by then is an error."""
        for _ in range(STARTS):
            episode = await self._start(seed)
            if not episode.result or episode.result.ending.fault != "machine":
                break
        if episode.result:
            episode.result.raise_if_void()
        return episode

    async def _start(self, seed: int) -> DrivenEpisode:
        earlier, episode = self._episode, DrivenEpisode(self._setup, seed, self._clock)
        if earlier:
            await earlier.abandon()
        self._episode = episode
        self._thread.tasks.start_soon(partial(episode.play, self._deployer))
        try:
            await episode.until_open()
        except BaseException:
            await episode.abandon()
            raise
        return episode

    def close(self) -> None:
        """Abandons the episode if it has not ended, and returns when nothing of it is left running."""
        self._stop()

    async def close_async(self) -> None:
        with anyio.CancelScope(shield=True):
            await off_loop(self.close)


def _cancel(future: Future[T]) -> None:
    # The loop may have closed meanwhile.
    with contextlib.suppress(RuntimeError):
        future.cancel()
