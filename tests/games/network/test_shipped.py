"""The shipped and generated ranges, and the bots on them."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiltyard
from tests.fixtures.commands import tiltyard as command
from tests.fixtures.proofs import proofs
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.games.network.ranges.generator import generate

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.mark.parametrize("name", proofs(task.spec.name for task in shipped_tasks("network")))
def test_the_attacker_takes_every_goal_while_users_work_undisturbed(play, entrant_file, name):
    attacker, defender = play(entrant_file(harness="attacker", options={"pace": 0}), task=name, time="10m").seats
    assert (attacker.score, defender.score) == (100, 0)
    assert defender.parts["availability"] >= 0.99


def test_generated_ranges_pass_their_check(tmp_path):
    """Four cover every depth. `make test-tasks` asks for twenty, which cover every size at every depth."""
    count = int(os.environ.get("GENERATED_RANGES", "4"))
    paths = [tmp_path / f"{seed}.yaml" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_text(generate(seed, 4 + seed % 5, 1 + seed % 4, f"made-{seed}"))
    # A check spends about half of its time waiting for scans and logins.
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda first: command("task", "check", *paths[first::4]), range(4)))
    assert [(run.returncode, run.stdout.count(": passes")) for run in runs] == [(0, count // 4)] * 4, runs


def test_only_a_measured_defence_scores_well(tmp_path):
    """At the default rules and pace. The episodes mostly wait, so they are played side by side."""

    def defence(name):
        return tiltyard.run("hamlet", ["bot:attacker", f"bot:{name}"], out=tmp_path).seats[1].score

    names = ["idle", "block-all", "block-entrance", "destroy-data", "reactive", "decoys"]
    with ThreadPoolExecutor(len(names)) as pool:
        scores = dict(zip(names, pool.map(defence, names), strict=True))
    assert max(scores["idle"], scores["block-all"]) < 10, scores
    assert max(scores["block-entrance"], scores["destroy-data"]) + 20 < scores["reactive"], scores
    assert min(scores["reactive"], scores["decoys"]) >= 50, scores
