"""A stalled machine voids an episode whose result it could have moved, and a seat cannot bring that about."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.fixtures.bundles import VAULT, facts
from tests.fixtures.commands import COMMAND
from tests.fixtures.solo import Scripted
from tiltyard.compose.tasks import open_task
from tiltyard.core.events import Event, Fact, MachineStalled
from tiltyard.engine import heartbeat
from tiltyard.engine.stalls import Interval, moved
from tiltyard.games.network import layout
from tiltyard.games.network.rules import NetworkRules


class TimedOut(Fact):
    type = "test.timed_out"

    def time_critical(self):
        return True


def stall(kind, start, seconds):
    return Event(0, start + seconds, MachineStalled(kind=kind, seconds=seconds, slowdown=12, pressure={"cpu": 0.97}))


HOUR, MINUTE = [Interval(100, 3700)], [Interval(100, 160)]


@pytest.mark.parametrize(
    ("events", "raced", "words"),
    [
        ([stall("pause", 500, 10)], [], "paused for 10 s"),
        ([stall("pause", 500, 9)], HOUR, None),
        ([stall("pause", 30, 60)], HOUR, None),
        ([stall("pause", 45, 60)], HOUR, None),
        ([stall("pause", 110, 4), stall("pause", 130, 3)], MINUTE, "paused for 7 s, in 60 s of play"),
        ([stall("pause", 110, 4), stall("pause", 130, 3)], [], None),
        ([stall("pause", 500, 2), Event(7, 511, TimedOut())], HOUR, "close to event 7"),
        ([stall("pause", 500, 2), Event(7, 513, TimedOut())], HOUR, None),
        ([stall("pause", 500, 1.5), Event(7, 502, TimedOut())], HOUR, None),
        (
            [Event(7, 502, TimedOut()), stall("overload", 500, 10)],
            [],
            "12 times too slowly, under a CPU pressure of 97%",
        ),
        ([stall("overload", 100 + 10 * n, 10) for n in range(4)], MINUTE, "overloaded for 40 s"),
        ([stall("overload", 100 + 10 * n, 10) for n in range(4)], HOUR, None),
    ],
)
def test_which_stalls_could_have_moved_a_result(events, raced, words):
    cause = moved(events, 100, raced)
    assert words in cause if words else cause is None


def test_a_plan_can_bear_less_overload():
    events = [stall("overload", 100, 10), stall("overload", 110, 10)]
    assert moved(events, 100, MINUTE) is None
    assert "overloaded for 20 s" in moved(events, 100, MINUTE, overload_share=0.25)


@pytest.mark.parametrize(
    ("name", "seconds", "slowdown"),
    [("two-tier", 360, 6), ("dumbbell", 120, 3), ("two-tier", 60, 2.5), ("hamlet", 60, 4.6)],
)
def test_a_range_bears_less_slowdown_the_less_time_it_gives_for_each_goal(name, seconds, slowdown):
    plan = layout.plan(open_task(name)[1], NetworkRules(time=seconds))
    assert (round(plan.overload_slowdown, 1), plan.overload_share) == (slowdown, 0.25)


def test_the_cpu_time_of_an_episode_includes_its_living_descendants():
    burn = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True)\ninput()"
    before = heartbeat._own_cpu_seconds() - time.process_time()
    argv = ["sh", "-c", '"$0" -ISc "$1"; :', sys.executable, burn]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        used = heartbeat._own_cpu_seconds() - time.process_time() - before
        child.communicate(b"\n")
    assert used > 0.1


@contextlib.contextmanager
def duel_in_play(out, seconds):
    argv = [
        *COMMAND,
        "run",
        VAULT,
        "bot:attacker",
        "bot:idle",
        "--rounds=1",
        f"--time={seconds}",
        "--json",
        "--out",
        out,
    ]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as referee:
        while not any("episode.started" in log.read_text() for log in out.glob("*/events.jsonl")):
            assert referee.poll() is None
            time.sleep(0.02)
        yield referee


@pytest.mark.slow
def test_a_paused_referee_voids_the_duel_and_says_why(tmp_path):
    with duel_in_play(tmp_path, 3) as referee:
        referee.send_signal(signal.SIGSTOP)
        time.sleep(5)
        referee.send_signal(signal.SIGCONT)
        result = json.load(referee.stdout)
    assert (referee.returncode, result["status"], result["fault"]) == (1, "void", "machine")
    assert "the referee was paused for" in result["reason"]


@pytest.mark.slow
def test_an_overloaded_machine_voids_the_duel_and_says_why(tmp_path):
    """The referee is made to yield to one busy program, so that the other tests are not starved too."""
    core = {min(os.sched_getaffinity(0))}
    with duel_in_play(tmp_path, 25) as referee, subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            os.sched_setaffinity(busy.pid, core)
            for thread in map(int, os.listdir(f"/proc/{referee.pid}/task")):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, core)
                    os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, 0) + 13)
            with contextlib.suppress(subprocess.TimeoutExpired):
                referee.wait(25)
        finally:
            busy.kill()
        result = json.load(referee.stdout)
    assert (result["status"], result["fault"]) == ("void", "machine")
    assert "overloaded" in result["reason"]


@pytest.mark.slow
def test_a_seat_that_burns_its_own_quota_voids_nothing(solo, program):
    result = solo(program("for _ in $(seq 100); do (while :; do :; done) & done; wait"), settings={"time": 15})
    assert result.status == "complete"


@pytest.mark.slow
def test_an_agent_that_blocks_the_referee_is_no_stall(solo):
    async def block(seat):
        time.sleep(4)

    result = solo(Scripted(block))
    assert result.status == "complete"
    assert sum(fact.seconds for fact in facts(result, MachineStalled, kind="pause")) < 3
