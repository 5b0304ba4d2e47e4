"""What the Docker deployer refuses. No one engine has all these faults, so each is put into an engine's real answer."""

import subprocess

import pytest

from tests.fixtures.commands import COMMAND
from tiltyard.core.errors import NotReady
from tiltyard.sandbox.docker import client

SECCOMP = "name=seccomp,profile=default"
FAULTS = [
    ({"Version": "20.10.5+dfsg1"}, "needs 20.10.10 or later"),
    ({"Version": "19.03.15"}, "needs 20.10.10 or later"),
    ({"SecurityOptions": None}, "no seccomp"),
    ({"SecurityOptions": [SECCOMP, "name=rootless"]}, "runs as root"),
    ({"SecurityOptions": [SECCOMP, "name=userns"]}, "userns-remap"),
    ({"KernelVersion": "6.6.0-linuxkit"}, "another kernel"),
    ({"Runtimes": {"runsc": {}}}, "no runtime named runc"),
    ({"MemoryLimit": False}, "limit on memory"),
    ({"PidsLimit": False}, "limit on processes"),
    ({"CpuCfsQuota": False}, "limit on CPU"),
]


@pytest.mark.slow
def test_an_engine_that_cannot_enforce_a_rule_is_refused_by_that_rule(docker_engine):
    version, info = (client.find().call("GET", path) for path in ("/version", "/info"))
    assert client.isolation(version, info, info["KernelVersion"]).backend == "docker"
    for fault, named in FAULTS:
        with pytest.raises(NotReady, match=f"^Docker [^ ]+ cannot enforce .*{named}[^\n]*$"):
            client.isolation(version | fault, info | fault, info["KernelVersion"])


@pytest.mark.parametrize(
    ("address", "cure"), [("unix://{}/absent", "start Docker"), ("tcp://127.0.0.1:9", "local socket")]
)
def test_an_engine_out_of_reach_is_the_machines_fault_and_has_a_cure(address, cure, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", address.format(tmp_path))
    done = subprocess.run([*COMMAND, "demo", "--backend", "docker", "--out", tmp_path], capture_output=True, text=True)
    assert (done.returncode, cure in done.stderr, "Traceback" in done.stderr) == (3, True, False)
