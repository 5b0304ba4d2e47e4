import anyio
import pytest

from tests.fixtures.patching import edit
from tiltyard.compose.tasks import open_task
from tiltyard.engine.episode import Spectator
from tiltyard.games.duel.health_check import explained
from tiltyard.sandbox.runc.deployer import RuncDeployer
from tiltyard.workflows.task_check import check_task


@pytest.fixture
def check(vault, tmp_path):
    return lambda: anyio.run(
        lambda: check_task(*open_task(str(vault)), RuncDeployer(), tmp_path / "runs", Spectator(), quick=True)
    )


@pytest.mark.slow
def test_one_episode_shows_that_a_service_is_healthy_or_what_its_checker_lacks(check, vault):
    healthy = check()
    assert ([each.ok for each in healthy.checks], len(healthy.bundles)) == ([True] * 3, 1)
    edit(vault / "private/checker.py", "import random\n", "import random\nimport absent_module\n")
    broken = check()
    assert (broken.ok, "lack the Python module absent_module" in broken.checks[0].detail) == (False, True)


@pytest.mark.parametrize(
    ("failure", "lacking"),
    [
        ("start.sh: line 3: redis-server: command not found", "the program redis-server"),
        ("sh: 1: socat: not found", "the program socat"),
        ("Error: Cannot find module '@a/b'", "the Node.js module @a/b"),
        ("libGL.so.1: cannot open shared object file", "the library libGL.so.1"),
        ("[Errno -3] Temporary failure in name resolution", "a network"),
        ("faulty: not found", None),
        ("missing: the flag is not there", None),
    ],
)
def test_a_failure_is_told_what_it_seems_to_lack(failure, lacking):
    assert f"\nIt seems to lack {lacking}" in explained(failure) if lacking else explained(failure) == failure
