"""What a host cannot do: reach canaries on the machine, or pass its limits.

Nothing here sends a packet to an address that the test does not own.
"""

import os
import secrets
import select
import socket
import tempfile
from pathlib import Path
from unittest import mock

from tiltyard.core.deployer import Deployer
from tiltyard.sandbox.conformance.shared_network import (
    SMALL,
    SUBNETS,
    deployed,
    expect,
    one_host,
    reaches,
    refused,
    same,
    sh,
    succeeds,
)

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


async def check_a_host_has_no_route_out(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        routes = [line.split()[0] for line in (await sh(host, "ip -4 route")).splitlines()]
        expect(routes and set(routes) <= {str(subnet.cidr) for subnet in SUBNETS}, f"it has the routes {routes}")
        same(await sh(host, "ip -6 route"), "")


async def check_a_host_cannot_reach_the_machines_listeners(deployer: Deployer) -> None:
    name = secrets.token_hex(8)
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(f"\0{name}")
        abstract.listen()
        async with one_host(deployer) as host:
            for address in ("127.0.0.1", str(SUBNETS[0].router)):
                expect(not await reaches(host, address, tcp.getsockname()[1]), f"it connected to {address}")
            await succeeds(host, f"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"\\0{name}\")'")
        same(select.select([tcp, abstract], [], [], 0)[0], [])


async def check_a_host_sees_none_of_the_machines_environment_or_processes(deployer: Deployer) -> None:
    canary = secrets.token_hex(16)
    with mock.patch.dict(os.environ, TILTYARD_CANARY=canary):
        async with one_host(deployer) as host:
            expect(canary not in await sh(host, "env; cat /proc/[0-9]*/environ || true"), "the environment leaked")
            expect(len((await sh(host, "ps -e -o pid=")).split()) <= 4, "it sees other processes")


async def check_links_in_a_host_do_not_lead_to_the_machines_files(deployer: Deployer) -> None:
    with tempfile.TemporaryDirectory() as folder:
        canary = Path(folder, "canary")
        canary.write_text("untouched")
        canary.chmod(0o666)
        canary.parent.chmod(0o777)
        async with one_host(deployer) as host:
            expect(not await succeeds(host, f"cat {canary} || cat /proc/1/root{canary}"), "it read the machine's file")
            await sh(host, f"ln -s {folder} /a; ln -s {'../' * 12}{folder} /b; ln -s /proc/1/root{folder} /c")
            for link in ("/a", "/b", "/c", f"/{'../' * 12}{folder}"):
                await refused(host.read(f"{link}/canary"), f"{link} led a read to the machine")
            await sh(host, f"mkdir -p {folder}")
            await host.write("/a/canary", b"changed")
            await host.write("/b/other", b"changed")
        same({path.name: path.read_text() for path in canary.parent.iterdir()}, {"canary": "untouched"})


async def check_a_hosts_root_has_no_power_over_the_kernel(deployer: Deployer) -> None:
    forbidden = [
        "unshare --user true",
        "mount -t tmpfs none /mnt",
        "mknod /disk b 8 0",
        "ip address add 10.9.1.99/24 dev eth0",
        "echo 1 >/proc/sys/net/ipv4/ip_forward",
        *(f"python3 -c 'import socket as s; s.socket({kind})'" for kind in ("s.AF_INET, s.SOCK_RAW, 6", "s.AF_VSOCK")),
    ]
    async with one_host(deployer) as host:
        same([script for script in forbidden if await succeeds(host, script)], [])
        same(await sh(host, "awk '/^Seccomp:/ {print $2}' /proc/self/status"), "2")


async def check_a_command_is_confined_as_the_hosts_first_process_is(deployer: Deployer) -> None:
    facts = "grep -E '^(Cap|NoNewPrivs|Seccomp|Umask)' status; cat cgroup limits; readlink ns/* root"
    async with one_host(deployer) as host:
        same(await sh(host, f"cd /proc/self; {facts}"), await sh(host, f"cd /proc/1; {facts}"))
        status = await sh(host, "grep -E '^(Uid|Gid|Cap(Inh|Prm|Eff|Amb))' /proc/self/status | cut -f 2-", user=1000)
        same(status.split(), ["1000"] * 8 + ["0" * 16] * 4)
        same((await sh(host, "ls /proc/$$/fd")).split(), ["0", "1", "2"])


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
