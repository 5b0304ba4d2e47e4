"""Dockerfiles and stand-ins on the runc back end."""

import io
import os
import socket
import tarfile

import pytest

from tiltyard.core import dockerfile
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.task import File
from tiltyard.core.topology import Container
from tiltyard.sandbox.runc import machine
from tiltyard.sandbox.runc.images import root_of
from tiltyard.sandbox.runc.session import start_keeper
from tiltyard.sandbox.stand_ins import FAMILIES, stand_in_for

pytestmark = pytest.mark.anyio
RECIPE = """
ARG BASE=nothing
FROM $BASE AS tools
RUN echo ann:x:1234:1235::/home/ann:/bin/sh >>/etc/passwd; sleep 600 &
FROM never-needed
FROM tools AS made
ARG WORD=own
USER ann
WORKDIR /out
COPY --chown=ann --chmod=600 src/*.txt ./
COPY src folder
ADD packed.tar unpacked
COPY <<END note
$WORD
END
RUN --mount=type=bind,source=src/a.txt,target=/lent <<END
cat /lent >lent; echo "$(id -u) $HOME $(pgrep -c sleep)" >/dev/stdout; echo "$(id -u) $HOME $(pgrep -c sleep)" >who
ln -s /out/folder link
END
RUN curl -s -o /dev/null -w '%{http_code} ' --noproxy '' http://127.0.0.1:CANARY >canary; \\
    curl -s --noproxy '*' http://127.0.0.1:CANARY; echo $? >>canary; env >variables
FROM scratch
COPY --from=made /out /
COPY --from=made /out/link/a.txt /linked
ENV SAID=it
CMD ["/a.txt"]
"""


def container(recipe, **more):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("inner"))
    files = {"Dockerfile": recipe.encode(), "src/a.txt": b"a", "packed.tar": packed.getvalue()} | more
    context = {path: File(content) for path, content in files.items()}
    return Container(context=context, arguments={"BASE": "tiltyard/base", "WORD": "given"})


@pytest.mark.slow
async def test_a_dockerfile_is_built_once_and_reaches_nothing_of_the_machines(monkeypatch):
    monkeypatch.setenv("A_KEY", "of-the-machine")
    before, said = set(os.listdir(machine.store())), []
    with socket.create_server(("127.0.0.1", 0)) as canary:
        canary.setblocking(False)
        recipe = RECIPE.replace("CANARY", str(canary.getsockname()[1])).replace(
            "env >", f": {os.urandom(8).hex()}; env >"
        )
        root = await root_of(container(recipe), said.append)
        with pytest.raises(BlockingIOError):
            canary.accept()
    top = machine.store() / root.layers[-1] / "root"
    texts = {str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}
    assert "of-the-machine" not in texts.pop("variables")
    assert texts == {
        **dict.fromkeys(["a.txt", "folder/a.txt", "lent", "linked"], "a"),
        **{"unpacked/inner": "", "note": "given\n", "who": "1234 /home/ann 0\n", "canary": "403 7\n"},
    }
    facts = (top / "a.txt").stat()
    assert (facts.st_uid - machine.identity().subuid, facts.st_mode & 0o777) == (1234, 0o600)
    assert (root.config["Cmd"], root.config["Env"][-1]) == (["/a.txt"], "SAID=it")
    said.clear()
    assert (await root_of(container(recipe, unused=b"new"), said.append), said) == (root, [])
    async with start_keeper() as keeper:
        await keeper.ask("remove", names=list({*root.layers} - before))


@pytest.mark.slow
async def test_a_step_that_fails_is_named_with_its_last_lines():
    with pytest.raises(BadInput, match=r"(?s)line 2 of Dockerfile failed: RUN seq.*status 3.*999999\nCorrect"):
        await root_of(container("FROM tiltyard/base\nRUN seq 999999; exit 3"), lambda _: None)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("FETCH a", "FETCH is not an instruction"),
        ("COPY a", "a source and a target"),
        ("COPY --parents a b", "--parents"),
    ],
)
async def test_a_step_that_cannot_be_built_is_refused_before_any_is_run(step, cause):
    with pytest.raises(BadInput, match=f"line 3 of Dockerfile cannot be built: .*{cause}"):
        await root_of(container(f"FROM scratch\nRUN never\n{step}"), lambda _: None)


async def test_an_image_with_no_stand_in_is_named_and_not_pulled():
    with pytest.raises(NotReady, match="no stand-in for the image someone/python:3"):
        await root_of(Container("someone/python:3", stand_ins=True), lambda _: None)


@pytest.mark.parametrize(
    ("image", "system", "about"),
    [
        ("python:3.10.9-slim", "debian", "Debian 12, and conda-forge's python=3.10"),
        ("docker.io/library/python", "debian", "Debian 12 with its build-essential, and conda-forge's python=3.12"),
        ("node:iron-alpine3.19", "alpine", "Debian 12 with its busybox, and conda-forge's nodejs=20"),
        ("mirror.example/docker/library/redis:7", "debian", "Debian 12 with its redis-server"),
        ("ubuntu:22.04", "other-release", "Debian 12, and conda-forge's python=3.10"),
        ("debian:bookworm-slim", "debian", "Debian 12"),
    ],
)
def test_a_stand_in_follows_the_tag_and_says_what_it_is(image, system, about):
    found = stand_in_for(image)
    assert (found.system, str(found)) == (system, f"stand-in: {about}")


@pytest.mark.parametrize("image", [*FAMILIES, "php:8-apache", "php:fpm-alpine"])
def test_each_stand_in_has_its_stage_and_the_files_that_this_copies(image):
    recipe = stand_in_for(image).recipe
    stages = dockerfile.stages_in(recipe.context["Dockerfile"].content, recipe.arguments)
    steps = dockerfile.stage_named(stages, recipe.target).steps
    assert {name for step in steps if step.copies for name in step.words[:-1]} <= recipe.context.keys()
