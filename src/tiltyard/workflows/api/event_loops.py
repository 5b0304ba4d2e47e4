"""Runs asynchronous work for a caller with or without an event loop, so that stopping it leaves nothing running."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import TypeVar

import anyio
from anyio.from_thread import start_blocking_portal

from tiltyard.core.errors import unwrapped

T = TypeVar("T")
_LOOK_SECONDS = 0.1


async def cancellable(work: Callable[[], Awaitable[T]]) -> T:
    """The work gets a task of its own, because asyncio's `cancel` would cut through the shields around its clean-up."""
    outcome = futures.Future[T]()

    async def finish() -> None:
        try:
            outcome.set_result(await work())
        except Exception as error:  # noqa: BLE001 - raised below, without the task group's wrapping
            outcome.set_exception(unwrapped(error))

    async with anyio.create_task_group() as group:
        group.start_soon(finish)
    return outcome.result()


def wait_for(work: Callable[[], Awaitable[T]]) -> T:
    """Blocks. A thread that already has a loop, as in a notebook, leaves the work to another thread."""
    if not _has_loop():
        return anyio.run(cancellable, work)
    caller = asyncio.current_task()
    cancelled = caller.cancelling() if caller else 0
    with start_blocking_portal() as portal:
        future = portal.start_task_soon(cancellable, work)
        while not futures.wait([future], _LOOK_SECONDS).done:
            # Under asyncio.run, Ctrl-C raises nothing. It cancels the task that is blocked here.
            if caller and caller.cancelling() > cancelled:
                raise asyncio.CancelledError
        return future.result()


def _has_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
