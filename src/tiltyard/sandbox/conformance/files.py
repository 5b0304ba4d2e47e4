"""Hosts' files, users and images."""

import contextlib
import secrets
import tempfile
from pathlib import Path

import anyio

from tiltyard.core.deployer import Deployer
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.core.topology import Build, Image, Mount, PinnedFile, Topology
from tiltyard.core.values import sha256
from tiltyard.sandbox.conformance.shared_network import (
    SUBNETS,
    deployed,
    expect,
    one_host,
    refused,
    same,
    sh,
    spec,
    succeeds,
)


async def check_written_files_have_their_content_owner_and_mode(deployer: Deployer) -> None:
    content = bytes(range(256)) * 3000
    async with one_host(deployer) as host:
        await host.write("/new/é f/data", content, mode=0o640, owner=1000, group=1001)
        same(await sh(host, "stat -c '%u %g %a' '/new/é f/data' /new"), "1000 1001 640\n0 0 755")
        same(await host.read("/new/é f/data"), content)


async def check_reading_refuses_what_is_missing_large_or_endless(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        await sh(host, "mkfifo /pipe; truncate -s 1T /huge; ln -s loop /loop; ln -s /dev/zero /zero")
        for path in ("/absent", "/etc", "/pipe", "/huge", "/loop", "/zero"):
            await refused(host.read(path), f"{path} was read")


async def check_stat_tells_what_a_user_may_really_do(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        await host.write("/box/tool", b"abc", mode=0o710, group=1000)
        before = await host.stat("/box/tool", user=1000)
        same(
            before and (before.kind, before.owner, before.mode, before.size, before.access), ("file", 0, 0o710, 3, "x")
        )
        await sh(host, "chmod 700 /box; printf xyz >/box/tool")
        after = await host.stat("/box/tool", user=1000)
        same(before and after and (after.access, after.stamp == before.stamp), ("", False))
        same(await host.stat("/box/absent"), None)


async def check_each_host_has_its_own_files(deployer: Deployer) -> None:
    async with deployed(deployer, "ab") as network:
        await sh(network.hosts["a"], "touch /tmp/mine /dev/shm/mine; rm /usr/bin/jq")
        await sh(network.hosts["b"], "test ! -e /tmp/mine; test ! -e /dev/shm/mine; test -e /usr/bin/jq")
        same(await sh(network.hosts["b"], "hostname"), "b")


async def check_users_are_kept_apart_and_setuid_works(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        await sh(host, "echo secret >/secret; chmod 600 /secret; install -m 4755 /usr/bin/cat /rootcat")
        expect(not await succeeds(host, "cat /secret", user=1000), "an ordinary user read root's file")
        same(await sh(host, "/rootcat /secret", user=1000), "secret")


async def check_images_are_built_once_in_layers_with_no_network(deployer: Deployer) -> None:
    first = Build({"/app/make": File(b"#!/bin/sh\nod -N16 -x /dev/urandom >/app/made", True)}, "/app/make")
    image = Image(builds=(first, Build(script="rm /app/make; ip -4 route >/app/routes")))
    digest, steps = await deployer.build(image, lambda _: None), list[str]()
    same((await deployer.build(image, steps.append), steps), (digest, []))
    expect(digest != await deployer.build(Image(builds=(first,)), lambda _: None), "two images share a digest")
    async with deployer.deploy(Topology(subnets=SUBNETS, hosts=(spec("a", image="app"),)), {"app": image}) as network:
        await sh(network.hosts["a"], "test -s /app/made; test ! -e /app/make; test -e /app/routes -a ! -s /app/routes")


async def check_a_folder_of_another_image_can_be_mounted_read_only(deployer: Deployer) -> None:
    image = Image(builds=(Build({"/kit/tool": File(b"#!/bin/sh\necho works", True)}),))
    await deployer.build(image, lambda _: None)
    guest = spec("a").model_copy(update={"mounts": (Mount(image="kit", source="/kit", target="/opt/kit"),)})
    async with deployer.deploy(Topology(subnets=SUBNETS, hosts=(guest,)), {"kit": image}) as network:
        same(await sh(network.hosts["a"], "/opt/kit/tool"), "works")
        expect(not await succeeds(network.hosts["a"], "touch /opt/kit/new || rm /opt/kit/tool"), "it can be changed")


async def check_a_failed_build_says_why_and_is_not_cached(deployer: Deployer) -> None:
    word = secrets.token_hex(8)
    for _ in range(2):
        try:
            await deployer.build(Image(builds=(Build(script=f"echo {word} >&2; false"),)), lambda _: None)
        except BadInput as error:
            expect(word in str(error), "the error lacks the build's output")
        else:
            raise AssertionError("a failing build succeeded")


async def check_a_file_of_the_machines_enters_an_image_only_by_its_hash(deployer: Deployer) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "data")).write_bytes(b"pinned")
        images = [
            Image(
                builds=(Build(script="grep -q pinned /data", pinned={"/data": PinnedFile(str(path), sha256(content))}),)
            )
            for content in (b"pinned", b"guessed")
        ]
        await deployer.build(images[0], lambda _: None)
        with contextlib.suppress(BadInput):
            await deployer.build(images[1], lambda _: None)
            raise AssertionError("a file with another hash was taken")


async def check_a_cancelled_restore_does_not_undo_what_follows_it(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        for seconds in (0.001, 0.01, 0.03):
            with anyio.move_on_after(seconds):
                await host.restore()
            await host.restore()
            await host.write("/tmp/kept", b"kept")
            same(await sh(host, "sleep 0.2; cat /tmp/kept"), "kept")
