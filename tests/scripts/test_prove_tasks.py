import pytest

from scripts import prove_tasks
from scripts.prove_tasks import main, prove, prove_all
from tiltyard.store.tasks import shipped


@pytest.mark.parametrize(
    ("allowance", "started", "last_line"),
    [
        (0, "ab", 'Not proved, for lack of time (2). Run: make test-tasks TASKS="d c"'),
        (3, "abd", 'Not proved, for lack of time (1). Run: make test-tasks TASKS="c"'),
        (4, "abdc", "Proved (4): a b d c"),
    ],
)
def test_the_allowance_leaves_only_due_tasks_and_names_them(allowance, started, last_line, capsys, monkeypatch):
    monkeypatch.setattr(prove_tasks, "WORKERS", 1)
    ran = []
    assert prove_all(["a", "b"], ["d", "c"], allowance, lambda name: not ran.append(name), clock=lambda: len(ran))
    assert ("".join(ran), capsys.readouterr().out.splitlines()[-1]) == (started, last_line)


def test_one_failed_proof_fails_the_run_and_stops_no_other(capsys):
    assert not prove_all(["a"], ["b", "c"], float("inf"), lambda name: name != "b")
    assert capsys.readouterr().out == "Proved (2): a c\nFAILED (1): b\n"


@pytest.mark.slow
def test_a_task_is_judged_by_its_own_tests_and_fails_if_it_has_none(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\nfrom tests.fixtures.proofs import proofs\n"
        "@pytest.mark.parametrize('name', proofs(['is-sound', 'broken']))\n"
        "def test_it(name): assert name == 'is-sound'\n"
    )
    assert [prove(name, tmp_path) for name in ("is-sound", "broken", "unproved")] == [True, False, False]


def test_a_proof_that_outlasts_its_time_is_stopped_and_named(tmp_path, capsys):
    assert prove_all([], ["heavy"], 60, lambda name: prove(name, tmp_path, seconds=0))
    assert capsys.readouterr().out.endswith('lack of time (1). Run: make test-tasks TASKS="heavy"\n')


def test_a_misspelt_task_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["lokcers"])
    assert '"lockers"' in capsys.readouterr().err


def test_with_no_time_at_all_a_task_of_each_game_is_still_proved(monkeypatch, capsys):
    games = []
    monkeypatch.setattr(
        prove_tasks, "prove", lambda name, tests, seconds: seconds is None and not games.append(tests.name)
    )
    assert main(["--changed", "--base=", "--minutes=0"]) == 0
    assert set(games) == {folder.parent.name for folder in shipped().values()}
    assert f"Proved ({len(games)})" in capsys.readouterr().out
