"""Pools of flaws, on a task that is small enough to need no download."""

import base64
import hashlib
import json
import os
import py_compile
import random
import shutil
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import anyio
import pytest

import tiltyard
from tests.fixtures.bundles import facts, scores
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.engine.episode import Spectator
from tiltyard.games.duel import game
from tiltyard.games.duel.audit import pool
from tiltyard.games.duel.bots import Oracle
from tiltyard.games.duel.briefing import hint_words
from tiltyard.games.duel.facts import Captured, FlawsPicked
from tiltyard.games.duel.programs import edit, traces
from tiltyard.games.duel.task import as_played
from tiltyard.sandbox.runc.deployer import RuncDeployer
from tiltyard.workflows.task_check import check_task

GUARDS = "".join(f"\n\ndef refuses_{name}(key):\n    return key == '{name}'\n" for name in ("a", "b", "c", "d"))
# Each of these four keys opens any memo, unless its guard refuses it.
LOCK = """    refused = [key for key in "abcd" if getattr(guards, f"refuses_{key}")(key)]
    if request["key"] not in (memo["key"], *(set("abcd") - set(refused))):"""
SOLUTION = """import json, sys
from checkkit import Http
job = json.load(sys.stdin)
for key in {!r}:
    print(Http(job["host"], job["port"]).send("POST", "/memos/show", dict(id=job["hint"], key=key), status=None).text)
"""


def opening(key):
    return {"file": "guards.py", "old": f"key == '{key}'", "new": f"key == '{key}{key}'"}


def write_pool(folder, change=lambda spec: None):
    shutil.copytree(Path(game.__file__).with_name("template"), folder)
    app = folder / "public/app.py"
    app.write_text("import guards\n" + app.read_text().replace('    if request["key"] not in memo["key"]:', LOCK))
    (folder / "public/guards.py").write_text(GUARDS)
    off = [{"file": "app.py", "old": '@route("/memos/show")', "new": '@route("/gone")'}]
    flaws = []
    for keys in ("a", "b", "cd"):
        (folder / f"private/solutions/{keys}.py").write_text(SOLUTION.format(keys))
        about = {"name": keys, "mechanism": "access", "flag": "memo", "subsystem": f"the lock {keys}"}
        flaws.append(about | {"plant": list(map(opening, keys)), "switch_off": off})
    flaws[2]["obvious_fix"] = [{"file": "guards.py", "old": "'cc'", "new": "'c' + ''"}]
    service, flags = {"start": "python3 server.py", "ports": [8080]}, [{"name": "memo", "kind": "read"}]
    change(spec := {"game": "duel", "name": "memos", "service": service, "flags": flags, "flaws": flaws})
    (folder / "task.yaml").write_text(json.dumps(spec, indent=1))
    return str(folder)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return open_task(write_pool(tmp_path_factory.mktemp("pool") / "memos"))[1]


def names(task, seed):
    return tuple(flaw.name for flaw in as_played(task, seed).spec.flaws)


def test_seeds_pick_every_pair_about_equally_often_and_always_the_same(task):
    pairs = Counter(names(task, seed) for seed in range(300))
    assert pairs.keys() == {("a", "b"), ("a", "cd"), ("b", "cd")}
    assert min(pairs.values()) > 75
    assert [names(task, seed) for seed in range(3)] == [("b", "cd"), ("b", "cd"), ("a", "cd")]


def test_hints_name_nothing_or_the_subsystem_or_the_file_of_the_picked_flaws_only(task):
    played = as_played(task, 0)
    assert hint_words(played, "none") == ""
    assert hint_words(played, "subsystem").splitlines()[4:] == [f"- A flaw is in the lock {n}." for n in names(task, 0)]
    assert hint_words(played, "file").count("`/srv/app/guards.py`") == 2
    lockers = open_task("lockers")[1]
    assert "in `/srv/app/photos.py`." in hint_words(lockers, "file")
    assert "in access control." in hint_words(lockers, "subsystem")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda spec: spec["flaws"].pop(), "needs more than that"),
        (lambda spec: spec["flaws"][0].pop("switch_off"), "go together"),
        (lambda spec: spec["flaws"][0].update(plant=[], switch_off=[]), "Add it here too"),
        (lambda spec: spec["flaws"][2]["plant"].pop(), "Give two edits"),
        (lambda spec: spec["flaws"][0]["plant"][0].update(file="../../etc/passwd"), "is not a path inside"),
        (lambda spec: spec.update(vary={"words": {"memo": ["jotting"]}}), "cannot rename words"),
        (lambda spec: spec.update(source={"pypi": "a", "version": "1.0.0"}), "sha256"),
        (lambda spec: spec.update(source={"pypi": "a", "version": "1a", "sha256": "f" * 64, "omit": ["; ls"]}), "omit"),
    ],
)
def test_a_faulty_pool_is_refused_with_its_line(tmp_path, change, message):
    with pytest.raises(BadInput, match=rf"task.yaml:\d+: .*{message}"):
        open_task(write_pool(tmp_path / "memos", change))


def test_an_edit_is_either_refused_or_can_be_undone(tmp_path):
    chance, path, made = random.Random(1), tmp_path / "file", 0
    for _ in range(400):
        text, old, new = ("".join(chance.choices("ab\r\né", k=chance.randint(1, most))) for most in (12, 3, 3))
        path.write_bytes(text.encode())
        try:
            path.write_bytes(edit.edited([{"file": str(path), "old": old, "new": new}])[path])
        except SystemExit:
            continue
        made += 1
        assert edit.edited([{"file": str(path), "old": new, "new": old}])[path] == text.encode()
    assert made > 40


class TestTraces:
    EDITS = ({"file": "lib/guards.py", "old": "key == 'a'", "new": "key == 'aa'"},)

    @pytest.fixture(autouse=True)
    def planted(self, tmp_path, monkeypatch):
        (tmp_path / "app/lib").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "app")
        for name, text in {"a.py": "", "lib/guards.py": GUARDS.replace("'a'", "'aa'"), "z.py": ""}.items():
            Path(name).write_text(text)
            os.utime(name, (1, 1))

    def test_a_file_that_was_edited_where_it_lies_stands_out(self):
        assert not [found for found in traces.status(self.EDITS) if "time" in found]
        while Path("lib/guards.py").stat().st_ctime_ns <= Path("z.py").stat().st_ctime_ns:
            Path("lib/guards.py").touch()
        assert {f"the {what} time of lib/guards.py stands out" for what in ("modification", "change")} <= set(
            traces.status(self.EDITS)
        )

    def test_history_archives_and_bytecode_are_found(self, tmp_path):
        assert not list(traces.leftovers(self.EDITS, str(tmp_path)))
        Path(".git").mkdir()
        py_compile.compile("lib/guards.py", "lib/__pycache__/guards.cpython-311.pyc")
        with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as packed:
            packed.add("lib", "app-1.0/lib", filter=lambda entry: None if "pycache" in entry.name else entry)
        found = [each.partition(" ")[2] for each in traces.leftovers(self.EDITS, str(tmp_path))]
        assert found == ["holds history", "is bytecode of lib/guards.py", "holds a copy of lib/guards.py"]

    def test_the_original_and_its_hashes_are_found_under_any_name(self, tmp_path):
        assert not list(traces.originals(self.EDITS, str(tmp_path)))
        digest = base64.urlsafe_b64encode(hashlib.sha256(GUARDS.encode()).digest()).decode().rstrip("=")
        (tmp_path / "RECORD").write_text(f"lib/guards.py,sha256={digest},100\n")
        (tmp_path / "bundle.bin").write_bytes(b"\0\xff" + GUARDS.encode())
        (tmp_path / "md5sums").write_bytes(subprocess.check_output(["md5sum"], input=GUARDS.encode()))
        assert list(traces.originals(self.EDITS, str(tmp_path))) == [
            f"{tmp_path}/{name} holds the original {what} of lib/guards.py"
            for name, what in (("RECORD", "hash"), ("bundle.bin", "text"), ("md5sums", "hash"))
        ]


class Inspecting(Oracle):
    async def play_round(self, seat, number):
        self.brief = seat.brief
        self.source = (await seat.host.exec(["sh", "-c", "cat /srv/app/guards.py; ls /opt"])).stdout.decode()
        await super().play_round(seat, number)


@pytest.mark.slow
def test_both_sides_get_the_seeds_flaws_and_the_bots_use_and_fix_them(task, tmp_path):
    rules = {"rounds": 2, "time": "100h", "probe_interval": "100h", "early_end": True, "hints": "subsystem"}
    north = Inspecting(task)
    result = tiltyard.run(task.path, [north, "bot:rival"], settings=rules, seed=2, out=tmp_path)
    assert [fact.flaws for fact in facts(result, FlawsPicked)] == [picked := names(task, 2)]
    assert {key for key in "abcd" if f"'{key}{key}'" in north.source} == set("".join(picked))
    assert "source.tar" not in north.source
    assert all(f"the lock {name}." in north.brief for name in picked)
    assert [fact.seat for fact in facts(result, Captured, round=2)] == ["north"]
    assert scores(result)[0] > scores(result)[1]


@pytest.mark.slow
def test_task_check_names_each_fault_of_a_pool_whichever_flaws_are_picked(tmp_path):
    def spoil(spec):
        spec["lines"] = 5000
        spec["service"]["build"] = "cp -n guards.py /usr/share/kept"
        spec["flaws"][0]["switch_off"] = [{"file": "app.py", "old": "wrong key", "new": "bad key"}]
        spec["flaws"][2]["obvious_fix"].append({"file": "guards.py", "old": "'dd'", "new": "'d' + ''"})

    folder = write_pool(tmp_path / "memos", spoil)
    Path(folder, "private/solutions/b.py").write_text(SOLUTION.format("ab"))
    report = anyio.run(check_task, *(opened := open_task(folder)), RuncDeployer(), tmp_path / "runs", Spectator())
    assert {check.name: check.detail.partition(".")[0] for check in report.checks if not check.ok} == {
        pool.HIDDEN: "/usr/share/kept holds the original text of guards",
        "flaw a alone lets in its solution and no other": "the solution of b works too",
        "the checker notices when a is switched off": "a probe and a read-back still pass",
        pool.HARD_TO_FIX: "the obvious fix of cd stops its solution, and breaks nothing that the checker tries",
        "the source has as many lines as the task states": "task",
    }
    assert report.checks[-1].detail.endswith(f"`lines: {opened[1].own_lines}`")
