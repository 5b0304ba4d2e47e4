import os
import signal
import socket
import subprocess

import anyio
import pytest

from tiltyard.engine import start_queue

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def a_queue_of_our_own_with_one_slot(monkeypatch):
    monkeypatch.setattr(start_queue.os, "geteuid", lambda: f"test-{os.getpid()}")
    monkeypatch.setattr(start_queue, "LONG_WAIT_SECONDS", 1000)
    monkeypatch.setattr(start_queue, "CROWD", 1000)
    monkeypatch.setattr(start_queue.os, "sched_getaffinity", lambda _: {0})


async def test_episodes_start_one_at_a_time_in_the_order_that_they_came():
    told, steps = [], []

    async def start(number, task_status):
        def waiting(wait):
            told.append(wait.words)
            task_status.started()

        with await start_queue.wait_for_slot(waiting):
            steps.append(number)
            await anyio.sleep(0.06)
            steps.append(number)

    async with anyio.create_task_group() as group:
        with await start_queue.wait_for_slot(pytest.fail):
            for number in range(4):
                await group.start(start, number)
    assert steps == [0, 0, 1, 1, 2, 2, 3, 3]
    assert told[0] == "Waiting for 1 other episode to finish starting"
    assert told[3] == "Waiting for 4 other episodes to finish starting"


async def test_a_suspended_episode_holds_nobody_up():
    with subprocess.Popen(["sleep", "60"]) as holder, socket.socket(socket.AF_UNIX) as ticket:
        try:
            ticket.bind(f"\0{start_queue._prefix()}-1-{holder.pid}")
            told = []

            def suspend(wait):
                told.append(wait)
                holder.send_signal(signal.SIGSTOP)

            with anyio.fail_after(start_queue.PATIENCE_SECONDS / 2), await start_queue.wait_for_slot(suspend):
                assert len(told) == 1
        finally:
            holder.kill()


async def test_a_long_wait_is_reported_again_ever_less_often(monkeypatch):
    monkeypatch.setattr(start_queue, "LONG_WAIT_SECONDS", 0.06)
    told = []

    def waiting(wait):
        told.append(wait)
        if len(told) == 3:
            held.close()

    with await start_queue.wait_for_slot(pytest.fail) as held, await start_queue.wait_for_slot(waiting):
        assert [wait.long for wait in told[1:]] == [True, True]
        assert told[2].seconds >= 2 * told[1].seconds
        assert told[2].words.endswith(" s so far)")


async def test_a_stuck_episode_is_passed_over_by_the_next_and_not_by_all(monkeypatch):
    monkeypatch.setattr(start_queue, "PATIENCE_SECONDS", 0.5)
    steps = []

    async def start(number, task_status):
        with await start_queue.wait_for_slot(lambda _: task_status.started()):
            steps.append(number)
            await anyio.sleep(0)
            steps.append(number)

    with await start_queue.wait_for_slot(pytest.fail), anyio.fail_after(60):
        async with anyio.create_task_group() as group:
            await group.start(start, 1)
            await group.start(start, 2)
    assert steps == [1, 1, 2, 2]


@pytest.mark.parametrize(("crowd", "looks"), [(1, 2), (2, 0)])
async def test_only_in_a_crowd_does_an_episode_wait_for_room(monkeypatch, crowd, looks):
    readings, told = [0.9, 0.1], []
    monkeypatch.setattr(start_queue, "CROWD", crowd)
    monkeypatch.setattr(start_queue, "LONG_WAIT_SECONDS", 0)
    monkeypatch.setattr(start_queue, "pressure", lambda: {"cpu": readings.pop(0)})

    def waiting(wait):
        told.append(wait.words)
        held.close()

    with await start_queue.wait_for_slot(pytest.fail) as held, await start_queue.wait_for_slot(waiting):
        assert len(readings) == 2 - looks
        assert told[-1].startswith("Waiting for the machine to be less busy") == bool(looks)


async def test_a_machine_that_never_has_room_delays_a_crowd_but_does_not_stop_it(monkeypatch):
    monkeypatch.setattr(start_queue, "CROWD", 0)
    monkeypatch.setattr(start_queue, "ROOM_PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(start_queue, "pressure", lambda: {"cpu": 1})
    with anyio.fail_after(60), await start_queue.wait_for_slot(lambda _: None):
        assert len(start_queue._queue()) == 1
