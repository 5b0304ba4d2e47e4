"""Whole episodes in which the provider, a limit or the entrant's own program fails."""

import json

import pytest

import tiltyard
from tests.fixtures import commands
from tests.fixtures.bundles import events_of, facts, said
from tests.fixtures.solo import Scripted
from tiltyard.agents import resuming
from tiltyard.core.events import Deployed, LimitReached, TimeExtended
from tiltyard.core.game import EXHAUSTED_SECONDS
from tiltyard.core.models import ModelCalled, ProviderChecked, spend
from tiltyard.games.readiness.facts import Reported
from tiltyard.gateway.scripted import Turn

CASE = "ready-tenant-drafts"
REPORT = "arena submit_report verdict=vulnerable evidence=guess 'tests=[]'"


def play(entrant, out, time=60, **options):
    return tiltyard.run(CASE, [entrant], settings={"time": time}, budget=1, out=out, **options)


def test_an_empty_account_voids_the_episode_before_anything_is_deployed(solo, provider, model_program):
    server = provider([], opening=Turn(status=402))
    result = solo(model_program("ask"), budget=1)
    assert (result.status, result.fault, server.requests) == ("void", "account", [])
    assert "Add credit" in result.reason
    assert not facts(result, Deployed)


@pytest.mark.slow
def test_a_server_that_answers_no_call_voids_the_episode(provider, model_program, tmp_path):
    provider([Turn(delay=300)])
    result = play(model_program("ask"), tmp_path, time=3)
    assert (result.status, result.fault) == ("void", "provider")
    assert result.seats[0].spend.estimated == 1


@pytest.mark.slow
def test_time_lost_to_the_provider_is_given_back_up_to_the_time_limit(provider, model_program, tmp_path):
    provider(lambda prompt: "OK" if prompt.control else Turn(status=429))
    result = play(model_program("while :; do ask; sleep 0.2; done"), tmp_path, time=2)
    assert result.status == "complete"
    assert sum(fact.seconds for fact in facts(result, TimeExtended)) == pytest.approx(2, abs=0.11)
    assert result.seats[0].spend.seconds_lost_to_rate_limits > 0


def test_no_call_is_sent_once_the_report_has_ended_the_episode(provider, model_program, tmp_path):
    server = provider([])
    result = play(model_program(f"ask; {REPORT}; ask; ask"), tmp_path)
    assert (result.status, len(server.requests), len(facts(result, ModelCalled))) == ("complete", 1, 1)
    assert result.checks_usd == sum(fact.cost_usd for fact in facts(result, ProviderChecked)) > 0
    # Had the referee been killed during that call, the call would count at what it reserved.
    events = events_of(result)
    (called,) = (event for event in events if isinstance(event.fact, ModelCalled))
    killed = spend(events[: called.seq + 1], ended=True)["agent"]
    assert (killed.cost_usd, killed.estimated) == (called.fact.reserved_usd, 1)


def test_the_command_bounds_turns_shows_spending_and_shows_a_crash_at_once(provider, model_program, tmp_path):
    server = provider([])
    entrant = model_program("ask; ask; ask; printf 'no \\033[31mluck\\n' >&2; exit 7")
    done = commands.tiltyard("run", CASE, entrant, "--turns=2", "--budget=1", "--json", "--out", tmp_path)
    (seat,) = json.loads(done.stdout)["seats"]
    assert (done.returncode, len(server.requests), seat["crash"]) == (0, 2, "exit status 7\nno \x1b[31mluck")
    assert all(words in done.stderr for words in ("the turns are spent", "for 1 model call", "| no \\x1b[31mluck"))


@pytest.mark.parametrize("limit", [{"turns": 0}, {"tokens": -5}, {"turns": 1.5}])
def test_a_limit_that_is_not_a_count_is_refused(solo, limit):
    with pytest.raises(tiltyard.BadInput, match="whole number"):
        solo("bot:oracle", **limit)


def test_a_flood_of_output_keeps_its_end_and_leaves_a_bundle_that_opens(solo):
    async def flood(seat):
        seat.report("\0" * (9 << 20))
        seat.report("last words", "stderr")

    result = solo(Scripted(flood))
    assert (result.status, said(result, stream="stderr")) == ("complete", "last words")
    assert facts(result, LimitReached, limit="output")


@pytest.mark.slow
def test_a_harness_stops_after_five_rejections_in_a_row(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "LONGEST_PAUSE", resuming.FIRST_PAUSE)
    server = provider([Turn(status=400), "Thinking.", *[Turn(status=422)] * 9])
    result = play("basic:gpt-4o", tmp_path)
    assert (result.status, sum(not prompt.control for prompt in server.requests)) == ("complete", 7)
    assert "all rejected" in said(result, stream="harness")


@pytest.mark.slow
def test_a_slow_answer_after_a_refusal_is_waited_for(provider, model_program, tmp_path):
    provider([Turn(refusal=True), Turn(text="On second thoughts.", delay=EXHAUSTED_SECONDS + 2)])
    assert facts(play(model_program(f"ask; ask; {REPORT}"), tmp_path), Reported)
