"""A sealed 50-host subnet, up and down, beside Docker Compose on the same base image, in turns; medians of three. Up
ends when one host has reached a listener on every host. Compose gets an internal network and `down --timeout 0`. Its
engine is Debian's, unpacked in a temporary folder and run in namespaces of its own, which needs root.
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import anyio

from benchmarks.engine import Docker
from benchmarks.flat import LISTEN, SUBNET, addresses, reach_all, up_and_down
from tiltyard.sandbox import recipes
from tiltyard.sandbox.runc import machine

HOSTS = 50


def _find_compose(docker: Docker) -> list[str]:
    if docker.run("docker", "compose", "version", check=False).returncode == 0:
        return ["docker", "compose"]
    if not shutil.which("micromamba"):
        raise SystemExit("This benchmark needs Docker's Compose plug-in, or micromamba to fetch it.")
    create = ["micromamba", "create", "-qy", "-p", f"{docker.folder}/conda", "-c", "conda-forge", "docker-compose"]
    subprocess.run(create, check=True, capture_output=True)
    return [str(next((docker.folder / "conda").rglob("docker-compose")))]


def _compose_file() -> str:
    services = {
        name: {"image": "base", "pull_policy": "never", "command": LISTEN, "networks": {"lan": {"ipv4_address": at}}}
        for name, at in addresses(HOSTS).items()
    }
    lan = {"internal": True, "ipam": {"config": [{"subnet": str(SUBNET)}]}}
    return json.dumps({"name": "bench", "services": services, "networks": {"lan": lan}})


def _compose_trial(docker: Docker, compose: list[str]) -> tuple[float, float]:
    began = time.perf_counter()
    docker.run(*compose, "up", "--detach")
    docker.run("docker", "exec", "bench-h0-1", *reach_all(HOSTS))
    ready = time.perf_counter()
    # This engine sometimes fails to remove the emptied network. That counts as down, which favours Compose.
    docker.run(*compose, "down", "--timeout", "0", check=False)
    down = time.perf_counter() - ready
    if docker.run("docker", "ps", "--all", "--quiet").stdout:
        raise RuntimeError("Compose left containers behind")
    return ready - began, down


def main() -> None:
    if os.geteuid():
        print("Not run: the Docker engine needs root.")
        return
    with tempfile.TemporaryDirectory(prefix="compose-") as folder:
        docker = Docker(Path(folder))
        docker.fetch()
        compose = _find_compose(docker)
        (docker.folder / "compose.yaml").write_text(_compose_file())
        with docker.engine():
            pack = 'tar -C "$0" --owner 0 --group 0 -c . | docker import - base'
            docker.run("sh", "-c", pack, str(machine.store() / recipes.BASE / "root"))
            engine = docker.run("docker", "info", "--format", "{{.ServerVersion}} on {{.Driver}}").stdout.strip()
            print(f"Docker {engine}, Compose {docker.run(*compose, 'version', '--short').stdout.strip()}")
            trials = []
            for _ in range(3):
                theirs = _compose_trial(docker, compose)
                time.sleep(2)
                trials.append((*theirs, *anyio.run(up_and_down, HOSTS)))
    their_up, their_down, up, down = map(statistics.median, zip(*trials, strict=True))
    for way, ours, other in (("up", up, their_up), ("down", down, their_down)):
        print(f"{way:5} Tiltyard {ours:5.2f} s   Compose {other:5.2f} s   {other / ours:5.1f} times faster")
