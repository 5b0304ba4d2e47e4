"""Runs a command's asynchronous work, so that Ctrl-C stops it cleanly."""

import signal
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import anyio
import typer

from tiltyard.core.errors import unwrapped

T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value; progress goes to standard error.")]
Backend = Annotated[
    str, typer.Option(metavar="NAME", help="The deployer: runc, docker, a plug-in or module:attribute.")
]


class Interrupted(Exception):
    def __init__(self, number: int) -> None:
        self.status = 128 + number


def complete(work: Callable[[], Awaitable[T]]) -> T:
    """A signal cancels the work, waits for its clean-up, and raises Interrupted. Further signals are ignored."""
    results: list[T] = []
    # A signal that is ignored, as under nohup, stays ignored. Ctrl-C counts even for a job in the background.
    numbers = [signal.SIGINT, *(n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN)]

    async def finish(scope: anyio.CancelScope) -> None:
        results.append(await work())
        scope.cancel()

    async def guarded() -> int:
        with anyio.open_signal_receiver(*numbers) as signals:
            number = 0
            async with anyio.create_task_group() as group:
                group.start_soon(finish, group.cancel_scope)
                number = await anext(signals)
                group.cancel_scope.cancel()
            return number

    try:
        number = anyio.run(guarded)
    except ExceptionGroup as group:
        raise unwrapped(group) from None
    if not results:
        raise Interrupted(number)
    return results[0]
