import os
from pathlib import Path

import pytest

from tiltyard import BadInput
from tiltyard.compose.tasks import open_task
from tiltyard.store import trees

GOLDEN = Path(__file__).parents[1] / "golden"


def refusal(task):
    with pytest.raises(BadInput) as raised:
        open_task(str(task))
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("version: 1", "version: 2", 1, "Upgrade Tiltyard"),
        ("version: 1", 'version: "1"', 1, "a bare whole number"),
        ("game: duel", "game: dule", 2, 'unknown game "dule". Did you mean "duel"?'),
        ("game: duel", "game: os:system", 2, "unknown game"),
        ("name: vault", "name: ../x", 3, "is not a name"),
        ("  start:", "  strat:", 6, 'unknown key "strat". Did you mean "start"?'),
        ("[4000]", "4000", 7, "expected a list"),
        ("[4000]", "[22]", 7, "the defender's ssh"),
        ("kind: read", "kind: raed", 9, 'Did you mean "read"?'),
        ("/var/lib/app/drop", "/srv/app/drop", 10, "under /var/lib/app"),
        ("/var/lib/app/drop", "/var/lib/app/../x", 10, "plain absolute path"),
        ("name: drop", "name: note", 10, '"note" is used twice'),
        ("flag: note", "flag: notes", 13, 'Did you mean "note"?'),
        ("name: no-key", "name: other", 13, "private/solutions/other.py is missing"),
        ("service:", "packages: {pypi: [--index-url=x]}\nservice:", 5, "not a PyPI package"),
        ("service:", "packages: {npm: [a/b]}\nservice:", 5, "not an npm package"),
    ],
)
def test_a_wrong_task_file_names_the_line_the_cause_and_the_cure(vault, old, new, line, message):
    (vault / "task.yaml").write_text((vault / "task.yaml").read_text().replace(old, new))
    first = refusal(vault).splitlines()[0]
    assert first.startswith(f"{vault}/task.yaml:{line}: ")
    assert message in first


def test_links_and_pipes_in_a_task_are_refused(vault):
    (vault / "public/link").symlink_to("/etc/passwd")
    assert "symbolic links" in refusal(vault)
    (vault / "public/link").unlink()
    os.mkfifo(vault / "public/pipe")
    assert "not a regular file" in refusal(vault)


def test_a_task_past_its_size_limit_is_refused_unread(vault):
    with (vault / "public/huge").open("wb") as huge:
        huge.truncate(trees.MAX_BYTES * 1000)
    assert "64 MiB" in refusal(vault)


def test_the_digest_follows_content_and_modes_but_not_caches(vault):
    digests = [open_task(str(vault))[1].digest]
    (vault / "public/__pycache__").mkdir(exist_ok=True)
    (vault / "public/__pycache__/x.pyc").write_text("x")
    assert open_task(str(vault / "task.yaml"))[1].digest == digests[0]
    (vault / "public/sums.py").chmod(0o755)
    digests.append(open_task(str(vault))[1].digest)
    (vault / "private/checker.py").write_text("raise SystemExit('loading a task ran its code')")
    digests.append(open_task(str(vault))[1].digest)
    assert len(set(digests)) == 3


def test_a_version_1_task_file_still_opens_whole(vault):
    (vault / "task.yaml").write_bytes((GOLDEN / "task-1.yaml").read_bytes())
    spec = open_task(str(vault))[1].spec
    assert (spec.origin, spec.service.build, spec.service.ports) == ("upstream", "make", (4000, 4001))
    assert (spec.packages.debian, spec.packages.pypi, spec.packages.npm) == (("make",), ("six==1.16.0",), ("ms@2.1.3",))
    assert [(flag.kind, flag.path) for flag in spec.flags][1:] == [
        ("write", "/var/lib/app/drop"),
        ("execute", "/opt/x"),
    ]
    assert (spec.flags[0].about, spec.mechanisms) == ("A note.", ("access", "injection"))
