"""Container images on the runc back end, from a real registry on loopback and from archives."""

import base64
import json
import os
import socket
import stat
import subprocess
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures import images
from tests.fixtures.commands import COMMAND
from tests.fixtures.images import entry, oci_archive, tar
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.topology import TOOLBOX_COMMANDS, Build, Container, Image, Topology
from tiltyard.sandbox import references, system
from tiltyard.sandbox.conformance.shared_network import SUBNETS, sh, spec, succeeds
from tiltyard.sandbox.runc import layers, machine, pulling
from tiltyard.sandbox.runc.deployer import RuncDeployer
from tiltyard.sandbox.runc.session import start_keeper

pytestmark = pytest.mark.anyio
DIGEST = "sha256:" + "a" * 64
CONFIG = {"Env": ["WORD=a $word", "PATH=/bin"], "User": "7", "Entrypoint": ["/absent"], "Healthcheck": {"Retries": 2}}


def quiet(_):
    pass


def files_of(root):
    return machine.store() / root.layers[0] / "root"


async def forget(root):
    async with start_keeper() as keeper:
        await keeper.ask("remove", names=list(root.layers))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("python", "docker.io/library/python:latest"),
        ("index.docker.io/python:3.11-slim", "docker.io/library/python:3.11-slim"),
        ("team/app:5000", "docker.io/team/app:5000"),
        ("box:5000/app", "box:5000/app:latest"),
        ("localhost/a/b__c", "localhost/a/b__c:latest"),
        (f"registry.example/app:1@{DIGEST}", f"registry.example/app@{DIGEST}"),
    ],
)
def test_a_name_means_what_it_means_to_docker(written, meant):
    assert str(references.parse(written)) == meant


@pytest.mark.parametrize("written", ["", "../x", "-x", "oci:/etc", "dir:/a/b", "App", "a b", "a@sha256:1", "a\n"])
def test_what_is_no_name_is_refused(written):
    with pytest.raises(BadInput, match="not the name"):
        references.parse(written)


@given(st.text("ab1./:-_", max_size=14))
def test_a_name_that_is_read_and_spelled_out_reads_the_same(written):
    try:
        name = references.parse(written)
    except BadInput:
        return
    assert references.parse(str(name)) == name


async def test_a_registry_out_of_reach_is_the_machines_fault_and_has_cures(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{closed.getsockname()[1]}/app:1"
        with pytest.raises(pulling.Unreachable, match="(?s)refused.*tiltyard image load.*stand-in"):
            await pulling.pull(name, quiet)
        monkeypatch.setattr(system, "which", lambda _: None)
        with pytest.raises(NotReady, match="apt-get install skopeo"):
            await pulling.pull(name, quiet)
        monkeypatch.setenv(pulling.ALLOWED_VARIABLE, "")
        with pytest.raises(pulling.Unreachable, match="does not list 127.0.0.1"):
            await pulling.pull(name, quiet)


@pytest.mark.slow
async def test_a_private_image_needs_a_login_and_keeps_its_meaning_until_it_is_pulled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("REGISTRY_AUTH_FILE", str(logins := tmp_path / "auth.json"))
    first, second = (oci_archive(tmp_path / n, [tar(entry("note", os.urandom(8)))], CONFIG) for n in "12")
    with images.registry(tmp_path, login=True) as address:
        images.push(tmp_path / "1", name := f"{address}/team/{os.urandom(8).hex()}:1")
        with pytest.raises(NotReady, match=f"skopeo login {address}"):
            await pulling.pull(name, quiet)
        logins.write_text(json.dumps({"auths": {address: {"auth": base64.b64encode(images.LOGIN.encode()).decode()}}}))
        with pytest.raises(BadInput, match="no such image"):
            await pulling.pull(f"{name}0", quiet)
        old = await pulling.pull(name, quiet)
        assert (old.origins, old.config) == ({name: first}, CONFIG)
        images.push(tmp_path / "2", name)
        assert await pulling.pull(name, quiet) == old
        new = await pulling.pull(name, quiet, again=True)
        assert new.origins == {name: second}
    assert (await pulling.pull(f"{name}@{first}", quiet)).layers == old.layers
    await forget(old)
    await forget(new)


@pytest.mark.slow
async def test_an_archive_from_docker_gives_a_host_to_stand_on_and_a_root_to_enter(tmp_path):
    lower = tar(*images.with_libraries("sh"), entry("data/note", b"old\n"), entry("gone"))
    oci_archive(tmp_path / "oci.tar", [lower, tar(entry("data/note", b"noted\n"), entry(".wh.gone"))], CONFIG)
    images.skopeo("copy", f"oci-archive:{tmp_path}/oci.tar", f"docker-archive:{tmp_path}/saved.tar:test/bare:1")
    done = subprocess.run([*COMMAND, "image", "load", tmp_path / "saved.tar", "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (loaded,), bare = json.loads(done.stdout), Container("test/bare:1")
    made = Build(script='python3 -c "import sqlite3, ssl; print(6 * 7)" >/made; echo $WORD >>/made')
    entered = Build(script="mkdir /volume", roots={"/srv/app": bare}, shared={"/srv/app/mnt": "/volume"})
    wanted = {"upon": Image(builds=(made,), base=bare), "beside": Image(builds=(entered,))}
    topology = Topology(subnets=SUBNETS, hosts=(spec("a", image="upon"), spec("b", image="beside")))
    async with RuncDeployer().deploy(topology, wanted) as network:
        upon, beside = network.hosts.values()
        assert (await upon.read("/made"), await upon.stat("/gone")) == (b"42\na $word\n", None)
        shown = await sh(upon, 'read note </data/note; git init -q /repo; echo "$note $WORD $PATH"')
        assert shown == f"noted a $word /bin:{TOOLBOX_COMMANDS}"
        script = "read note </data/note; test -e /proc/self/status -a -c /dev/null; echo $note >/mnt/f; : >/dev/own"
        await sh(beside, f"chroot /srv/app /bin/sh -ec '{script}'; test ! -e /dev/own; : >/srv/app/bin/sh")
        assert await beside.read("/volume/f") == b"noted\n"
        assert json.loads(await beside.read("/srv/app.json"))["Entrypoint"] == ["/absent"]
        assert not await succeeds(beside, "echo 1 >/srv/app/proc/sys/net/ipv4/ip_forward")
        assert await succeeds(beside, "python3 -c 'import socket; socket.create_server((\"\", 80))'", user=1000)
        assert await succeeds(upon, "/bin/sh -c true")
    assert await RuncDeployer().origins(wanted["beside"]) == {"test/bare:1": loaded["digest"]}


@pytest.mark.slow
async def test_only_the_user_can_give_an_image_a_digest_that_is_not_its_own(tmp_path):
    oci_archive(tmp_path / "plain", [tar(entry("note", b"noted"))], {"Env": [None, "A=\ud800"]})
    name = f"test/pinned@{DIGEST}"
    packed = f"oci-archive:{tmp_path}/zstd:{name}"
    images.skopeo("copy", "--dest-compress-format=zstd", f"oci-archive:{tmp_path}/plain", packed)
    for archive, said in {"plain": "has no name", "zstd": f"add: --name docker.io/{name}"}.items():
        with pytest.raises(BadInput, match=said):
            await pulling.load(tmp_path / archive, "", quiet)
    loaded = await pulling.load(tmp_path / "zstd", name, quiet)
    root = await pulling.pull(name, quiet)
    assert root.origins == loaded != {name: DIGEST}
    assert (files_of(root) / "note").read_text() == "noted"


def test_setup_offers_skopeo_and_goes_on_without_it(monkeypatch):
    which, asked = system.which, []
    monkeypatch.setattr(system, "which", lambda program: None if program == "skopeo" else which(program) or program)
    machine.install(lambda question: asked.append(question))
    assert asked[0].endswith("--no-install-recommends skopeo")


@pytest.mark.slow
async def test_a_hostile_layer_stays_in_its_own_root(tmp_path):
    (canary := tmp_path / "canary").write_text("untouched")
    hostile = tar(
        entry("out", type=tarfile.SYMTYPE, linkname=str(tmp_path)),
        entry("out/canary", b"through a link"),
        entry(f"{'../' * 12}{tmp_path}/climbed", b"by dots"),
        entry("proc", type=tarfile.SYMTYPE, linkname=str(tmp_path)),
        entry("disk", type=tarfile.BLKTYPE, devmajor=8),
        entry("stranger", uid=4_000_000_000, gid=70_000),
        entry("setuid", mode=0o4755, pax_headers={"SCHILY.xattr.security.capability": "\1\0\0\2" + "\0" * 16}),
    )
    oci_archive(tmp_path / "image.tar", [hostile], name="test/hostile:1")
    await pulling.load(tmp_path / "image.tar", "", quiet)
    root = await pulling.pull("test/hostile:1", quiet)
    folder, ids = files_of(root), machine.identity()
    assert (canary.read_text(), (tmp_path / "climbed").exists()) == ("untouched", False)
    assert (folder / canary.relative_to("/")).read_text() == "through a link"
    assert stat.S_ISREG((folder / "disk").lstat().st_mode)
    assert [(folder / name).stat().st_uid - ids.subuid for name in ("stranger", "setuid")] == [65534, 0]
    await forget(root)


@pytest.mark.slow
async def test_an_image_that_cannot_be_used_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(pulling, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(pulling, "MAX_FILES", 20)
    faults = {
        "more than 1 MiB": ([tar(entry("zeros", bytes(4 << 20)))], {}),
        "more than 20 files": ([tar(*(entry(str(number)) for number in range(21)))], {}),
        "umoci: .*link": ([tar(entry("shadow", type=tarfile.LNKTYPE, linkname="../../etc/shadow"))], {}),
        "an image for mips": ([tar(entry("note"))], {"architecture": "mips"}),
    }
    ensure, made = layers.ensure, []
    monkeypatch.setattr(layers, "ensure", lambda name, *rest, **more: made.append(name) or ensure(name, *rest, **more))
    for said, (stack, top) in faults.items():
        oci_archive(tmp_path / "image.tar", stack, **top)
        made.clear()
        with pytest.raises(BadInput, match=said):
            await pulling.load(tmp_path / "image.tar", "test/faulty", quiet)
        assert [path.suffix for path in machine.store().glob(f"{made[0]}*")] == [".lock"]
    (tmp_path / "image.tar").write_text("<html>Not found</html>")
    with pytest.raises(BadInput, match="not a tar file"):
        await pulling.load(tmp_path / "image.tar", "test/faulty", quiet)
    monkeypatch.setattr(layers, "SPARE_DISK", 1 << 60)
    with pytest.raises(NotReady, match="nearly full"):
        await pulling.load(tmp_path / "image.tar", "test/faulty", quiet)
