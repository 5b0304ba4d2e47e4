"""Keeps a model in its seat: one that stops is prompted again while it has time and is within its limits."""

from collections.abc import Awaitable, Callable

import anyio

from tiltyard.core.agent import Model, Seat
from tiltyard.core.errors import PlatformError

# It states a fact and asks for nothing, so that it cannot talk a model out of a refusal.
RESUME = "The episode is still running."
SPENT = "The seat has spent its budget, turns or tokens.\n"
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 120.0
# After playing for this long, a model that stops is not taken to be idling, and the pauses start again from the first.
WORKING_SECONDS = 60.0
# A harness that is resumed after an overflow may yet shorten its conversation.
MOST_OVERFLOWS, MOST_REJECTIONS = 3, 5
_POLL_SECONDS = 0.1


class Stuck(Exception):
    """Prompting the model again cannot help. The message says why."""


def model_of(seat: Seat) -> Model:
    if seat.model is None:
        raise PlatformError(f"{seat.role} was seated without a model")
    return seat.model


def unread_notices(seat: Seat) -> str:
    """Takes the unread notices, as paragraphs to end a prompt with."""
    return "".join(f"\n\nNotice from the referee: {notice.text}" for notice in seat.take_notices())


def _new_round(seat: Seat) -> bool:
    return any(notice.kind == "round" for notice in seat.unread)


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await anyio.sleep(_POLL_SECONDS)


async def until_round_goes_unread(seat: Seat, patience: float) -> None:
    """Returns once a new round's notice has waited that long with no tool reply to carry it."""
    while True:
        await _until(lambda: _new_round(seat))
        with anyio.move_on_after(patience) as waiting:
            await _until(lambda: not _new_round(seat))
        if waiting.cancelled_caught:
            return


async def keep_playing(seat: Seat, play: Callable[[], Awaitable[None]]) -> None:
    """Returns when the seat has reached a limit, or is stuck."""
    try:
        await _play_until_spent(seat, play)
        seat.report(SPENT, "harness")
    except Stuck as stuck:
        seat.report(f"{stuck} The model is not prompted again.\n", "harness")


async def _play_until_spent(seat: Seat, play: Callable[[], Awaitable[None]]) -> None:
    """The pauses double, so that a model with nothing to do spends little."""
    model, pause, rejections = model_of(seat), FIRST_PAUSE, 0
    while True:
        started, answered = anyio.current_time(), model.answered
        await play()
        if model.spent:
            return
        if anyio.current_time() - started > WORKING_SECONDS:
            pause = FIRST_PAUSE
        # Even with notices waiting, so that a program that cannot start is not started in a tight loop.
        await anyio.sleep(FIRST_PAUSE)
        rejections = (rejections if model.answered == answered else 0) + 1 if model.rejected else 0
        if model.overflowed and rejections >= MOST_OVERFLOWS:
            raise Stuck(f"The request did not fit the model's context window, {rejections} times in a row.")
        if rejections >= MOST_REJECTIONS:
            raise Stuck(f"The last {rejections} requests were all rejected.")
        if model.refused:
            seat.report("The model refused. It is not prompted again in this round.\n", "harness")
            await _until(lambda: _new_round(seat))
        with anyio.move_on_after(pause - FIRST_PAUSE):
            await _until(lambda: seat.unread)
        pause = min(2 * pause, LONGEST_PAUSE)
