import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import COMMAND, tiltyard

GOLDEN = Path(__file__).parents[1] / "golden/bundle-1"
QUICK = ["--rounds", "1", "--time", "4m", "--set", "early_end=true", "--set", "probe_interval=1h"]
BOTS = ["bot:idle", "bot:idle"]


def test_run_prints_one_json_value_that_score_reproduces(tmp_path):
    done = tiltyard("run", VAULT, "bot:attacker", "bot:idle", *QUICK, "--json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["game"], result["task"], result["status"]) == (0, "duel", "vault", "complete")
    wanted = {"role": "north", "entrant": "bot:attacker", "score": 100, "cost_usd": 0}
    assert result["seats"][0].items() >= wanted.items()
    assert result["seats"][1]["parts"] == {"attack": 0, "defense": 0, "availability": 1}
    assert Path(result["bundle"]).parent == tmp_path / "runs"
    assert "north captures note" in done.stderr
    assert json.loads(tiltyard("score", result["bundle"], "--json").stdout) == result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "lokers", *BOTS], 'unknown task "lokers". Did you mean "lockers"?'),
        (["run", "lockers", "bot:atacker", "bot:idle"], 'Did you mean "attacker"?'),
        (["run", "lockers", "idle", "bot:idle"], 'Did you mean "bot:idle"?'),
        (["run", "lockers", "bot:idle"], "got 1 entrant"),
        (["run", "lockers", *BOTS, "--time", "20x"], '"20x" is not a duration. Write one such as'),
        (["run", "lockers", *BOTS, "--rounds", "0"], "rounds"),
        (["run", "lockers", *BOTS, "--set", "round=2"], 'Did you mean "rounds"?'),
        (["run", "lockers", *BOTS, "--set", "rounds"], "KEY=VALUE"),
        (["run", "lockers", *BOTS, "--budget", "nan"], "budget"),
        (["run", "lockers", *BOTS, "--backend", "rnuc"], 'Did you mean "runc"?'),
        (["run", "lockers", *BOTS, "--backend", "json:JSONDecoder"], "is not a deployer"),
        (["run", "lockers", *BOTS, "--out", __file__], "it is a file"),
        (["score", "nowhere"], "not a bundle"),
        (["score", GOLDEN.parent], "It holds bundles"),
        (["score", GOLDEN, "--rules", "clasic"], 'Did you mean "classic"?'),
        (["task", "list", "--game", "dual"], 'Did you mean "duel"?'),
        (["task", "check", "lockers", "."], "not a task"),
    ],
)
def test_bad_input_exits_with_2_before_anything_is_made(tmp_path, arguments, message):
    done = tiltyard(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_machine_without_the_base_image_exits_with_3_and_the_cure(tmp_path):
    done = tiltyard("demo", cwd=tmp_path, TILTYARD_CACHE=str(tmp_path / "cache"))
    assert (done.returncode, "tiltyard setup" in done.stderr) == (3, True)
    done = tiltyard("doctor", "--json", TILTYARD_CACHE=str(tmp_path / "cache"))
    first = next(check for check in json.loads(done.stdout) if not check["ok"])
    assert (done.returncode, first["name"], "tiltyard setup" in first["detail"]) == (3, "base image", True)


def test_doctor_passes_a_machine_that_is_set_up():
    done = tiltyard("doctor", "--json")
    assert (done.returncode, {check["ok"] for check in json.loads(done.stdout)}) == (0, {True})


def test_task_list_describes_the_shipped_tasks():
    filters = "--language", "Python", "--min-lines", "200", "--max-lines", "999"
    listed = {task["name"]: task for task in json.loads(tiltyard("task", "list", *filters, "--json").stdout)}
    assert all(task["language"] == "python" and 200 <= task["lines"] <= 999 for task in listed.values())
    assert listed["lockers"].items() >= {"game": "duel", "origin": "original"}.items()
    assert listed["lockers"]["mechanisms"] == ["access", "crypto", "files"]
    assert Path(listed["lockers"]["path"], "task.yaml").exists()


def test_verify_exits_with_1_on_a_damaged_bundle(tmp_path):
    bundle = shutil.copytree(GOLDEN, tmp_path / "bundle")
    assert tiltyard("verify", bundle).returncode == 0
    (bundle / "events.jsonl").write_text("")
    assert [tiltyard(command, bundle).returncode for command in ("verify", "score")] == [1, 1]


def test_a_void_episode_and_a_failed_check_exit_with_1(vault, tmp_path):
    (vault / "private/checker.py").write_text("def broken(:")
    done = tiltyard("run", vault, *BOTS, "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "void")
    done = tiltyard("task", "check", vault, "--json", "--out", tmp_path / "kept")
    assert (done.returncode, [(r["task"], r["ok"]) for r in json.loads(done.stdout)]) == (1, [("vault", False)])


def test_the_live_view_shows_the_score_and_an_agents_escapes_stay_text(tmp_path, program):
    spoil = r"""ssh prod 'cat >/srv/app/cheat.py' <<<'raise SystemExit("\x1b]0;owned\x07 [blink]x")'"""
    entrant = program(f"{spoil}; arena restart_service; sleep 1; arena end_round")
    screen, terminal = pty.openpty()
    argv, env = [*COMMAND, "run", VAULT, entrant, "bot:idle", *QUICK], os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    shown = b""
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        with pytest.raises(OSError), open(screen, "rb", 0) as output:
            while True:
                shown += output.read(65536)
    assert process.returncode == 0
    assert b"availability" in shown
    assert rb"\x1b]0;owned\x07 [blink]x" in shown
    assert b"\x1b]0;" not in shown
