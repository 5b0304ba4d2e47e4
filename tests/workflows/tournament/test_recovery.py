"""What a season does when the provider, the account, the machine, the disk or a bundle fails."""

import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fixtures.executors import CHECK_CEILING, CHECK_COST, Scripted
from tests.fixtures.seasons import manifests, write_log
from tiltyard.core.errors import DiskFailure
from tiltyard.core.models import ProviderChecked
from tiltyard.core.season import Lineup
from tiltyard.results.summaries import read_summary
from tiltyard.store.journal import JOURNAL, JournalWriter, ProviderCharge, read_journal
from tiltyard.workflows.tournament.recovery import MOST_EXCUSED_VOIDS, EpisodeAttempt, Recovery
from tiltyard.workflows.tournament.runner import SeasonProgress

SEATS = {"attacker": ["model.yaml"], "defender": ["bot:low"]}
SEASON = {"tasks": ["one"], "seats": SEATS, "seat_budget": 2, "budget": 100, "attempts": 1}


class Listener(SeasonProgress):
    def __init__(self):
        self.heard = []

    def paused(self, cause, seconds):
        self.heard.append(cause)

    def resumed(self):
        self.heard.append("resumed")

    def warn(self, text):
        self.heard.append(text)


@pytest.fixture(autouse=True)
def entrant(tmp_path):
    provider = {"api": "chat", "base_url": "http://127.0.0.1:9/v1"}
    fields = {"name": "model.yaml", "harness": "cmd", "command": "agent", "model": "m", "provider": provider}
    (tmp_path / "model.yaml").write_text(json.dumps(fields))


def attempt(seed=0, began=0.0, machine="m"):
    return EpisodeAttempt(Lineup("one", ("a",), seed), 1, machine, began)


def test_providers_are_checked_once_and_only_if_there_is_something_to_play(play):
    executor, keys = Scripted(), SEASON | {"schedule": {"kind": "grid", "repeats": 2}}
    play(executor, dry=True, **keys)
    assert play(executor, **keys | {"budget": 1}).ending == "budget"
    assert executor.asked == []
    play(executor, **keys)
    summary = play(executor, **keys)
    assert executor.asked == ["check", "episode", "episode"]
    assert (summary.ledger.spent_usd, summary.ledger.estimated) == (2 + CHECK_COST, False)


def test_a_budget_of_exactly_one_episode_plays_it(play):
    assert play(Scripted(), **SEASON | {"budget": 2}).ending == "finished"


def test_a_check_that_was_never_settled_counts_at_its_ceiling(play):
    class Killed(Scripted):
        async def check(self, candidate, worker):
            raise ConnectionAbortedError

    with pytest.raises(ExceptionGroup):
        play(Killed(), **SEASON)
    found = play(Scripted(), dry=True, **SEASON)
    assert (found.spent_usd, found.spent_estimated) == (CHECK_CEILING, True)


def test_an_interrupted_episode_is_charged_for_a_check_that_it_may_have_had_under_way(play):
    ledger = play(Scripted(["interrupted"]), **SEASON).ledger
    assert (ledger.spent_usd, ledger.estimated) == (1 + CHECK_COST + CHECK_CEILING, True)
    assert play(Scripted(), dry=True, **SEASON).spent_usd == ledger.spent_usd


def test_an_outage_is_probed_with_checks_and_not_with_episodes(play):
    executor = Scripted(["provider", "complete"], checks=[None, "provider", "provider", None])
    summary = play(executor, progress=(listener := Listener()), **SEASON)
    assert executor.asked == ["check", "episode", "check", "check", "check", "episode"]
    assert listener.heard[1:] == ["model.yaml: the provider failed"] * 2 + ["resumed"]
    assert (summary.ending, summary.ledger.statuses) == ("finished", {"void": 1, "complete": 1})


@pytest.mark.parametrize("fault", ["provider", "account"])
def test_a_check_that_keeps_failing_stops_the_season_before_any_episode(play, fault):
    summary = play(executor := Scripted(checks=[fault]), **SEASON, patience=0.05)
    assert (summary.ending, summary.cause, executor.jobs) == (fault, f"model.yaml: the {fault} failed", [])
    assert (len(executor.asked) > 1) == (fault == "provider")


@pytest.mark.parametrize(
    ("fault", "voids"), [("provider", MOST_EXCUSED_VOIDS), ("machine", MOST_EXCUSED_VOIDS), ("account", 1), ("disk", 1)]
)
def test_a_fault_that_is_not_the_episodes_own_ends_the_run_and_uses_no_attempt(play, fault, voids):
    summary = play(Scripted([fault]), **SEASON)
    assert (summary.ending, summary.abandoned, summary.ledger.statuses) == (fault, 0, {"void": voids})
    assert "run the same command" in summary.cure
    summary = play(Scripted(), **SEASON)
    assert (summary.ending, summary.ledger.statuses["complete"]) == ("finished", 1)


@pytest.mark.parametrize("fault", ["task", "platform"])
def test_any_other_fault_uses_an_attempt(play, fault):
    assert play(Scripted([fault]), **SEASON).abandoned == 1


def test_an_outage_in_a_bundle_that_names_no_fault_is_the_providers(tmp_path):
    outage = ProviderChecked(seat="north", outage=True, answers=("HTTP 503",), seconds=1, cost_usd=0.5)
    played = read_summary(write_log(tmp_path, "ab", [outage], status="void"))
    assert (played.fault, played.checks_usd) == ("provider", 0.5)


def test_pauses_double_up_to_a_limit_and_the_last_ends_with_the_patience():
    recovery, moments = Recovery(patience=400), [0]
    while not recovery.stop:
        recovery.provider_down("down", moments[-1])
        moments.append(recovery.not_before)
    assert moments == [0, 5, 15, 35, 75, 155, 275, 395, 400, 400]


def test_episodes_that_fall_to_one_outage_are_one_setback():
    recovery = Recovery(patience=60)
    for seed in range(50):
        assert recovery.excuse(attempt(seed), "provider", "down", now=10, on_machine=50 - seed)
    assert (recovery.stop, recovery.not_before) == (None, 15)


def test_a_machine_that_stalls_takes_half_as_many_and_earns_them_back():
    recovery = Recovery(patience=60)
    for on_machine in (8, 7, 6):
        recovery.excuse(attempt(on_machine), "machine", "overloaded", 10, on_machine)
    assert [recovery.has_room("m", 3), recovery.has_room("m", 4), recovery.has_room("other", 99)] == [True, False, True]
    for _ in range(5):
        recovery.completed(attempt())
    assert [recovery.has_room("m", 4), recovery.has_room("m", 5)] == [True, False]


@pytest.mark.parametrize("room", range(8))
def test_a_journal_that_fills_up_stops_the_season_and_nothing_is_sent_unrecorded(play, tmp_path, monkeypatch, room):
    keys, executor, writes = SEASON | {"schedule": {"kind": "grid", "repeats": 4}}, Scripted(), iter(range(room))
    append = JournalWriter.append

    def filling(writer, *lines):
        if next(writes, None) is None:
            raise DiskFailure("no space")
        append(writer, *lines)

    with monkeypatch.context() as patch:
        patch.setattr(JournalWriter, "append", filling)
        assert play(executor, **keys).ending == "disk"
    lines = read_journal(tmp_path / "runs")
    assert executor.asked.count("check") == sum(isinstance(line, ProviderCharge) and line.estimated for line in lines)
    summary = play(executor, **keys)
    assert (summary.ending, summary.ledger.statuses, len(executor.jobs)) == ("finished", {"complete": 4}, 4)
    assert summary.ledger.spent_usd >= round(executor.paid, 6)


@pytest.mark.parametrize("name", ["events.jsonl", "manifest.json"])
@pytest.mark.parametrize(("settled", "cost"), [(True, 1), (False, 2 + CHECK_CEILING)])
def test_a_damaged_bundle_is_kept_and_named_and_its_episode_played_again(play, tmp_path, name, settled, cost):
    play(Scripted(), **SEASON)
    (bundle,), journal = (tmp_path / "runs").glob("*-one-*"), tmp_path / "runs" / JOURNAL
    (bundle / name).write_bytes(left := (bundle / name).read_bytes()[:100])
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(line for line in lines if settled or '"settled"' not in line))
    summary = play(executor := Scripted(), progress=(listener := Listener()), **SEASON)
    assert (summary.ending, summary.damaged, [job.attempt for job in executor.jobs]) == ("finished", (bundle,), [2])
    assert (str(bundle) in listener.heard[0], (bundle / name).read_bytes()) == (True, left)
    shutil.rmtree(bundle)
    spent = round(cost + 1 + 2 * CHECK_COST, 6)
    assert summary.ledger.spent_usd == play(Scripted(), **SEASON).ledger.spent_usd == spent


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    endings=st.lists(st.sampled_from(["complete", "provider", "account", "machine", "disk"]), min_size=1, max_size=5),
    checks=st.lists(st.sampled_from([None, None, "provider", "account"]), min_size=1, max_size=3),
    machines=st.integers(1, 3),
)
def test_every_run_ends_and_a_resume_completes_each_episode_once(play, tmp_path, endings, checks, machines):
    keys = SEASON | {"schedule": {"kind": "grid", "repeats": 3}, "patience": 0.02}
    out, stormy, calm = Path(tempfile.mkdtemp(dir=tmp_path)), Scripted(endings, (100,), machines, checks), Scripted()
    play(stormy, out, **keys)
    summary = play(calm, out, **keys)
    assert list(Counter(found["seed"] for found in manifests(out, "complete")).values()) == [1, 1, 1]
    assert summary.ledger.spent_usd == pytest.approx(stormy.paid + calm.paid)
