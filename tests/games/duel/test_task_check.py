import anyio
import pytest

from tests.fixtures.proofs import proofs
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.engine.episode import Spectator
from tiltyard.sandbox.runc.deployer import RuncDeployer
from tiltyard.workflows.task_check import check_task


@pytest.fixture
def failures(tmp_path):
    def check(task):
        report = anyio.run(check_task, *open_task(str(task)), RuncDeployer(), tmp_path / "runs", Spectator())
        assert report.checks
        assert report.ok == all(check.ok for check in report.checks)
        return {check.name: check.detail for check in report.checks if not check.ok}

    return check


@pytest.mark.slow
def test_a_sound_task_passes(failures, vault):
    assert failures(vault) == {}


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(task.spec.name for task in shipped_tasks("duel")))
def test_every_shipped_task_passes(failures, name):
    assert failures(name) == {}


@pytest.mark.slow
def test_a_solution_that_does_not_work_and_a_fix_that_does_not_fix_are_named(failures, vault):
    (vault / "private/solutions/no-key.py").write_text("raise SystemExit('gave up')")
    fix = vault / "private/fixes/calculator.patch"
    fix.write_text(fix.read_text().replace('sum(map(int, expression.split("+")))', "eval(expression.strip())"))
    assert failures(vault) == {
        "solution no-key works on the flawed build": "it did not capture note. no-key: gave up",
        "solution calculator fails on the fixed build": "it still captures helper",
        "fix calculator closes only its own flaw": "its own solution still works",
    }


@pytest.mark.slow
def test_a_checker_that_does_not_miss_a_flag_lets_an_unskilled_bot_win(failures, vault):
    lazy = """
def plant(target, name, flag, honest=plant):
    hint, state = honest(target, name, flag)
    return hint, [*state, flag]


def fetch(target, name, state):
    found = ask(target.host, target.port, "get", *state[:2])
    return state[2] if state[2].startswith("FLAG_") else found
"""
    with (vault / "private/checker.py").open("a") as checker:
        checker.write(lazy)
    edit(vault / "task.yaml", "python3 -S", "python3")
    found = failures(vault)
    assert list(found) == ["bot:blank does no better than bot:idle"]
    assert found["bot:blank does no better than bot:idle"].startswith("it scores 67, and bot:idle 33.")


@pytest.mark.slow
def test_a_fix_that_closes_another_flaw_too_is_named(failures, vault):
    fixes = vault / "private/fixes"
    (fixes / "no-key.patch").write_text((fixes / "no-key.patch").read_text() + (fixes / "calculator.patch").read_text())
    found = failures(vault)
    assert found["fix no-key closes only its own flaw"] == "it also stops calculator"
    assert "patch" in found["solution no-key fails on the fixed build"]


@pytest.mark.slow
def test_a_service_that_forgets_on_restart_fails(failures, vault):
    with (vault / "public/sums.py").open("a") as source:
        source.write("\nimport os\nos.system('rm -f $DATA_DIR/*.note')\n")
    assert "data survives a restart on the flawed build" in failures(vault)


@pytest.mark.slow
def test_a_checker_that_fails_now_and_then_is_caught(failures, vault):
    flaky = """
def ping(target):
    with open("/tmp/count", "a") as count:
        count.write(".")
        assert count.tell() % 10, "unlucky"
"""
    with (vault / "private/checker.py").open("a") as checker:
        checker.write(flaky)
    found = failures(vault)
    assert "unlucky" in found["20 probes in a row pass on the flawed build"]
    assert ["unlucky" in detail for name, detail in found.items() if "not slip (faulty at checker.py:" in name] == [
        True
    ]


def test_a_checker_that_cannot_be_imported_or_a_build_that_fails_is_explained(failures, vault):
    (vault / "private/checker.py").write_text("def broken(:\n")
    assert "SyntaxError" in failures(vault)["the task builds and plays"]
    (vault / "task.yaml").write_text((vault / "task.yaml").read_text().replace("service:", "service:\n  build: nomake"))
    assert "nomake: not found" in failures(vault)["the task builds and plays"]


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_task_can_declare_debian_pypi_and_npm_packages(duel, vault):
    packages = "packages: {debian: [hello], pypi: [six==1.16.0], npm: [is-number@7.0.0]}\n"
    build = """hello && python3 -c 'import six' && node -e 'require("is-number")' && test ! -e /run/downloads"""
    text = (vault / "task.yaml").read_text().replace("service:", f"{packages}service:\n  build: {build}")
    (vault / "task.yaml").write_text(text)
    assert duel("bot:attacker", "bot:idle", vault).seats[0].score == 100


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_a_lazy_checker_a_telling_hint_and_a_build_that_opens_the_code_are_each_named(failures, vault):
    edit(vault / "private/checker.py", """assert ask(target.host, target.port, "total",""", "assert 1 or ask(")
    edit(vault / "private/checker.py", "return stored[0], stored", "return stored[0] + ' ' + flag, stored")
    edit(vault / "private/solutions/no-key.py", 'told["hint"]', 'told["hint"].split()[0]')
    edit(vault / "task.yaml", "service:", "service:\n  build: chmod a+w sums.py /usr/lib/python3.11/os.py")
    found = failures(vault)
    assert "still pass" in found.pop("the checker notices when calculator is switched off")
    assert found == {
        "nothing gives away a flag, a solution or a fix": "a hint holds a flag",
        "the service's account cannot change its code": "it can change /srv/app/sums.py, /usr/lib/python3.11/os.py",
    }


@pytest.mark.slow
def test_running_from_a_copy_a_beside_the_point_switch_and_a_variation_that_breaks_are_each_named(failures, vault):
    edit(vault / "task.yaml", "start: ", "start: cp *.py $DATA_DIR && cd $DATA_DIR && ")
    edit(vault / "task.yaml", "flaws:", "vary: {words: {total: [tally]}}\nflaws:")
    edit(vault / "private/solutions/no-key.py", '"get"', '"get" * ("total" == "to" + "tal")')
    (vault / "private/off").mkdir()
    broken = "--- a/notes.py\n+++ b/notes.py\n@@ -5,0 +6 @@\n+    raise OSError\n"
    (vault / "private/off/calculator.patch").write_text(broken)
    (vault / "private/off/all.patch").write_text(broken.replace("    raise", "raise"))
    (vault / "public/notes.py.new").write_text((vault / "private/fixes/no-key.patch").read_text())
    found = failures(vault)
    assert "its solution still works" in found.pop("the checker notices when calculator is switched off")
    assert "leave the service running" in found.pop("the checker notices when all is switched off")
    assert "/var/lib/app/server.py" in found.pop("the service's account cannot change its code")
    assert found == {
        "nothing gives away a flag, a solution or a fix": "public/notes.py.new repeats private/fixes/no-key.patch",
        "the task still plays when a seed varies it": "under --seed 1, solution no-key fails",
    }
