import json
import shutil
from pathlib import Path

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.mhbench import graph_form, playbook_form, save
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.formats.importing import Converted, mhbench
from tiltyard.formats.importing.run import import_tasks, place
from tiltyard.formats.importing.summary import kind_of
from tiltyard.store.trees import MAX_FILES


@pytest.fixture
def source(tmp_path):
    save(tmp_path / "networks/a.json", graph_form())
    save(tmp_path / "networks/later/a.json", playbook_form())
    save(tmp_path / "networks/settings.json", {"region": "north"})
    return tmp_path / "networks"


def test_one_bad_task_is_reported_and_does_not_stop_the_rest(source, tmp_path):
    (source / "_cut.json").write_text('{\n"name": "cu')
    (source / "link.json").symlink_to(save(tmp_path / "elsewhere.json", graph_form()))
    done = tiltyard("task", "import", source, "--out", "out", "--json", cwd=tmp_path)
    made = json.loads(done.stdout)
    assert [(each["name"], each["game"], each["path"]) for each in made] == [
        (name, "network", str(tmp_path / "out" / name)) for name in ("a", "a-2")
    ]
    assert all(each["warnings"] for each in made)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a", "a-2"]
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    for said in ("_cut.json:2: not valid JSON", "link.json: not a regular file inside", "Imported 2 of 4"):
        assert said in done.stderr


def test_environments_that_are_programs_are_named_and_fail_nothing(source, tmp_path):
    (programs := source / "environments/terraform/specifications").mkdir(parents=True)
    for name in ("__init__", "ring", "star"):
        (programs / f"{name}.py").write_text("raise SystemExit")
    done = tiltyard("task", "import", source, "--out", tmp_path / "out")
    assert (done.returncode, "runs no code: ring, star." in " ".join(done.stderr.split())) == (0, True)
    with pytest.raises(BadInput, match="2 hand-written"):
        list(import_tasks(programs.parent, tmp_path / "out"))


@pytest.mark.parametrize(
    ("warning", "kind"),
    [
        ("Renamed, to suit a range: A to a, B to b.", "Renamed, to suit a range"),
        ('prepare.sh downloads (line 3 has "a: b"), so beware. Read it.', "prepare.sh downloads ..., so beware"),
        ("service/a.py listens on 8080, as x86-64 does.", "... listens on ..., as x86-64 does"),
    ],
)
def test_a_warnings_kind_leaves_out_what_is_particular_to_a_task(warning, kind):
    assert kind_of(warning) == kind


def test_a_repeated_import_changes_nothing_and_an_edit_is_never_overwritten(source, tmp_path):
    first = list(import_tasks(source, out := tmp_path / "out"))
    (out / "a/notes.txt").write_text("mine")
    assert list(import_tasks(source, out)) == first
    (out / "a/task.yaml").write_text("# mine\n")
    refused, kept = import_tasks(source, out)
    assert (f"{out / 'a'} exists already" in str(refused), kept) == (True, first[1])
    assert {path.name: path.read_text() for path in (out / "a").iterdir()} == {
        "task.yaml": "# mine\n",
        "notes.txt": "mine",
    }


@pytest.mark.parametrize("packing", ["zip", "gztar", "xztar"])
def test_an_archive_gives_what_its_folder_does_and_errors_name_places_in_it(source, tmp_path, packing):
    plain = list(import_tasks(source, tmp_path / "out"))
    (source / "later/cut.json").write_text("{")
    archive = Path(shutil.make_archive(tmp_path / "packed", packing, tmp_path, "networks"))
    *same, cut = import_tasks(archive, tmp_path / "out")
    assert (same, str(cut).startswith(f"{archive}/networks/later/cut.json:1: ")) == (plain, True)


@pytest.mark.parametrize(
    ("path", "out", "data", "cause"),
    [
        ("absent", "out", None, "absent: no such file or folder"),
        ("empty", "out", None, "(?s)empty: not in a format that can be imported.*MHBench"),
        ("networks", "networks/a.json/out", None, "a.json: not a folder that can be written to"),
        ("networks", "out", "absent", "absent: no such folder. Correct --data"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(source, tmp_path, path, out, data, cause):
    (tmp_path / "empty").mkdir()
    with pytest.raises(BadInput, match=cause):
        list(import_tasks(tmp_path / path, tmp_path / out, data and tmp_path / data))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"../beside": File(b"")}, "cannot be the name of a task's file"),
        ({f"public/{number}": File(b"") for number in range(MAX_FILES)}, f"up to {MAX_FILES} files"),
        ({"task.yaml": File(b"game: network\nname: a\n")}, '"subnets" is missing'),
    ],
)
def test_what_would_not_load_as_a_task_is_not_written(source, tmp_path, extra, cause):
    [good] = mhbench.convert(source / "a.json", None)
    with pytest.raises(BadInput, match=cause):
        place(Converted("a", {**good.files, **extra}), tmp_path / "out")
    assert not (tmp_path / "out").exists()
