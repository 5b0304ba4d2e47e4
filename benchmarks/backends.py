"""The two deployers, in turns: a subnet of 50 hosts up and down, as in `scale`, and 50 commands one after another
in one host. Medians of three. Docker is the tests' engine, which needs root.
"""

import os
import statistics
import time

import anyio

from benchmarks import engine
from benchmarks.flat import up_and_down
from tiltyard.compose import plugins
from tiltyard.core.deployer import Deployer
from tiltyard.sandbox import system
from tiltyard.sandbox.conformance.shared_network import one_host, sh

HOSTS = COMMANDS = 50


async def _trial(deployer: Deployer) -> tuple[float, float, float]:
    up, down = await up_and_down(HOSTS, deployer=deployer)
    async with one_host(deployer) as host:
        began = time.perf_counter()
        for _ in range(COMMANDS):
            await sh(host, "true")
        return up, down, (time.perf_counter() - began) / COMMANDS


def main() -> None:
    if os.geteuid():
        print("Not run: the Docker engine needs root.")
        return
    with engine.shared(system.cache("test-engine")) as docker:
        os.environ["DOCKER_HOST"] = docker.env["DOCKER_HOST"]
        trials = [[anyio.run(_trial, plugins.deployer(name)) for name in ("runc", "docker")] for _ in range(3)]
    for index, what in enumerate(("up", "down", "command")):
        ours, other = (statistics.median(trial[side][index] for trial in trials) for side in (0, 1))
        print(f"{what:8} runc {ours:6.3f} s   Docker {other:6.3f} s   {other / ours:5.1f} times as long")
