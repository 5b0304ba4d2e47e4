import itertools
import os
import shutil
import textwrap

import pytest
from hypothesis import settings

import tiltyard
from benchmarks import engine
from tests.fixtures.allowance import LEFT
from tests.fixtures.bundles import VAULT
from tests.fixtures.engine import Registry
from tiltyard.compose import plugins
from tiltyard.sandbox import system
from tiltyard.store.tasks import shipped

pytest_plugins = ["tests.fixtures.providers", "tests.fixtures.stalls"]
settings.register_profile("quick", max_examples=100, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# No test may ask a registry that it did not start.
os.environ["TILTYARD_REGISTRIES"] = "127.0.0.1"


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """`make test-tasks` looks for a task's proofs only among its game's tests, so any other would never run."""
    homes = {name: config.rootpath / "tests/games" / folder.parent.name for name, folder in shipped().items()}
    for item in items:
        if (proof := item.get_closest_marker("proof")) and homes.get(proof.kwargs["task"]) not in item.path.parents:
            raise pytest.UsageError(f"{item.nodeid}: a proof must name a shipped task, and be in tests/games/GAME")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed one, unless the time for tests has run out."""
    report = yield
    if report.skipped and os.environ.get("CI") and LEFT not in report.longreprtext:
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def running_engine():
    if os.geteuid():
        pytest.skip("a Docker engine needs root")
    with engine.shared(system.cache("test-engine")) as docker:
        yield docker


@pytest.fixture
def docker_engine(running_engine, monkeypatch):
    """`--backend docker` uses an engine of the tests' own. It has no registry, so `tag` names an image for FROM."""
    monkeypatch.setenv("DOCKER_HOST", running_engine.env["DOCKER_HOST"])
    monkeypatch.setenv("PATH", f"{running_engine.programs}:{os.environ['PATH']}")
    return Registry(running_engine)


@pytest.fixture
def program(tmp_path):
    """Makes a `cmd:` entrant from a script."""
    numbers = itertools.count()

    def make(script, interpreter="/bin/bash"):
        path = tmp_path / f"agent{next(numbers)}"
        path.write_text(f"#!{interpreter}\n{textwrap.dedent(script)}\n")
        return f"cmd:{path}"

    return make


@pytest.fixture
def solo(tmp_path, monkeypatch):
    """Plays the one-seat test game."""
    monkeypatch.setitem(plugins.BUILT_IN["game"], "solo", "tests.fixtures.solo:Solo")
    (task := tmp_path / "solo").mkdir()
    (task / "task.yaml").write_text("game: solo\nname: solo\n")
    return lambda entrant, **options: tiltyard.run(task, [entrant], out=tmp_path / "runs", **options)


@pytest.fixture
def duel(tmp_path):
    """Plays a duel whose rounds end when both seats say so, so that nothing depends on the machine's speed."""

    def play(north, south, task=VAULT, **rules):
        settings = {"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30, "early_end": True} | rules
        return tiltyard.run(task, [north, south], settings=settings, out=tmp_path / "runs")

    return play


@pytest.fixture
def vault(tmp_path):
    """A copy of the test task, to spoil."""
    return shutil.copytree(VAULT, tmp_path / "vault")


@pytest.fixture
def solo_task(solo, tmp_path):
    return tmp_path / "solo"


@pytest.fixture
def counting_task(solo_task, monkeypatch):
    monkeypatch.setitem(plugins.BUILT_IN["game"], "solo", "tests.fixtures.driving:Counting")
    return solo_task
