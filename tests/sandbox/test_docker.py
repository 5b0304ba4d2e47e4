"""What only the Docker deployer does, against a real engine."""

import json
import secrets

import pytest

from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.task import File
from tiltyard.core.topology import TOOLBOX_COMMANDS, Build, Container, Image, Topology
from tiltyard.sandbox.conformance.shared_network import SUBNETS, one_host, sh, spec, succeeds
from tiltyard.sandbox.docker.deployer import DockerDeployer

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

# An image with a shell and its libraries and nothing else, which would do harm if its own settings were obeyed.
BARE = """
FROM test/debian:12 AS parts
RUN mkdir /bare && cp -L --parents /bin/sh /bin/rm /bin/env $(ldd /bin/sh | grep -o '/[^ ]*') /bare
FROM scratch
ARG WORD
COPY --from=parts /bare /
COPY note /data/note
ENV WORD=$WORD PATH=/bin
VOLUME /data
USER 7
ENTRYPOINT ["/absent"]
"""


@pytest.fixture
def bare(docker_engine):
    docker_engine.tag()
    context = {"build/Dockerfile": File(BARE.encode()), "note": File(b"noted\n")}
    return Container(context=context, dockerfile="build/Dockerfile", arguments={"WORD": "a $word"})


def deployed(image):
    return DockerDeployer().deploy(Topology(subnets=SUBNETS, hosts=(spec("a", image="it"),)), {"it": image})


async def test_a_host_stands_on_any_image_and_has_the_toolbox(bare):
    image = Image(
        builds=(Build(script='python3 -c "import sqlite3, ssl; print(6 * 7)" >/made; echo $WORD >>/made'),), base=bare
    )
    async with deployed(image) as network:
        host = network.hosts["a"]
        assert await host.read("/made") == b"42\na $word\n"
        assert (
            await sh(host, 'read note </data/note; echo "$note $WORD $PATH"')
            == f"noted a $word /bin:{TOOLBOX_COMMANDS}"
        )
        await sh(host, "git init -q /repo; cd /repo; echo 1 >f; git add f; echo 2 >f; git diff >/p; patch -Rp1 </p")
        await sh(host, "tar cf /t f 2>&1 -C /repo || tar -C /repo -cf /t f; jq -n 1; curl -V; nc -h")
        assert await host.read("/repo/f") == b"1\n"


async def test_a_containers_files_can_be_entered_by_chroot(bare):
    build = Build(script="mkdir /volume", roots={"/srv/roots/app": bare}, shared={"/srv/roots/app/mnt": "/volume"})
    async with deployed(Image(builds=(build,))) as network:
        host = network.hosts["a"]
        script = "read note </data/note; test -e /proc/self/status -a -c /dev/null; echo $note >/mnt/f; rm /dev/null"
        await sh(host, f"chroot /srv/roots/app /bin/sh -ec '{script}'; test -c /dev/null")
        assert await host.read("/volume/f") == b"noted\n"
        settings = json.loads(await host.read("/srv/roots/app.json"))
        assert (settings["User"], settings["Entrypoint"]) == ("7", ["/absent"])
        assert not await succeeds(host, "echo 1 >/srv/roots/app/proc/sys/net/ipv4/ip_forward")


async def test_only_an_online_step_has_a_route(docker_engine):
    image = Image(builds=(Build(script="ip -4 route >/online", online=True), Build(script="ip -4 route >/offline")))
    async with deployed(image) as network:
        assert (await network.hosts["a"].read("/online")).startswith(b"default via")
        assert await network.hosts["a"].read("/offline") == b""


async def test_what_cannot_be_had_is_named(docker_engine):
    broken = Container(context={"Dockerfile": File(f"FROM {docker_engine.tag()}\nRUN echo sorry; false".encode())})
    with pytest.raises(BadInput, match=r"(?s)building Dockerfile failed.*sorry"):
        await DockerDeployer().build(Image(base=broken), lambda _: None)
    # The engine's own loopback, where nothing listens.
    with pytest.raises(NotReady, match="docker pull 127.0.0.1:9/absent"):
        await DockerDeployer().build(Image(base=Container("127.0.0.1:9/absent")), lambda _: None)
    with pytest.raises(BadInput, match="not the name of a Docker image"):
        await DockerDeployer().build(Image(base=Container("../containers/x")), lambda _: None)


async def test_a_host_has_no_way_to_the_engine_and_the_engine_no_record_of_its_secrets(docker_engine):
    token = secrets.token_hex(8)
    async with one_host(DockerDeployer()) as host:
        assert await sh(host, "find / -type s -not -path '/proc/*'; ls -l /proc/*/fd/ 2>&1 | grep socket || true") == ""
        assert not await succeeds(host, "touch /dev/.starter/x || touch /dev/.doors/x || rmdir /dev/.doors")
        assert not await succeeds(host, "python3 -c 'import socket; socket.create_server((\"\", 22))'", user=1000)
        process = await host.spawn(["sleep", "600"], env={"TOKEN": token})
        events = docker_engine.run("docker", "events", "--since=1m", "--until=0s").stdout
        await process.aclose()
    assert "exec_start" in events
    assert token not in events
    assert "sleep 600" not in events
