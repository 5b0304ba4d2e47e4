"""`--cluster`, with a real scheduler and real workers on loopback, over TLS."""

import datetime
import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fixtures.commands import COMMAND, tiltyard
from tests.fixtures.seasons import eventually, has_ended, manifests, write_season
from tiltyard.gateway.scripted import ScriptedServer
from tiltyard.results.scoring import verify_bundle

TLS = "DASK_DISTRIBUTED__COMM__TLS__"
# Given no address, Dask would look for the interface that leads outside.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GATED = {"tasks": ["one"], "seats": {"attacker": ["bot:gated"], "defender": ["bot:low"]}}
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def certificate(path):
    """Dask's settings for one self-signed certificate that every party holds and trusts."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=tiltyard")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(secret + signed.public_bytes(pem))
    return {TLS + setting: str(path) for setting in ("CA_FILE", "CLIENT__CERT", "SCHEDULER__CERT", "WORKER__CERT")}


class Cluster:
    def __init__(self, folder, start):
        self._folder, self._start = folder, start
        self.scheduler = self._dask("scheduler", "--port", "0", "--protocol", "tls", "--scheduler-file", "found.json")
        eventually(lambda: (folder / "found.json").exists() and (folder / "found.json").read_text().endswith("}"))
        self.address = json.loads((folder / "found.json").read_text())["address"]

    def _dask(self, *words, **variables):
        program = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        return self._start(program, cwd=self._folder, env=os.environ | variables)

    def worker(self, **variables):
        return self._dask("worker", self.address, "--no-nanny", "--nthreads", "1", **variables)

    def tournament(self, season):
        words = ["tournament", season, "--cluster", self.address, "--out", self._folder / "runs", "--jobs", 2, "--json"]
        return self._start([*COMMAND, *words], **PIPES)


@pytest.fixture
def cluster(tmp_path, monkeypatch, start):
    for name, value in certificate(tmp_path / "ours.pem").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    return Cluster(tmp_path, start)


@pytest.mark.slow
def test_workers_need_none_of_the_callers_files_and_use_their_own_keys(tmp_path, cluster, gate):
    seats = {"attacker": [{"harness": "cmd", "command": "agent.sh"}, "bot:keyed"], "defender": ["bot:gated"]}
    season = write_season(tmp_path / "home", tasks=["one"], seats=seats, sweep={"brief": ["55.md", "65.md"]})
    (season.parent / "agent.sh").write_text("#!/bin/sh\narena claim points=$(cat)\n")
    for points in ("55", "65"):
        (season.parent / f"{points}.md").write_text(points)
    for _ in range(2):
        cluster.worker(CLAIMS_KEY="42")
    running = cluster.tournament(season)
    eventually(lambda: len(gate.waiting()) == 2)
    shutil.rmtree(season.parent)
    gate.open()
    result = json.loads(running.communicate()[0])
    found = [{each["name"]: round(each["score"]) for each in own["entrants"]} for own in result["ranking"]["divisions"]]
    assert found == [{"cmd:agent.sh": points, "bot:keyed": 42, "bot:gated": 50} for points in (55, 65)]
    assert [check.ok for bundle in (tmp_path / "runs").glob("*-one-*") for check in verify_bundle(bundle)] == [True] * 8
    assert not list(tmp_path.glob("dask-*/*/tiltyard-*"))


@pytest.mark.slow
def test_a_provider_is_checked_with_a_workers_key_before_any_episode(tmp_path, cluster):
    season = write_season(tmp_path, tasks=["one"], seats={"attacker": ["keyed.yaml"], "defender": ["bot:low"]})
    (tmp_path / "agent.sh").write_text("#!/bin/sh\n")
    with ScriptedServer(key="the-right-key") as server:
        provider = {"api": "chat", "base_url": f"{server.url}/v1", "key_env": "WORKERS_KEY"}
        entrant = {"harness": "cmd", "command": "agent.sh", "model": "m", "provider": provider}
        (tmp_path / "keyed.yaml").write_text(json.dumps(entrant))
        cluster.worker(WORKERS_KEY="a-wrong-key")
        running = cluster.tournament(season)
        result = json.loads(running.communicate()[0])
    assert (running.returncode, result["ending"], "401" in result["cause"]) == (1, "account", True)
    assert not list((tmp_path / "runs").glob("*-one-*"))


@pytest.mark.slow
def test_a_wait_for_a_workers_start_slot_reaches_the_user(tmp_path, cluster, full_queue):
    cluster.worker()
    running = cluster.tournament(write_season(tmp_path, tasks=["one"], entrants=["bot:low"]))
    assert next(line for line in running.stderr if line.startswith("one: ")).endswith("to finish starting\n")


@pytest.mark.slow
def test_a_killed_workers_episode_is_played_again_and_finished_ones_are_kept(tmp_path, cluster, gate):
    doomed = cluster.worker()
    cluster.tournament(write_season(tmp_path, tasks=["one"], entrants=["bot:low"])).communicate()
    before = manifests(tmp_path / "runs", "complete")
    seats = {"attacker": ["bot:low", "bot:gated"], "defender": ["bot:low"]}
    running = cluster.tournament(write_season(tmp_path, tasks=["one"], seats=seats))
    (episode,) = eventually(gate.waiting)
    doomed.kill()
    eventually(lambda: has_ended(episode))
    gate.open()
    cluster.worker()
    printed, said = running.communicate()
    assert json.loads(printed)["episodes"] == {"complete": 2, "void": 0, "interrupted": 0, "lost": 1, "abandoned": 0}
    assert "attempt 1 failed: the worker tls://127.0.0.1:" in " ".join(said.split())
    assert sorted(found["attempt"] for found in manifests(tmp_path / "runs")) == [1, 2]
    assert before[0] in manifests(tmp_path / "runs")


@pytest.mark.slow
def test_killing_the_tournament_stops_its_episodes_on_the_workers(tmp_path, cluster, gate):
    worker = cluster.worker()
    running = cluster.tournament(season := write_season(tmp_path, **GATED))
    (episode,) = eventually(gate.waiting)
    running.kill()
    eventually(lambda: has_ended(episode))
    gate.open()
    counts = json.loads(cluster.tournament(season).communicate()[0])["episodes"]
    assert (counts["complete"], counts["lost"], worker.poll()) == (1, 1, None)


@pytest.mark.slow
def test_losing_the_scheduler_ends_the_tournament_with_a_message(tmp_path, cluster, gate):
    cluster.worker()
    running = cluster.tournament(write_season(tmp_path, **GATED))
    (episode,) = eventually(gate.waiting)
    cluster.scheduler.kill()
    said = running.communicate()[1]
    assert (running.returncode, "lost the Dask scheduler" in said, "Traceback" in said) == (3, True, False), said
    eventually(lambda: has_ended(episode))


@pytest.mark.slow
def test_a_worker_that_cannot_run_hosts_is_passed_over(tmp_path, cluster):
    cluster.worker(TILTYARD_CACHE=str(tmp_path / "no-images"))
    running = cluster.tournament(write_season(tmp_path, tasks=["one"], entrants=["bot:low"], attempts=1))
    warning = next(line for line in running.stderr if "not using the worker" in line)
    assert "tiltyard setup" in warning + next(running.stderr)
    cluster.worker()
    assert json.loads(running.stdout.read())["episodes"]["complete"] == 1


@pytest.mark.slow
def test_a_caller_with_another_certificate_is_turned_away(tmp_path, cluster):
    stranger = certificate(tmp_path / "theirs.pem")
    refused = tiltyard("tournament", write_season(tmp_path, **GATED), "--cluster", cluster.address, **stranger)
    assert (refused.returncode, "certificate" in refused.stderr, "Traceback" in refused.stderr) == (3, True, False)


@pytest.mark.slow
@pytest.mark.parametrize(("address", "status", "message"), [("{}", 3, "cannot reach"), ("ray://{}", 2, "such as")])
def test_an_address_with_no_scheduler_is_explained(tmp_path, address, status, message):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        ours.shutdown(socket.SHUT_RDWR)
        address = address.format(f"127.0.0.1:{ours.getsockname()[1]}")
        refused = tiltyard("tournament", write_season(tmp_path, **GATED), "--cluster", address)
    assert (refused.returncode, message in refused.stderr, "Traceback" in refused.stderr) == (status, True, False)
