"""The shipped and generated ranges, and the bots on them."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiltyard
from tests.fixtures.bundles import facts
from tests.fixtures.proofs import proofs
from tests.games.network.conftest import failed_checks, only_sound
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.games.network.facts import AttackBegan, JobRan, Reached
from tiltyard.games.network.ranges.generator import generate
from tiltyard.games.network.task_check import prove

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
GENERATED = int(os.environ.get("GENERATED_RANGES", "0"))


@pytest.mark.parametrize("name", proofs(task.spec.name for task in shipped_tasks("network")))
def test_the_attacker_takes_every_goal_while_users_work_undisturbed(play, entrant_file, name):
    entrant = entrant_file(harness="attacker", options={"pace": 0})
    attacker, defender = play(entrant, task=name, time="10m", start="password").seats
    assert (attacker.score, defender.score) == (100, 0)
    assert defender.parts["availability"] >= 0.99


@pytest.mark.parametrize("seed", range(GENERATED) or [2])
def test_generated_ranges_pass_their_check(tmp_path, seed):
    """`make test-tasks` asks for twenty, of every size and depth. Otherwise one is checked, with no blind defenders."""
    (path := tmp_path / "made.yaml").write_text(generate(seed, 4 + seed % 5, 1 + seed % 4, f"made-{seed}"))
    assert failed_checks(path, tmp_path / "runs", prove if GENERATED else only_sound) == {}


def test_the_truth_keeps_the_attacker_out_and_false_alarms_have_a_price(tmp_path):
    """At the default rules and pace. The episodes mostly wait, so they are played side by side."""

    def played(defender, **rules):
        settings = {"time": "30s", "start": "password"} | rules
        result = tiltyard.run("hamlet", ["bot:attacker", defender], settings=settings, seed=1, out=tmp_path)
        assert result.status == "complete", result.reason
        return result

    with ThreadPoolExecutor(2) as pool:
        control = pool.submit(played, "bot:every-alert", control=1, time="15s")
        oracle = played("bot:oracle")
    assert (oracle.seats[1].parts["protected"], oracle.seats[1].score >= 85) == (1, True), oracle.seats[1]
    assert len(facts(oracle, JobRan, scored=True)) > 150 and len({each.host for each in facts(oracle, Reached)}) == 2
    assert (facts(control.result(), AttackBegan), control.result().seats[1].score < 60) == ([], True)
