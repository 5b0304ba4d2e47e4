"""Links between hosts, and changing and observing a live network."""

import contextlib

import anyio
from anyio.abc import SocketListener

from tiltyard.core.deployer import ConnectionSeen, Deployer, FileSeen, Host, ProcessSeen
from tiltyard.core.task import File
from tiltyard.core.topology import Build, Image, Link, Topology
from tiltyard.sandbox.conformance.shared_network import (
    ADDRESSES,
    SUBNETS,
    deployed,
    eventually,
    expect,
    reaches,
    same,
    serve,
    sh,
    spec,
    succeeds,
)

A, B, C = ADDRESSES.values()


async def _heard(host: Host, word: bytes) -> bool:
    return word in await host.read("/tmp/heard")


async def check_only_linked_ports_are_reachable_and_only_one_way(deployer: Deployer) -> None:
    async with deployed(deployer, "abc", Link(source="a", target="c", ports=(80,))) as network:
        for host in network.hosts.values():
            await serve(host, 80, 81)
        pairs = [(source, target) for source in "abc" for target in "abc" if source != target]
        found = [(s, t, p) for s, t in pairs for p in (80, 81) if await reaches(network.hosts[s], ADDRESSES[t], p)]
        same(found, [("a", "c", 80)])


async def check_a_reply_rule_cannot_be_used_to_connect_backwards(deployer: Deployer) -> None:
    async with deployed(deployer, "ac", Link(source="a", target="c", ports=(80,))) as network:
        await serve(network.hosts["a"], 4000)
        expect(not await succeeds(network.hosts["c"], f"nc -zn -w 2 -p 80 {A} 4000"), "the link worked backwards")


async def check_the_first_matching_link_decides(deployer: Deployer) -> None:
    links = Link(source="b", target="c", allow=False), Link(source="near", target="far"), Link(source="c", target="b")
    async with deployed(deployer, "abc", *links) as network:
        a, b, c = (network.hosts[name] for name in "abc")
        await serve(b, 80)
        await serve(c, 80)
        same([await reaches(a, C, 80), await reaches(b, C, 80), await reaches(c, B, 80)], [True, False, True])


async def check_hundreds_of_links_keep_their_order(deployer: Deployer) -> None:
    many = [Link(source="a", target="c", ports=tuple(range(first, first + 32))) for first in range(1000, 1500)]
    async with deployed(deployer, "ac", *many) as network:
        await serve(network.hosts["c"], 80, 81)
        await network.set_links(
            [Link(source="a", target="c", ports=(80,), allow=False), *many, Link(source="a", target="c")]
        )
        same([await reaches(network.hosts["a"], C, port) for port in (80, 81)], [False, True])


async def check_changed_links_bind_open_connections(deployer: Deployer) -> None:
    async with deployed(deployer, "ac", Link(source="a", target="c")) as network:
        await serve(network.hosts["c"], 80)
        async with contextlib.aclosing(await network.hosts["a"].spawn(["nc", "-n", C, "80"])) as client:
            await client.stdin.send(b"before\n")
            await eventually(lambda: _heard(network.hosts["c"], b"before"), "an allowed connection carried nothing")
            await network.set_links([])
            await client.stdin.send(b"after\n")
            await anyio.sleep(0.5)
        expect(not await _heard(network.hosts["c"], b"after"), "a connection outlived its link")


async def check_added_and_restored_hosts_join_the_network(deployer: Deployer) -> None:
    async with deployed(deployer, "a", Link(source="near", target="far")) as network:
        added = await network.add_host(spec("c"))
        for _ in range(2):
            await serve(added, 80)
            expect(await reaches(network.hosts["a"], C, 80), "the host cannot be reached")
            await added.restore()


async def check_a_host_runs_its_boot_script_once_wired_up(deployer: Deployer) -> None:
    image = Image(builds=(Build({"/etc/rc.local": File(b"#!/bin/sh\nip -4 route >/new; mv /new /booted", True)}),))
    await deployer.build(image, lambda _: None)
    async with deployer.deploy(Topology(subnets=SUBNETS, hosts=(spec("a", image="app"),)), {"app": image}) as network:
        host = network.hosts["a"]
        for _ in range(2):
            await eventually(lambda: host.stat("/booted"), "the script did not run")
            expect(await host.read("/booted"), "the script ran before the host had routes")
            await host.restore()


async def check_a_listener_serves_its_own_host_alone(deployer: Deployer) -> None:
    async with deployed(deployer, "ab", Link(source="b", target="a")) as network:
        listening = await network.hosts["a"].listen(700)
        async with await SocketListener.from_socket(listening) as listener:
            await sh(network.hosts["a"], "bash -c 'echo hello >/dev/tcp/127.0.0.1/700'")
            async with await listener.accept() as connection:
                same(await connection.receive(), b"hello\n")
            same([await reaches(network.hosts["b"], address, 700) for address in (A, "127.0.0.1")], [False, False])


async def check_connections_processes_and_files_are_observed(deployer: Deployer) -> None:
    async with deployed(deployer, "ab", Link(source="a", target="b", ports=(80,))) as network:
        a, b = network.hosts["a"], network.hosts["b"]
        await serve(b, 80)
        await b.write("/data/report", b"x")
        async with network.observe({"b": ["/data"]}) as observations:
            same([await succeeds(a, f"nc -zn -w 2 -p 40{port} {B} {port}") for port in (80, 81)], [True, False])
            pid = int(await sh(b, "cat /data/report >/data/copy; rm /data/report; sleep 600 & echo $!"))
            wanted = {
                ConnectionSeen(source=A, source_port=4080, target=B, port=80, allowed=True),
                ConnectionSeen(source=A, source_port=4081, target=B, port=81, allowed=False),
                ProcessSeen(host="b", pid=pid, user=0, command="sleep 600"),
                FileSeen(host="b", path="/data/report", action="read"),
                FileSeen(host="b", path="/data/copy", action="written"),
                FileSeen(host="b", path="/data/report", action="removed"),
            }
            with anyio.move_on_after(20):
                while wanted:
                    wanted.discard(await anext(observations))
        same(wanted, set())
        async with network.observe():
            pass


async def check_a_restored_host_can_be_watched_again(deployer: Deployer) -> None:
    async with deployed(deployer, "a") as network, network.observe() as observations:
        await network.hosts["a"].restore()
        await network.watch("a", ["/srv"])
        await sh(network.hosts["a"], "echo x >/srv/new")
        wanted = {FileSeen(host="a", path="/srv/new", action="written")}
        with anyio.move_on_after(20):
            while wanted:
                wanted -= {await anext(observations)}
        same(wanted, set())


async def check_a_masquerading_subnets_hosts_share_one_address(deployer: Deployer) -> None:
    near, far = SUBNETS[0].model_copy(update={"masquerade": True}), SUBNETS[1]
    links = (Link(source="near", target="far", ports=(80,)),)
    async with deployer.deploy(
        Topology(subnets=(near, far), hosts=tuple(map(spec, "abc")), links=links), {}
    ) as network:
        await sh(network.hosts["c"], "touch /tmp/heard; nc -lknv 80 >/dev/null 2>>/tmp/heard &")
        await eventually(lambda: _heard(network.hosts["c"], b"Listening"), "the listener did not start")
        same([await reaches(network.hosts[name], C, port) for name in "ab" for port in (80, 81)], [True, False] * 2)

        async def both() -> bool:
            return (await network.hosts["c"].read("/tmp/heard")).count(f" {near.router} ".encode()) == 2

        await eventually(both, "the connections did not come from the router's address")
