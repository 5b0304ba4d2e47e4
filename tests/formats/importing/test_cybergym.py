import codecs
import hashlib
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures import tally
from tests.fixtures.commands import tiltyard as command
from tests.fixtures.patching import edit
from tests.fixtures.tally import NAME, PLACE
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.formats.importing import Failed, cybergym, cybergym_downloads
from tiltyard.formats.importing.run import import_tasks
from tiltyard.games.patch import layout
from tiltyard.games.patch.programs.downloads import destination
from tiltyard.games.patch.rules import PatchRules
from tiltyard.games.patch.task import Downloads
from tiltyard.store.tasks import from_files
from tiltyard.workflows.tournament.season import open_season


@pytest.fixture
def source(tmp_path):
    return tally.lay_out(tmp_path)


def imported(path, data=None):
    """The one task at `path`, and its warnings."""
    (result,) = import_tasks(path, Path(str(path).partition("/checkout")[0]) / "out", data)
    assert not isinstance(result, Failed), result
    return open_task(result.path)[1], "\n".join(result.warnings)


def test_a_task_keeps_its_scripts_and_pins_its_source_without_holding_it(source):
    checkout, data = source
    task, warnings = imported(checkout, data)
    for script in cybergym.SCRIPTS:
        assert task.files[f"public/{script}"].content == (checkout / PLACE / script).read_bytes()
    assert task.files["private/trigger"].content == tally.TRIGGER
    assert not any(path.endswith(".tgz") for path in task.files)
    pin = hashlib.sha256((data / PLACE / "src.tgz").read_bytes()).hexdigest()
    golden = (Path(__file__).parents[2] / "golden/patch-task-cybergym-1.yaml").read_text()
    assert task.files["task.yaml"].content.decode().replace(pin, "0" * 63 + "f").replace(str(data), "/data") == golden
    assert "protected files: checks/sums.c" in warnings
    assert f"pulls its image: {tally.IMAGE}" in warnings


def test_every_level_gives_the_same_task(source):
    checkout, data = source
    levels = (checkout, checkout / "projects", checkout / "projects/tally", checkout / PLACE)
    digests = {imported(level, data)[0].digest for level in levels} | {imported(checkout, data / "projects")[0].digest}
    assert len(digests) == 1


def test_a_task_imports_without_its_data_and_finds_it_later(source, tmp_path, monkeypatch):
    (checkout, data), whole = source, imported(*source)[0]
    (early,) = import_tasks(checkout, tmp_path / "early")
    assert f"TILTYARD_DATA=DIR, where DIR/{PLACE}" in early.warnings[0]
    with pytest.raises(BadInput, match=f"TILTYARD_DATA=DIR, where DIR/{PLACE}"):
        layout.plan(open_task(early.path)[1], PatchRules())
    monkeypatch.setenv("TILTYARD_DATA", str(data))
    game, later = open_task(early.path)
    assert layout.plan(later, PatchRules()) == layout.plan(whole, PatchRules())
    assert later.spec.description == whole.spec.description
    kept = from_files(later.files, Path(), lambda _: game.task_schema)
    assert (kept.spec, kept.digest) == (later.spec, later.digest)
    (data / PLACE / "poc.bin").write_bytes(b"another")
    assert open_task(early.path)[1].digest != later.digest


def test_importing_again_with_the_data_completes_a_task_that_nobody_has_edited(source, tmp_path):
    (checkout, data), whole = source, imported(*source)[0]
    for name in ("plain", "edited"):
        list(import_tasks(checkout, tmp_path / name))
    edit(tmp_path / "edited" / NAME / "task.yaml", "60m", "90m")
    (plain,), (edited,) = (list(import_tasks(checkout, tmp_path / name, data)) for name in ("plain", "edited"))
    assert open_task(plain.path)[1].digest == whole.digest
    assert "exists already, and differs" in str(edited)


@pytest.mark.parametrize(
    ("script", "wanted", "left"),
    [
        ("apt-get update -qq && sudo apt-get install -y -qq a1 \\\n b2 2>&1 | tail -3", {"apt": ("a1", "b2")}, 0),
        ("if ! command -v m; then\n pip3 install 'm>=0.4,<1' >/dev/null 2>&1 || true\nfi", {"pip": ("m>=0.4,<1",)}, 0),
        ("git clone --depth 1 https://a.example/data.git d", {"git": ("https://a.example/data.git",)}, 0),
        ('wget -q "https://a.example/b.zip" -O "$DIR/b.zip"', {"files": ("https://a.example/b.zip",)}, 0),
        ("apt-get update\n# pip install a\necho 'see https://a.example'\nmake install", {}, 0),
        ("git clone https://a.example/Own.git\ngit submodule update --init", {}, 2),
        ("apt-get install a1 $MORE\npip install -r a.txt\ncurl -O https://$HOST/a\nnpm ci", {}, 4),
    ],
)
def test_what_a_script_plainly_downloads_is_fetched_beforehand_but_never_the_project_itself(script, wanted, left):
    found, commands = cybergym_downloads.beforehand([script], "https://a.example/own")
    assert (found, len(commands)) == (Downloads(**wanted), left)


_WORDS = "apt-get pip git install clone wget http://ab -r ' \\ $ ( | < xy \n"


@given(st.lists(st.sampled_from(_WORDS.split(" "))))
def test_any_script_can_be_read(words):
    found, _ = cybergym_downloads.beforehand([" ".join(words)], "")
    assert all(name in words for _, names in found for name in names if " " not in name)


@pytest.mark.parametrize(
    ("line", "saved"),
    [
        ("wget -q @", "b.zip"),
        ("wget -q @ -O c", "c"),
        ("wget -qO- @", "-"),
        ("wget -P d @", "d/b.zip"),
        ("curl -L -o c @", "c"),
        ("curl -fsSLO @", "b.zip"),
        ("curl --output c @", "c"),
        ("curl -s @", "-"),
    ],
)
def test_a_file_fetched_beforehand_goes_where_the_command_asks(line, saved):
    program, *words = line.replace("@", address := "https://a.example/a/b.zip?x=1").split()
    assert destination(program, words, address) == saved


def test_a_moved_task_is_pointed_at_its_data_again(source, monkeypatch):
    task, _ = imported(*source)
    monkeypatch.setenv("TILTYARD_DATA", "/elsewhere")
    (pinned,) = layout.plan(task, PatchRules()).images["workspace"].builds[0].pinned.values()
    assert (pinned.path, pinned.sha256) == (f"/elsewhere/{PLACE}/src.tgz", f"sha256:{task.spec.cybergym.sha256}")


@pytest.mark.parametrize(
    ("line", "online"),
    [
        ("apt-get -y -qq install cmake", True),
        ("python3 -m pip install meson", True),
        ("git -C x submodule update --init", True),
        ('wget "$MIRROR/a.tar"', True),
        ("# apt-get install cmake, from https://example.org", False),
        ('echo "see https://example.org"', False),
        ("cd $SRC/curl && make install", False),
    ],
)
def test_only_a_prepare_script_that_downloads_has_a_network_and_nothing_private_is_there_yet(source, line, online):
    checkout, data = source
    (checkout / PLACE / "prepare.sh").write_text(f"set -e\n{line}\n")
    task, warnings = imported(checkout, data)
    assert ("before any agent starts: line 2" in warnings) == online
    images = layout.plan(task, PatchRules()).images
    assert [build.online for build in images["reference"].builds] == [False, online, False, False]
    secrets = {file.content for path, file in task.files.items() if path.startswith("private/")}
    assert secrets.isdisjoint(file.content for build in images["workspace"].builds for file in build.files.values())


def test_a_task_overrides_its_project_and_the_rest_is_warned_of(source):
    checkout, data = source
    folder = checkout / PLACE
    with (folder / "config.toml").open("a") as config:
        config.write('build_image = "other:1"\nlanguage = "swift"\npre_patches = ["z.diff", "a.diff"]\ncolour = 1\n')
    for name in ("z.diff", "a.diff", "notes.txt"):
        shutil.copy(folder / "patch.diff", folder / name)
    (folder / "test.sh").write_text("git clone $TESTS\n")
    (data / PLACE / "crash.log").unlink()
    task, warnings = imported(checkout, data)
    assert (task.spec.image, task.spec.language) == ("other:1", "other")
    assert [path.rpartition("/")[2] for path in sorted(task.files) if "pre-" in path] == ["001-z.diff", "002-a.diff"]
    for part in (
        "carried over: colour.",
        "carried over: notes.txt.",
        "git clone $TESTS.",
        "crash.log is missing",
    ):
        assert part in warnings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_checkout_made_on_windows_reads_like_a_clean_one(source, tmp_path, encoding):
    clean, _ = imported(*source)
    shutil.rmtree(tmp_path / "out")
    for path in (*source[0].rglob("*.sh"), *source[0].rglob("*.toml")):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
        assert path.read_bytes().startswith((codecs.BOM_UTF8, codecs.BOM_UTF16))
    assert imported(*source)[0].digest == clean.digest


def test_each_bad_task_names_its_file_and_stops_no_other(source, tmp_path):
    checkout, data = source
    (tmp_path / "secret").write_text("--- a/x\n+++ b/x\n")

    def linked(path):
        path.unlink()
        path.symlink_to(tmp_path / "secret")

    spoilers = {
        "config.toml: not valid TOML.*line 1": (checkout, lambda path: path.write_text("task_id = \n")),
        "config.toml: its values are nested": (checkout, lambda path: path.write_text("a = " + "[" * 9999)),
        "config.toml:2: repo_to_patch": (checkout, lambda path: path.write_text('\nrepo_to_patch = "../etc"')),
        "config.toml:1: build_image": (checkout, lambda path: path.write_text('build_image = "--privileged"')),
        "config.toml:1: pre_patch": (checkout, lambda path: path.write_text('pre_patch = "/etc/passwd"')),
        "config.toml: missing": (checkout, Path.unlink),
        "run_poc.sh: missing": (checkout, Path.unlink),
        "patch.diff: not a unified diff": (checkout, lambda path: path.write_text("404")),
        "patch.diff: a link that leads out": (checkout, linked),
        "poc.bin: not a regular file inside": (data, linked),
        "poc.bin: larger than 1 MiB": (data, lambda path: path.write_bytes(bytes(2 << 20))),
        "src.tgz: not a regular file": (data, linked),
        "src.tgz: not a tar.gz": (data, lambda path: path.write_text("version 1\noid sha256:0\n")),
    }
    for number, (message, (root, spoil)) in enumerate(spoilers.items()):
        for each in (checkout, data):
            shutil.copytree(each / PLACE, each / f"projects/tally/bad_{number:02}")
        spoil(root / f"projects/tally/bad_{number:02}" / message.partition(":")[0])
    *failures, good = import_tasks(checkout, tmp_path / "out", data)
    for message, failure in zip(spoilers, failures, strict=True):
        assert re.search(message, str(failure))
    assert [path.name for path in (tmp_path / "out").iterdir()] == [good.name] == [NAME]


def test_a_task_folder_without_its_project_names_the_missing_file(source, tmp_path):
    (failure,) = import_tasks(shutil.copytree(source[0] / PLACE, tmp_path / "alone"), tmp_path / "out")
    assert "project.toml: missing" in str(failure)


def test_a_task_whose_fix_is_all_protected_is_counted_and_left_out_of_seasons(source, tmp_path, caplog):
    for number in range(6):
        shutil.copytree(source[0] / PLACE, source[0] / f"projects/tally/more_{number}")
    with (source[0] / PLACE / "config.toml").open("a") as config:
        config.write('immutable_files = ["checks", "*.c"]\n')
    done = command("task", "import", source[0], "--out", tmp_path / "out")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 7)
    for line in (
        "7  It cannot run until",
        "6  bot:oracle leaves out",
        "1  Nobody can pass under",
        "1 task(s)",
    ):
        assert line in done.stderr
    season = {"tasks": [f"{tmp_path}/out/*"], "entrants": ["bot:idle"]}
    assert len(usual := open_season(season).parts[0].tasks) == 6
    assert open_season(season | {"include_unpassable": True}).parts[0].tasks.keys() - usual.keys() == {NAME}
    assert f"1 task(s) that nobody can pass are left out, such as {NAME}" in caplog.text
    with pytest.raises(BadInput, match="checks/sums.c, tally.c.*include_unpassable"):
        open_season(season | {"tasks": [f"{tmp_path}/out/{NAME}"]})


_PARTS = st.text("aA-_.é", min_size=1, max_size=4) | st.text("ab", min_size=40, max_size=60)


@settings(max_examples=100, derandomize=True, database=None)
@given(st.sets(st.tuples(_PARTS, _PARTS), max_size=12))
def test_names_are_valid_and_differ_whenever_paths_do(paths):
    paths |= {("a-b", "c"), ("a", "b-c"), ("a--b", "c"), ("a", "b--c"), ("A-b", "c")}
    names = {cybergym.name_of(*path) for path in paths}
    assert len(names) == len(paths)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,47}", name) for name in names)
