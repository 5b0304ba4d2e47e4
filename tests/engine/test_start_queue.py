import os

import anyio
import pytest

from tiltyard.engine import start_queue

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def a_queue_of_our_own(monkeypatch):
    monkeypatch.setattr(start_queue.os, "geteuid", lambda: f"test-{os.getpid()}")
    monkeypatch.setattr(start_queue.os, "sched_getaffinity", lambda _: {0, 1})


async def test_an_episode_waits_until_the_one_before_it_has_started():
    first, told = await start_queue.wait_for_slot(pytest.fail), []

    def waiting(message):
        told.append(message)
        first.close()

    with await start_queue.wait_for_slot(waiting) as second:
        assert (len(told), bool(second.getsockname())) == (1, True)


async def test_a_stuck_episode_does_not_hold_the_others_up_for_ever(monkeypatch):
    monkeypatch.setattr(start_queue, "PATIENCE_SECONDS", 0.2)
    with (
        await start_queue.wait_for_slot(pytest.fail),
        anyio.fail_after(60),
        await start_queue.wait_for_slot(print) as second,
    ):
        assert not second.getsockname()
