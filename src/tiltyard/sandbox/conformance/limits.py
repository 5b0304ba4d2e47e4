"""Limits, each tried by a command started after its host."""

from tiltyard.core.deployer import Deployer
from tiltyard.sandbox.conformance.shared_network import SMALL, deployed, expect, one_host, sh, succeeds

_FORK = """
import os, time
made = 0
try:
    while made < 500:
        if not os.fork():
            time.sleep(600)
        made += 1
except OSError:
    pass
print(made)
"""
_SPIN = """
import time
end, before = time.monotonic() + 2, time.process_time()
while time.monotonic() < end:
    pass
print(time.process_time() - before)
"""


async def check_memory_is_limited(deployer: Deployer) -> None:
    async with one_host(deployer, SMALL) as host:
        await sh(host, "python3 -c 'b\"x\" * (32 << 20)'")
        expect(not await succeeds(host, "python3 -c 'b\"x\" * (300 << 20)'"), "it used 300 MB of 128")


async def check_processes_are_limited_and_neighbours_unharmed(deployer: Deployer) -> None:
    async with deployed(deployer, "ab", limits=SMALL) as network:
        made = int((await network.hosts["a"].exec(["python3", "-c", _FORK])).stdout)
        expect(SMALL.processes // 2 < made < SMALL.processes, f"it made {made} processes of {SMALL.processes}")
        await sh(network.hosts["b"], "true | true")


async def check_disk_is_limited_in_bytes_and_files(deployer: Deployer) -> None:
    async with one_host(deployer, SMALL) as host:
        for folder in ("/root", "/tmp", "/dev/shm", "/dev"):
            expect(not await succeeds(host, f"head -c 40M /dev/zero >{folder}/big"), f"{folder} took 40 MB of 16")
            await sh(host, f"rm {folder}/big")
        expect(not await succeeds(host, "cd /tmp; seq 50000 | xargs touch 2>/dev/null"), "it made 50,000 files")


async def check_cpu_is_limited(deployer: Deployer) -> None:
    async with one_host(deployer, SMALL) as host:
        used = float((await host.exec(["python3", "-c", _SPIN])).stdout)
        expect(used < 0.9, f"it used {used:.2f} s of CPU in 2 s, at a quarter of a core")
