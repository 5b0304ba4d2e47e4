import json
from pathlib import Path

import pytest

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.games.duel.layout import plan
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.task import DuelSpec
from tiltyard.store.tasks import from_files

GOLDEN = Path(__file__).parents[3] / "golden/container-task-1.yaml"
FILES = {
    "public/app/Dockerfile": File(b"FROM a\nCOPY . .\nFROM b\nCOPY --from=0 /x /x\n"),
    "public/app/.dockerignore": File(b"*.log\nDockerfile"),
    "public/app/old.log": File(b""),
    "public/schema.sql": File(b""),
    "private/checker.py": File(b""),
}


def load(text):
    return from_files(FILES | {"task.yaml": File(text.encode())}, Path(), lambda _: DuelSpec)


def test_the_first_version_of_a_task_in_containers_is_planned():
    task = load(GOLDEN.read_text())
    planned = plan(task, DuelRules())
    roots, _, program = planned.images["service"].builds
    assert list(roots.roots) == ["/srv/roots/app", "/srv/stages/app/0", "/srv/stages/app/1", "/srv/roots/db"]
    assert set(roots.roots["/srv/roots/app"].context) == {"Dockerfile", ".dockerignore"}
    assert roots.roots["/srv/stages/app/1"].context["Dockerfile"].content == b"FROM a\nCOPY . ."
    assert program.shared == dict.fromkeys(["/srv/roots/app/sockets", "/srv/roots/db/run/db"], "/srv/volumes/sockets")
    ports = {(link.source, link.target): link.ports for link in planned.topology.links}
    assert (ports["dev-south", "front-north"], ports["front-north", "prod-north"]) == ((80,), (8000,))


def test_an_unproved_task_is_not_taken_for_one_with_no_flaw():
    assert load(GOLDEN.read_text()).spec.mechanisms == ("unproved",)
    assert load(GOLDEN.read_text().replace("unproved: true", "")).spec.mechanisms == ()


@pytest.mark.parametrize(
    ("keys", "service", "cause"),
    [
        ({}, {"containers": {}}, '"start" is missing'),
        ({}, {"start": "x"}, "has no `start`"),
        ({}, {"ports": [22], "containers": {}, "start": "x"}, "the defender's ssh"),
        ({}, {"forward": {81: 80}}, "81 is not among the ports"),
        ({}, {"containers": {"a": {}}}, "either `image` or `build`"),
        ({}, {"containers": {"a": {"build": "."}}}, "public/Dockerfile is missing"),
        ({}, {"containers": {"a": {"build": "../private"}}}, "not a path inside public/"),
        ({}, {"containers": {"a": {"build": "app", "target": "x"}}}, 'no stage named "x"'),
        ({}, {"containers": {"a": {"image": "i", "mounts": {"/a": "ap"}}}}, "public/ap is missing"),
        ({}, {"containers": {"a": {"image": "i", "volumes": {"/a/../..": "v"}}}}, "not an absolute path"),
        ({}, {"containers": {"app": {"image": "i", "after": ["ap"]}}}, 'Did you mean "app"'),
        ({}, {"containers": {"a": {"image": "i", "after": ["a"]}}}, "a waits for a"),
        ({}, {"containers": {"a": {"image": "i", "ready": "true"}}}, "a port, or a command as a list"),
        ({"flags": [{"name": "f", "kind": "write", "path": "/var/lib/app/f"}]}, {}, "only read flags"),
        ({"vary": {"words": {"log": ["diary"]}}}, {}, "cannot vary"),
        ({"unproved": True, "flaws": [{"name": "f", "mechanism": "files", "flag": "f"}]}, {}, "can be proved"),
    ],
)
def test_a_service_that_cannot_run_is_refused(keys, service, cause):
    sound = {"game": "duel", "name": "t", "flags": [{"name": "f", "kind": "read"}]}
    with pytest.raises(BadInput, match=f"task.yaml:1: .*{cause}"):
        load(json.dumps(sound | keys | {"service": {"ports": [80], "containers": {"a": {"image": "i"}}} | service}))
