"""`task new duel`, and the tutorial that starts from it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.commands import tiltyard
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.games.duel.game import GAME
from tiltyard.workflows.new_tasks import scaffold, write_scaffold

TUTORIAL = Path(__file__).parents[3] / "docs/guides/tutorial.md"


@pytest.mark.parametrize("name", ["notes", "2048", "null"])
def test_the_scaffold_opens_under_its_name(tmp_path, name):
    write_scaffold(scaffold(GAME, name), tmp_path / name)
    assert open_task(str(tmp_path / name))[1].spec.name == name


@pytest.mark.parametrize("name", ["", "..", "My Task", 'a"\nb: c', "x" * 49])
def test_a_bad_name_is_refused(name):
    with pytest.raises(BadInput, match="is not a name"):
        scaffold(GAME, name)


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="cannot make it: Not a directory"):
        write_scaffold(scaffold(GAME, "notes"), tmp_path / "file/notes")


def test_the_command_never_overwrites_a_task(tmp_path):
    made = tiltyard("task", "new", "duel", "notes", "--out", "tasks", "--json", cwd=tmp_path)
    assert json.loads(made.stdout)["path"] == str(folder := tmp_path / "tasks/notes")
    (folder / "task.yaml").write_text("mine")
    again = tiltyard("task", "new", "duel", folder)
    assert (again.returncode, (folder / "task.yaml").read_text()) == (2, "mine")
    assert "exists already" in again.stderr


@pytest.mark.slow
def test_the_scaffold_passes_task_check(tmp_path):
    assert tiltyard("task", "new", "duel", "notes", cwd=tmp_path).returncode == 0
    checked = tiltyard("task", "check", "notes", cwd=tmp_path)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.slow
def test_the_tutorials_commands_print_what_it_says(tmp_path):
    steps = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:(?:(?!```).)*```text\n(.*?)^```)?", TUTORIAL.read_text())
    script = "echo NEXT-STEP\n".join(commands for commands, _ in steps)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        ["bash", "-ec", f"exec 2>&1\n{script}"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert sum(bool(promised) for _, promised in steps) == 3
    for printed, (_, promised) in zip(done.stdout.split("NEXT-STEP\n"), steps, strict=True):
        assert printed.count("FAIL") == promised.count("FAIL")
        assert not [line for line in promised.splitlines() if line not in printed], printed
