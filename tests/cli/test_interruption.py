"""However an episode is stopped, its bundle opens and nothing of it is left."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import COMMAND
from tiltyard.sandbox.keeper.runc import cgroups


def until(condition):
    for _ in range(2400):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("it never came true")


def read(path):
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def descendants(pid):
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in read(path).split()]
    return [each for child in children for each in (child, *descendants(child))]


def alive(pid):
    return read(f"/proc/{pid}/stat").rpartition(")")[2].split()[:1] not in ([], ["Z"])


def machine_state():
    return read("/proc/self/mountinfo"), sorted(os.listdir("/sys/class/net"))


class Duel:
    def __init__(self, out):
        self.before = machine_state()
        argv = [*COMMAND, "run", VAULT, "bot:attacker", "bot:idle", "--json", "--out", out]
        self.referee = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
        self.bundle = until(
            lambda: [log.parent for log in out.glob("*/events.jsonl") if 'captured","source' in read(log)]
        )[0]
        self.processes = descendants(self.referee.pid)
        self.launcher, self.keeper = self.processes[:2]
        memberships = "".join(read(f"/proc/{pid}/cgroup") for pid in self.processes)
        parents = set(cgroups.find_parents().values())
        self.groups = [path for top in parents for path in Path(top).glob("tiltyard-*") if path.name in memberships]
        assert len(self.processes) > 15
        assert self.groups or not parents

    def assert_gone(self):
        until(lambda: not any(map(alive, self.processes)))
        assert [group for group in self.groups if group.exists()] == []
        assert machine_state() == self.before
        assert all(check.ok for check in tiltyard.verify(self.bundle))


@pytest.fixture
def playing(tmp_path):
    duel = Duel(tmp_path)
    with duel.referee:
        yield duel
        duel.referee.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_seals_the_bundle_as_interrupted(playing, number):
    os.killpg(playing.referee.pid, number)
    result = json.loads(playing.referee.communicate()[0])
    assert (playing.referee.returncode, result["status"]) == (128 + number, "interrupted")
    assert result["seats"][0]["parts"]["attack"] == 1
    assert not any(map(alive, playing.processes))
    playing.assert_gone()


def test_sigkill_leaves_an_interrupted_bundle_and_nothing_else(playing):
    playing.referee.kill()
    playing.assert_gone()
    result = tiltyard.score(playing.bundle)
    assert (result.status, result.seats[0].parts["attack"]) == ("interrupted", 1)
    assert json.loads((playing.bundle / "manifest.json").read_text())["status"] == "interrupted"


def test_the_next_episode_sweeps_up_after_a_killed_launcher(playing, duel):
    os.kill(playing.launcher, signal.SIGKILL)
    playing.referee.kill()
    until(lambda: not any(map(alive, playing.processes)))
    duel("bot:idle", "bot:idle")
    playing.assert_gone()


def test_the_keepers_death_voids_the_episode(playing):
    os.kill(playing.keeper, signal.SIGKILL)
    result = json.loads(playing.referee.communicate()[0])
    assert (playing.referee.returncode, result["status"]) == (1, "void")
    playing.assert_gone()
