"""The log, as the engine writes it."""

from collections.abc import Callable

import anyio

from tiltyard.core.events import Event, Fact
from tiltyard.store.writer import EpisodeWriter


class EventLog:
    """The log and its clock, which reads 0 when the bundle opens."""

    def __init__(self, writer: EpisodeWriter, listener: Callable[[Event], None]) -> None:
        self.writer, self._listener, self._origin = writer, listener, anyio.current_time()

    def now(self) -> float:
        return anyio.current_time() - self._origin

    async def sleep_until(self, moment: float) -> None:
        await anyio.sleep_until(self._origin + moment)

    def record(self, fact: Fact) -> Event:
        event = self.writer.append(self.now(), fact)
        self._listener(event)
        return event
