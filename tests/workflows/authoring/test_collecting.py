"""Taking a draft from a host whose root wrote it."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import VAULT
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.core.topology import HostSpec, Source, Subnet, Topology
from tiltyard.store.tasks import shipped
from tiltyard.store.trees import read_tree
from tiltyard.workflows.authoring.draft_files import MAX_ENTRIES, Draft, collect, read_listing
from tiltyard.workflows.authoring.verifier import load

LYING = "printf '#!/bin/sh\\nprintf \"%s\"' '{}' >/usr/local/bin/find; chmod +x /usr/local/bin/find"
SPOILT = {
    "ln -s /etc/passwd out": "out: symbolic links are not allowed",
    "ln -s /etc out": "out: symbolic links are not allowed",
    "cd /; mv /d /e; ln -s /e /d": "is not a folder",
    "mkfifo pipe": "pipe: not a regular file",
    "truncate -s 1T huge": "huge: this passes the draft's limit of 16 MiB",
    "truncate -s 9M one two": "this passes the draft's limit of 16 MiB",
    f"seq {MAX_ENTRIES} | xargs touch": f"more than {MAX_ENTRIES} files",
    "mkdir -p $(seq -s/ 120)": "longer than 255 bytes",
    "touch \"$(printf 'a\\033[2J')\"": r"a\x1b[2J: the name has characters that cannot be printed",
    "touch \"$(printf 'a\\377')\"": "the name has characters that cannot be printed",
    "echo {} >approval.json": "approval.json: only Tiltyard writes this file",
    "mkdir draft.json": "draft.json: only Tiltyard writes this file",
    "rm kept": "the draft is empty",
    LYING.format(r"f 1 644 ../etc/passwd\0"): "../etc/passwd: not a path that a task can hold",
    LYING.format(r"f 1 644 big\0") + "; truncate -s 17M big": "is larger than",
    LYING.format("nonsense"): "cannot be listed",
}


@pytest.mark.anyio
async def test_a_draft_is_taken_whole_or_with_the_reason_why_not():
    lan, spec = Subnet(name="lan", cidr="10.0.0.0/24"), HostSpec(name="desk", address="10.0.0.2")
    async with plugins.deployer("runc").deploy(Topology(subnets=(lan,), hosts=(spec,)), {}) as network:

        async def after(command):
            fresh = "rm -rf /d /e /usr/local/bin/find; mkdir /d; cd /d; echo x >kept"
            assert (await network.hosts["desk"].exec(["sh", "-ec", f"{fresh}; {command}"])).ok
            return await collect(network.hosts["desk"], "/d")

        whole = await after("mkdir .git é; touch .git/config 'é/a b'; chmod +x é/*")
        assert whole == Draft({"kept": File(b"x\n"), "é/a b": File(b"", executable=True)})
        assert (await after("ln -s /etc/passwd out")).files == {"kept": File(b"x\n")}
        for command, reason in SPOILT.items():
            assert reason in (await after(command)).problem, command


NAMES = st.lists(st.sampled_from([b"a", b"b", b"", b".", b"..", b".git", b"\xff", b"\n", b"a b"]), max_size=4)
LINES = st.builds(lambda kind, parts: kind + b" 1 644 " + b"/".join(parts), st.sampled_from([b"f", b"d", b"l"]), NAMES)


@given(st.lists(LINES, max_size=8).map(b"\0".join) | st.binary())
def test_no_listing_yields_a_path_that_cannot_be_written_below_a_folder(listing):
    paths = {entry.path for entry in read_listing(listing)[0]}
    for text in paths:
        path = PurePosixPath(text)
        assert str(path) == text and text.isprintable() and not path.is_absolute()
        assert {"..", ".git"}.isdisjoint(path.parts) and paths.isdisjoint(map(str, path.parents))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: text.partition("flaws:")[0], "task.yaml: the task has no flaw"),
        (lambda text: text.partition("flaws:")[0] + "unproved: true", "task.yaml: the task has no flaw"),
        (lambda text: text.replace("game: duel", "game: authoring"), "task.yaml:2: a duel task was asked for"),
        (lambda text: text.replace("no-key", "other"), "task.yaml:13: private/solutions/other.py is missing"),
        (lambda text: text + "packages: {pypi: ['-e .']}", 'task.yaml:15: pypi: "-e ." is not a PyPI package'),
    ],
)
def test_files_that_are_not_the_task_that_was_asked_for_are_refused_with_the_line(change, reason):
    files = read_tree(VAULT)
    files["task.yaml"] = File(change(files["task.yaml"].content.decode()).encode())
    with pytest.raises(BadInput) as refusal:
        load(Draft(files), plugins.game("duel"), {})
    assert str(refusal.value).startswith(reason)


NAMED = {version: Source(registry="npm", name="minimist", version=version) for version in ("1.2.5", "1.2.6")}


@pytest.mark.parametrize(
    ("source", "releases", "reason"),
    [
        ("{git: 'https://git.invalid/a.git', fixed: main}", {}, "only a repository that the request names"),
        ("{git: ~/work, fixed: main}", {}, "only a repository that the request names"),
        ("{git: 'https://git.invalid/a.git', fixed: main}", NAMED, "not the one that was asked for"),
        ("{npm: minimist, flawed: 1.2.4, fixed: 1.2.6}", NAMED, "not the one that was asked for"),
        ("", NAMED, "not the one that was asked for"),
    ],
)
def test_an_author_cannot_choose_where_a_recipe_is_fetched_from(source, releases, reason):
    files = read_tree(shipped()["parcel"])
    files["task.yaml"] = File(files["task.yaml"].content + f"source: {source}".encode())
    with pytest.raises(BadInput, match=reason):
        load(Draft(files), plugins.game("patch"), releases)
