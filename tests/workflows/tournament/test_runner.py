"""The tournament's decisions, with an executor that writes scripted bundles. test_playing.py plays real episodes."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fixtures.bundles import VAULT
from tests.fixtures.executors import Scripted
from tests.fixtures.seasons import GOLDEN, manifests, write_bundle
from tiltyard.core.errors import BadInput
from tiltyard.results.pooling import pooled
from tiltyard.results.summaries import read_summary
from tiltyard.store.journal import JOURNAL
from tiltyard.workflows.tournament import runner
from tiltyard.workflows.tournament.job import assemble
from tiltyard.workflows.tournament.resolved import SEAT_LIMITS, resolve_season
from tiltyard.workflows.tournament.season import open_season

GRID = {"tasks": ["one", "two"], "seats": {"attacker": ["bot:high", "bot:low"], "defender": ["bot:low"]}}
PAID = {"tasks": ["one"], "seats": {"attacker": ["cmd:agent"], "defender": ["bot:low"]}, "seat_budget": 2}


def seatings(executor):
    return Counter((job.task.spec.name, *(source.text for source in job.sources)) for job in executor.jobs)


def test_a_grid_plays_every_attacker_against_every_defender_on_every_task(play):
    summary = play(executor := Scripted(), **GRID, schedule={"kind": "grid", "repeats": 2})
    assert seatings(executor) == {(task, a, "bot:low"): 2 for task in GRID["tasks"] for a in ("bot:high", "bot:low")}
    assert (summary.ending, len({job.seed for job in executor.jobs})) == ("finished", 4)


def test_a_round_robin_swaps_sides_and_a_late_entrant_plays_only_its_own_matches(play):
    play(executor := Scripted(), tasks=[str(VAULT)], entrants=["bot:idle", "bot:oracle"])
    assert seatings(executor) == {("vault", "bot:idle", "bot:oracle"): 1, ("vault", "bot:oracle", "bot:idle"): 1}
    summary = play(executor := Scripted(), tasks=[str(VAULT)], entrants=["bot:idle", "bot:attacker", "bot:oracle"])
    assert [("bot:attacker" in seating) for seating in seatings(executor).elements()] == [True] * 4
    assert summary.ledger.statuses == {"complete": 6}


def test_an_adaptive_season_ends_at_its_matches_or_when_it_settles(play):
    keys = {"tasks": [str(VAULT)], "entrants": ["bot:idle", "bot:oracle"]}
    schedule = {"kind": "adaptive", "calibration": 4, "batch": 20, "settle": 50}
    short = play(Scripted(points=(1, 0, 0)), **keys, schedule=schedule | {"matches": 7})
    assert (short.ending, short.ledger.statuses) == ("finished", {"complete": 7})
    longer = play(executor := Scripted(points=(1, 0, 0)), **keys, schedule=schedule)
    assert (longer.ending, longer.ledger.statuses, len(executor.jobs)) == ("settled", {"complete": 44}, 37)


def test_running_again_plays_nothing_and_ignores_other_bundles(play, tmp_path):
    play(Scripted(), **GRID)
    write_bundle(tmp_path / "runs", "ab", (1, 0))
    shutil.copytree(next((tmp_path / "runs").glob("*-one-*")), tmp_path / "runs" / "copy")
    summary = play(executor := Scripted(), **GRID)
    assert (executor.jobs, summary.ledger.statuses) == ([], {"complete": 4})


def test_a_void_episode_is_retried_up_to_its_attempts_and_each_is_kept(play, tmp_path):
    keys = {"tasks": ["one"], "entrants": ["bot:low"]}
    assert play(Scripted(["void"]), **keys, attempts=2).abandoned == 1
    assert play(executor := Scripted(), **keys, attempts=2).abandoned == 1
    assert not executor.jobs
    assert play(Scripted(), **keys, attempts=3).abandoned == 0
    kept = sorted((found["attempt"], found["status"]) for found in manifests(tmp_path / "runs"))
    assert kept == [(1, "void"), (2, "void"), (3, "complete")]


def test_failure_after_failure_stops_the_season(play):
    summary = play(executor := Scripted(["void"]), **GRID, schedule={"kind": "grid", "repeats": 50})
    assert summary.ending == "failing"
    assert 20 <= len(executor.jobs) <= 21


def test_each_machine_takes_its_own_share(play):
    play(executor := Scripted(machines=3), **GRID)
    assert executor.most_at_once == 3


def test_the_budget_goes_by_real_cost_and_can_be_raised(play):
    keys = PAID | {"schedule": {"kind": "grid", "repeats": 8}}
    summary = play(executor := Scripted(), **keys, budget=5)
    assert (summary.ending, summary.ledger.spent_usd, {job.budget for job in executor.jobs}) == ("budget", 4, {2})
    summary = play(Scripted(), **keys, budget=50)
    assert (summary.ending, summary.ledger.spent_usd) == ("finished", 8)


def test_a_lost_attempt_is_charged_its_ceiling_for_good(play):
    assert play(Scripted(["lost", "complete"]), **PAID, budget=9).ledger.spent_usd == 3
    ledger = play(Scripted(), **PAID, budget=9).ledger
    assert (ledger.spent_usd, ledger.lost) == (3, 1)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    budget=st.floats(0, 12),
    endings=st.lists(st.sampled_from(["complete", "void", "interrupted", "lost"]), min_size=1, max_size=5),
    points=st.lists(st.integers(0, 200), min_size=1, max_size=5),
    machines=st.integers(1, 4),
)
def test_the_budget_is_never_passed_and_nothing_completes_twice(play, tmp_path, budget, endings, points, machines):
    executor, out = Scripted(endings, points, machines), Path(tempfile.mkdtemp(dir=tmp_path))
    for _ in range(2):
        summary = play(executor, out, **PAID, budget=budget, attempts=2, schedule={"kind": "grid", "repeats": 4})
    assert executor.paid - 1e-6 <= summary.ledger.spent_usd <= budget + 1e-6
    assert summary.ending != "budget" or summary.ledger.spent_usd + 2 > budget
    assert max(Counter(found["seed"] for found in manifests(out, "complete")).values(), default=1) == 1
    assert len({(job.seed, job.attempt) for job in executor.jobs}) == len(executor.jobs)


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"rules": {"time": 5}}, "the rule time"),
        ({"seed": 1}, "the seed"),
        *(({key: 3}, key) for key in SEAT_LIMITS),
    ],
)
def test_a_folder_refuses_a_season_that_has_changed(play, change, what):
    play(Scripted(), **PAID, budget=9)
    with pytest.raises(BadInput, match=f"{what} has changed.*--out"):
        play(Scripted(), **PAID | change, budget=9)


def test_a_folder_refuses_an_entrant_or_a_task_that_was_edited(play, tmp_path):
    play(Scripted(), **PAID, budget=9)
    (tmp_path / "agent").write_text("#!/bin/sh\nexit\n")
    with pytest.raises(BadInput, match="the entrant cmd:agent has changed"):
        play(Scripted(), **PAID, budget=9)
    (tmp_path / "one" / "notes").touch()
    with pytest.raises(BadInput, match="the task one has changed"):
        play(Scripted(), **PAID, budget=9)


def test_a_dry_run_estimates_what_remains_and_writes_nothing(play, tmp_path):
    keys = PAID | {"schedule": {"kind": "grid", "repeats": 5}, "rules": {"time": "55s"}}
    found = play(Scripted(), dry=True, **keys, budget=100)
    assert (found.episodes, found.at_once, found.seconds, found.ceiling_usd) == (5, 2, 180, 30)
    assert not (tmp_path / "runs").exists()
    play(Scripted(), **keys, budget=3)
    found = play(Scripted(), dry=True, **keys, budget=3)
    assert (found.episodes, found.finished, found.ceiling_usd, found.within_budget) == (3, 2, 1, False)


@pytest.mark.parametrize(("name", "spent"), [(JOURNAL, 3), ("tournament-2.jsonl", 2.5)])
def test_the_golden_folders_resume_where_they_stopped(tmp_path, priced, name, spent):
    shutil.copy(GOLDEN / name, tmp_path / JOURNAL)

    async def work():
        resolved = await resolve_season(open_season(GOLDEN / "season.yaml"), executor, "runc")
        return await runner.run_tournament(resolved, executor, tmp_path, None, runner.SeasonProgress())

    executor = Scripted(points=(0,))
    ledger = anyio.run(work).ledger
    assert (ledger.spent_usd, ledger.lost, sorted(job.attempt for job in executor.jobs)) == (spent, 2, [1, 1, 2, 2])


def test_a_season_begun_before_there_were_limits_of_turns_cannot_gain_one(play, tmp_path):
    play(Scripted(), **PAID, budget=9)
    lines = (path := tmp_path / "runs" / JOURNAL).read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if '"turns"' not in line and '"tokens"' not in line))
    with pytest.raises(BadInput, match=r"turns has changed.*was not set, and is now 5"):
        play(Scripted(), **PAID, budget=9, turns=5)
    assert play(Scripted(), **PAID, budget=9).ending == "finished"


def test_limits_of_turns_and_tokens_reach_the_episode(play):
    play(executor := Scripted(), **PAID, budget=9, turns=5, tokens=7000)
    episode = assemble(executor.jobs[0])
    assert (episode.turns, episode.tokens) == (5, 7000)


def test_pooling_notes_mixed_limits(tmp_path):
    played = [read_summary(write_bundle(tmp_path, "ab", (1, 0), turns=turns, tokens=9)) for turns in (5, None)]
    assert pooled(played).notes == [
        "These episodes were played under different settings, and are pooled (turns: 5, null)."
    ]
