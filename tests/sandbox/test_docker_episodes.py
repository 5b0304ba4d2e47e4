"""Whole episodes on Docker: their scores beside runc's, and what is left when they are killed."""

import json
import os
import subprocess

import pytest

import tiltyard
from tests.cli.test_interruption import read, until
from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import COMMAND
from tests.games.network.conftest import HURRIED

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

DUEL = {"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30, "early_end": True}
EPISODES = {
    "duel": (VAULT, ["bot:attacker", "bot:idle"], DUEL, [100, 33.3]),
    "network": ("hamlet", ["bot:attacker", "bot:idle"], HURRIED, [100, 0]),
    "patch": ("parcel", ["bot:oracle"], {}, [100]),
}


@pytest.mark.parametrize("game", EPISODES)
def test_both_back_ends_give_the_same_scores(game, docker_engine, tmp_path):
    task, entrants, settings, expected = EPISODES[game]
    scores = {}
    for backend in ("runc", "docker"):
        result = tiltyard.run(task, entrants, settings=settings, seed=1, backend=backend, out=tmp_path)
        assert (result.status, result.reason) == ("complete", "")
        scores[backend] = [(seat.score, seat.parts) for seat in result.seats]
        sandbox = json.loads(read(f"{result.bundle}/manifest.json"))["sandbox"]
        assert (sandbox["backend"], "no user namespace" in sandbox["level"]) == (backend, backend == "docker")
    assert scores["docker"] == scores["runc"]
    assert [round(score, 1) for score, _ in scores["docker"]] == expected


class Duel:
    """Another test may be using the engine, so this one's keeper is known by the folder that it was given."""

    def __init__(self, docker, folder):
        self.docker = docker
        argv = [*COMMAND, "run", VAULT, "bot:idle", "bot:idle", "--backend", "docker", "--json", "--out", folder]
        env = os.environ | {"TILTYARD_CACHE": str(folder)}
        self.referee = subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.bundle = until(lambda: [log.parent for log in folder.glob("*/events.jsonl") if '"started"' in read(log)])[
            0
        ]
        listed = docker.run("docker", "ps", "--no-trunc", "--format", "{{.Names}} {{.Mounts}}").stdout.splitlines()
        (self.keeper,) = (line.split()[0] for line in listed if str(folder) in line)
        assert len(self.containers()) >= 9

    def containers(self):
        return self.docker.run(
            "docker", "ps", "-aq", f"--filter=name={self.keeper.removesuffix('keeper')}"
        ).stdout.split()


@pytest.fixture
def playing(docker_engine, tmp_path):
    duel = Duel(docker_engine, tmp_path)
    with duel.referee:
        yield duel
        duel.referee.kill()


def test_killing_the_caller_leaves_no_container_network_or_volume(playing):
    playing.referee.kill()
    until(lambda: not playing.containers())
    assert playing.docker.run("docker", "network", "ls", "-q", "--filter=type=custom").stdout == ""
    until(lambda: not playing.docker.run("docker", "volume", "ls", "-q", "--filter=dangling=true").stdout)
    assert tiltyard.score(playing.bundle).status == "interrupted"


def test_the_keepers_death_voids_the_episode_and_leaves_nothing(playing):
    playing.docker.run("docker", "kill", playing.keeper)
    assert json.loads(playing.referee.communicate()[0])["status"] == "void"
    assert playing.containers() == []


def test_the_next_run_sweeps_up_when_both_were_killed(docker_engine):
    image, orphan, users = docker_engine.tag(), f"tiltyard-{os.urandom(8).hex()}-h1", f"tiltyard-{os.urandom(4).hex()}"
    docker_engine.run("docker", "create", "--name", users, image, "true")
    docker_engine.run("docker", "create", "--name", orphan, image, "true")
    subprocess.run([*COMMAND, "doctor", "--backend", "docker"], check=True, capture_output=True)
    left = docker_engine.run("docker", "ps", "-a", "--format", "{{.Names}}").stdout.split()
    docker_engine.run("docker", "rm", users)
    assert (orphan in left, users in left) == (False, True)
