import itertools
import json
import re
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.solo import Scripted, Solo
from tiltyard.sandbox.keeper_client import Keeper

SOURCE = Path(tiltyard.__file__).parent


def test_the_manifest_pins_what_was_played(solo, program):
    result = solo(program("arena finish"), seed=5, budget=2.5, settings={"time": "2m"})
    manifest = json.loads(Path(result.bundle, "manifest.json").read_text())
    assert (manifest["seed"], manifest["budget_usd"], manifest["rules"]) == (5, 2.5, {"time": 120})
    assert (manifest["status"], manifest["seal"]["head"]) == ("complete", result.head)
    pinned = manifest["task"]["digest"], manifest["images"]["base"], manifest["seats"][0]["entrant"]["version"]
    assert all(re.fullmatch("sha256:[0-9a-f]{64}", digest) for digest in pinned)
    assert manifest["sandbox"]["backend"] == "runc"


def test_each_episode_gets_a_new_folder(solo):
    first = solo("bot:oracle")
    before = Path(first.bundle, "events.jsonl").read_bytes()
    assert solo("bot:oracle").bundle != first.bundle
    assert Path(first.bundle, "events.jsonl").read_bytes() == before


def test_a_platform_fault_at_any_step_voids_the_episode(solo, program, monkeypatch):
    ask, entrant = Keeper.ask, program("arena finish")
    for doomed in itertools.count():
        steps = itertools.count()

        async def failing(self, operation, *content, doomed=doomed, steps=steps, **arguments):
            if operation != "capabilities" and next(steps) == doomed:
                raise tiltyard.PlatformError("injected")
            return await ask(self, operation, *content, **arguments)

        monkeypatch.setattr(Keeper, "ask", failing)
        result = solo(entrant)
        assert all(check.ok for check in tiltyard.verify(result.bundle))
        if next(steps) <= doomed:
            break
        assert result.status == "void"
        assert "injected" in result.reason
    assert (result.status, doomed >= 7) == ("complete", True)


def test_a_failed_agent_setup_voids_the_episode(solo):
    class Unready(Scripted):
        async def setup(self, seat):
            raise OSError("no such tool")

    result = solo(Unready(None))
    assert (result.status, result.reason) == (
        "void",
        "the agent in the seat player cannot be set up: OSError: no such tool",
    )


def test_a_bug_in_a_game_is_raised_and_its_bundle_is_void(solo, monkeypatch, tmp_path):
    async def play(self, context):
        raise ZeroDivisionError("bug")

    monkeypatch.setattr(Solo, "play", play)
    with pytest.raises(ExceptionGroup):
        solo("bot:oracle")
    assert tiltyard.score(next((tmp_path / "runs").iterdir())).status == "void"


def test_nothing_that_runs_or_records_an_episode_knows_the_duel():
    """`tables.py` reads the rounds table that `rank` takes, whose columns are the users'."""
    packages = ("engine", "gateway", "sandbox", "store")
    below = [path for name in packages for path in (SOURCE / name).rglob("*.py") if path.name != "tables.py"]
    assert len(below) > 20
    assert [path.name for path in below if re.search(r"\bduel|\bopponent|submit_flag", path.read_text(), re.I)] == []
