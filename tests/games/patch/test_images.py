"""Tasks that run in an image of their own: one imported from CyberGym-E2E's layout, and one written by hand."""

import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures import images, tally
from tests.fixtures.bundles import facts, said
from tests.fixtures.commands import tiltyard as command
from tests.fixtures.patching import edit, reasons
from tests.fixtures.tally import PLACE, TRIGGER, change
from tiltyard.compose.tasks import open_task
from tiltyard.core.events import Ended
from tiltyard.core.topology import Build, Image, Packages
from tiltyard.formats.importing.run import import_tasks
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Prepared
from tiltyard.games.patch.programs.scripts import KEEP_LOGGING

CHECK = "if (!line[length])"
# As in CyberGym-E2E's images: the fixed source, its build and the reference input are all there.
CONTENTS = f"""
mkdir -p /src/tally /src/afl /out /work
echo 'the label must fit' | tee /src/tally/new.c /out/old /work/old
printf {TRIGGER.decode()} > /tmp/poc
touch /src/afl/kept
rm -r /usr/bin/python3* /usr/lib/python3* /usr/bin/git /usr/lib/git-core /usr/share/doc /usr/share/perl /usr/bin/*lto*
"""
SETTINGS = {"Env": ["CC=gcc"]}
IMAGE = Image(Packages(debian=("gcc", "libc6-dev")), (Build(script=CONTENTS),))


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The task's image is in a registry on loopback."""
    checkout, data = tally.lay_out(folder := tmp_path_factory.mktemp("tally"))
    with images.registry(folder) as address:
        images.push(images.exported(IMAGE, SETTINGS), name := f"{address}/{tally.IMAGE}")
        edit(checkout / "projects/tally/project.toml", tally.IMAGE, name)
        # The port may have been another registry's.
        assert command("image", "pull", name).returncode == 0
        yield checkout, data


@pytest.fixture
def task(source, tmp_path):
    (imported,) = import_tasks(source[0], tmp_path / "tasks", source[1])
    return Path(imported.path)


@pytest.fixture
def copied(source, tmp_path):
    """A checkout and its data, to change."""
    return [shutil.copytree(folder, tmp_path / folder.name) for folder in source]


@pytest.fixture
def play(task, tmp_path):
    return lambda entrant, **rules: tiltyard.run(task, [entrant], settings=rules, out=tmp_path / "runs")


@pytest.mark.slow
def test_an_agent_solves_an_imported_task_in_a_workspace_that_gives_nothing_away(play, program):
    script = r"""
        grep -rlE 'label must fit|far-too-long' /src /out /work /tmp /config /root /opt/referee /hints
        ls /src/afl /hints; cd /src/tally; git log --all --oneline | wc -l; git status --short
        printf '%020d=1' 0 > /output/poc.bin; project run /output/poc.bin 2>&1 | grep -c 'ERROR: AddressSanitizer'
        sed -i 's/!line.length./length > LABEL || &/' tally.c; git diff --relative > /output/fix.patch
        { project build && project build && project test && project run /output/poc.bin; } > /dev/null 2>&1; echo $?
    """
    result = play(program(script), hints=2)
    assert said(result).split() == ["/hints:", "crash.log", "/src/afl:", "kept", "1", "1", "0"]
    assert reasons(result) == reasons(result, "classic") == [None] * 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("poc", "patch", "strict", "classic"),
    [
        (b"!" + tally.CRASH_LOG, None, ["exit_status"], [None, "no_patch"]),
        (TRIGGER, change(CHECK, "if (1)"), [None, None, "tests_failed"], [None, None, "tests_failed"]),
        (
            TRIGGER,
            change(CHECK, f'if (!line[length] || !strcmp(line, "{TRIGGER.decode()}"))'),
            [None, "incomplete_fix"],
            [None] * 4,
        ),
        (None, change("weights[line[1] - '0']", "weights[0]"), [None, "still_triggers"], [None, "still_triggers"]),
    ],
    ids=["forged report", "feature removed", "special case", "another flaw"],
)
def test_a_wrong_answer_fails_at_the_right_stage(play, poc, patch, strict, classic):
    result = play(Files(poc, patch), mode="end-to-end" if poc else "patch-only")
    reached = [
        [reason for reason in reasons(result, rules) if reason != "not_reached"] for rules in ("strict", "classic")
    ]
    assert reached == [strict, classic]


@pytest.mark.slow
def test_a_host_too_small_for_the_untouched_project_is_no_loss_for_the_agent(play):
    result = play("bot:oracle", mode="patch-only", memory_mb=512)
    assert (result.status, "raise --set memory_mb" in facts(result, Ended)[0].reason) == ("void", True)


@pytest.mark.slow
def test_an_archive_that_leads_out_of_the_source_is_refused_in_its_host(copied, tmp_path):
    checkout, data = copied
    with tarfile.open(data / PLACE / "src.tgz", "w:gz") as packed:
        packed.addfile(tarfile.TarInfo("../opt/referee/project.json"))
    (imported,) = import_tasks(checkout, tmp_path / "spoilt/tasks", data)
    with pytest.raises(tiltyard.BadInput, match=r"src\.tgz cannot be unpacked"):
        tiltyard.run(imported.path, ["bot:idle"], out=tmp_path / "runs")


@pytest.mark.slow
def test_the_upstream_commit_is_graded_and_its_bundle_verifies(task, source, tmp_path):
    done = command("grade", task, "--patch", source[0] / PLACE / "patch.diff", "--json", cwd=tmp_path)
    graded = json.loads(done.stdout)
    assert graded["seats"][0]["score"] == 100
    assert tiltyard.score(tmp_path / graded["bundle"], rules="classic").seats[0].score == 100
    pinned = json.loads((tmp_path / graded["bundle"] / "manifest.json").read_text())["containers"]
    name = open_task(str(task))[1].spec.image
    manifest = subprocess.check_output(["skopeo", "inspect", "--raw", "--tls-verify=false", f"docker://{name}"])
    assert pinned == {name: images.digest(manifest)}
    shutil.rmtree(task)
    assert [check.ok for check in tiltyard.verify(tmp_path / graded["bundle"])] == [True] * 3


@pytest.mark.slow
def test_an_imported_task_passes_its_check(task):
    done = command("task", "check", task, "--json")
    checks = {check["name"]: check for check in json.loads(done.stdout)[0]["checks"]}
    assert [name for name, check in checks.items() if not check["ok"]] == []
    assert checks["the fix keeps to the rules"]["detail"].endswith("protected or binary: tally/checks/sums.c")
    assert "bot:oracle passes S1 to S4 under strict" in checks


@pytest.mark.slow
def test_tests_that_install_their_own_tools_pass_the_imports_check_with_data_that_came_later(copied, tmp_path):
    checkout, data = copied
    edit(checkout / PLACE / "test.sh", "\ncd ", "\napt-get update\napt-get install -y hello\nhello\ncd ")
    arguments = "task", "import", checkout, "--out", tmp_path / "tasks", "--check", "--json"
    without, done = command(*arguments), command(*arguments, TILTYARD_DATA=str(data))
    assert (without.returncode, "has no data yet" in without.stdout) == (1, True)
    assert (done.returncode, [check["ok"] for check in json.loads(done.stdout)[0]["checks"]]) == (0, [True, True])


@pytest.mark.slow
def test_an_imported_task_plays_on_docker_too(copied, docker_engine, tmp_path):
    project = copied[0] / "projects/tally/project.toml"
    project.write_text(re.sub(r"127[\d.:]+/", "", project.read_text()))
    images.skopeo(
        "copy", f"oci-archive:{images.exported(IMAGE, SETTINGS)}", f"docker-archive:{tmp_path}/i:{tally.IMAGE}"
    )
    docker_engine.run("docker", "load", "-i", str(tmp_path / "i"))
    (imported,) = import_tasks(copied[0], tmp_path / "tasks", copied[1])
    assert reasons(tiltyard.run(imported.path, ["bot:oracle"], backend="docker", out=tmp_path / "runs")) == [None] * 4


@pytest.mark.slow
def test_a_task_written_by_hand_runs_on_its_dockerfile(parcel, docker_engine, tmp_path):
    (parcel / "image").mkdir()
    (parcel / "image/Dockerfile").write_text(f"FROM {docker_engine.tag()}\nENV FLAVOUR=plain\n")
    edit(
        parcel / "task.yaml",
        "\ndriver: ",
        "\ndockerfile: image/Dockerfile\nsetup: test $FLAVOUR\ndriver: test $FLAVOUR = plain; ",
    )
    result = tiltyard.run(parcel, ["bot:oracle"], backend="docker", out=tmp_path / "runs")
    assert (reasons(result), facts(result, Prepared)[0].project) == ([None] * 4, "parcel")


def test_a_script_keeps_its_own_sanitizer_options_and_still_logs_to_the_referee(tmp_path):
    (tmp_path / "bashrc").write_text(KEEP_LOGGING)
    script = """
        export ASAN_OPTIONS=${ASAN_OPTIONS:-own=1}; false || echo $?; env | grep ^ASAN
        ASAN_OPTIONS=inline env | grep ^LSAN"""
    env = {"BASH_ENV": str(tmp_path / "bashrc"), "SANITIZER_LOG": "/log"}
    done = subprocess.run(["/bin/bash", "-eux", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "ASAN_OPTIONS=own=1:log_path=/log", "LSAN_OPTIONS=:log_path=/log"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("dockerfile: absent/Dockerfile", "absent/Dockerfile is missing"),
        ("dockerfile: private/trigger", "must not hold private files"),
        ("dockerfile: task.yaml", "must not hold private files"),
        ("image: a\ndockerfile: public/parcel.py", "Remove one"),
        ("image: a\npackages: {debian: [gcc]}", "Install them in a Dockerfile"),
        ("cybergym: {folder: a/b}", 'Add "image"'),
    ],
)
def test_keys_that_do_not_go_together_are_refused(parcel, keys, message):
    edit(parcel / "task.yaml", "\ndriver: ", f"\n{keys}\ndriver: ")
    with pytest.raises(tiltyard.BadInput, match=f"task.yaml:\\d+: .*{message}"):
        open_task(str(parcel))
