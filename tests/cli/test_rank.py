import json
import subprocess
import sys

from typer.testing import CliRunner

from benchmarks.simulation import World
from tests.fixtures.commands import tiltyard
from tests.fixtures.seasons import match, rows_of, write_csv
from tiltyard.cli.commands import application


def test_json_has_the_promised_keys(tmp_path):
    table = write_csv(tmp_path / "t.csv", rows_of(World(0, entrants=4).play_at_random(30)))
    latent = json.loads(tiltyard("rank", table, "--next", 3, "--json").stdout)
    assert all({"name", "score", "low", "high", "matches"} <= set(entrant) for entrant in latent["entrants"])
    assert [set(proposal) for proposal in latent["next"]] == [{"a", "b", "task"}] * 3
    assert sum(entrant["matches"] for entrant in latent["entrants"]) == 60
    pairwise = json.loads(tiltyard("rank", table, "--model", "bradley-terry", "--json").stdout)
    assert {each["name"]: each["strength"] for each in pairwise["entrants"]} == latent["cross_check"]["strengths"]


def test_names_stay_text_in_any_locale(tmp_path):
    table = write_csv(tmp_path / "t.csv", rows_of([match("\x1b[31m[bold]red", "Émile", [1], [0])]))
    shown = tiltyard("rank", table, "--details", "--next", 1, PYTHONIOENCODING="ascii")
    assert shown.returncode == 0, shown.stderr
    assert "\x1b" not in shown.stdout
    for text in (r"\x1b[31m[bold]red *", r"\xc9mile", "provisional", "Tasks", "Specialities", "Head to head", "Next"):
        assert text in shown.stdout


def test_bad_input_is_status_2_with_no_traceback(tmp_path):
    refused = tiltyard("rank", tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith(f"{tmp_path}: it holds no bundles.")


def test_help_lists_every_command_and_imports_none():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import tiltyard.__main__"
    shown = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True)
    assert shown.split("Commands:")[1].splitlines()[:-1] == [
        *CliRunner().invoke(application(), ["--help"], terminal_width=78).output.split("Commands:")[1].splitlines()
    ]
    assert "pydantic" not in shown.split()


def test_other_commands_and_episodes_do_not_load_the_numerical_libraries():
    script = "import sys, tiltyard.cli.commands as c, tiltyard.workflows.tournament.job\n"
    script += "c.application(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tiltyard.cli.seasons" in loaded
    assert not {"numpy", "scipy", "dask", "distributed"} & set(loaded)
    assert not [name for name in loaded if name.startswith(("tiltyard.games.", "tiltyard.sandbox.conformance"))]
