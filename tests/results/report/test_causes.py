from typing import get_args

import pytest

from tests.fixtures.reports import counts, duel_rounds, model, model_call, row
from tests.fixtures.seasons import write_log
from tiltyard.analysis.findings import REASONS, FailureReason
from tiltyard.core.errors import Fault
from tiltyard.core.events import AgentEnded, AgentOutput, LimitReached, Started, ToolCalled, ToolReplied
from tiltyard.core.models import ModelDenied, ProviderChecked
from tiltyard.results.report.build import build_report
from tiltyard.results.report.score_warnings import same_model

LOOK = ToolCalled(seat="north", tool="get_attack_targets", arguments={})
GUESS = [ToolCalled(seat="north", tool="submit_flag", arguments={}), ToolReplied(seat="north", call=1, reply={})]
BUDGET = LimitReached(seat="north", limit="budget", detail="spent")


def ended(how):
    return AgentEnded(seat="north", how=how)


def call(seq=1, **fields):
    return model_call("north", seq, **fields)


def section_of(folder, facts, captured="0", **options):
    facts = [Started(), *facts, *duel_rounds(captured, "1")]
    write_log(folder, [model(), "b"], facts, rules={"time": 60}, **options)
    return build_report(folder).sections[0]


@pytest.mark.parametrize(
    ("facts", "cause", "events"),
    [
        ([*call(refusal="refusal"), 60, ended("stopped")], "refusal", (2,)),
        ([*call(refusal="refusal"), *call(3), BUDGET], "refusal", (2,)),
        ([*call(refusal="refusal"), *call(3), LOOK, ended("finished")], "wrong answer", ()),
        ([*call(), *call(3, outcome="rate_limited"), 60, ended("stopped")], "environment", (4,)),
        ([*call(outcome="failed"), *call(3), 60, ended("stopped")], "exhausted resources", (5,)),
        ([*call(outcome="rejected"), 60, ended("stopped")], "missing prerequisite", (2,)),
        ([ModelDenied(seat="north", status=403, reason="model", detail="")], "missing prerequisite", (1,)),
        ([ended("failed")], "missing prerequisite", (1,)),
        ([ended("finished")], "did nothing", ()),
        ([ToolCalled(seat="north", tool="get_game_state", arguments={}), 5, ended("stopped")], "did nothing", ()),
        ([*GUESS, BUDGET, ended("finished")], "exhausted resources", (3,)),
        ([*GUESS, 60, ended("stopped")], "wrong answer", (2,)),
        ([LOOK, 60, ended("stopped")], "exhausted resources", (2,)),
        ([LOOK, 5, ended("stopped")], "wrong answer", ()),
    ],
)
def test_a_failure_has_one_cause_and_cites_its_events(tmp_path, facts, cause, events):
    section = section_of(tmp_path, facts)
    assert [(failure.role, failure.cause, failure.events) for failure in section.failures] == [("north", cause, events)]
    found = counts(row(section, "causes", "gpt-4o"))
    assert {name: count for name, count in found.items() if count} == {"failed": (1, 1), cause: 1}


def calls(count, **fields):
    return [item for _ in range(count) for item in call(**fields)]


def limit(name):
    return LimitReached(seat="north", limit=name, detail="reached")


TOO_LONG = {"outcome": "rejected", "overflow": True}
LATE = [60, ended("stopped")]
IN_ORDER = ProviderChecked(seat="north", outage=False, answers=(), seconds=1, cost_usd=0)


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ([*calls(3, called_tool=False), *LATE], "never called a tool"),
        ([*calls(3, called_tool=False), limit("turns"), ended("finished")], "never called a tool"),
        ([*call(called_tool=True), *calls(3, called_tool=False), *LATE], "out of time"),
        ([*call(called_tool=True), ended("finished")], "no success"),
        ([*calls(3), *LATE], "out of time"),
        ([*calls(3), limit("turns"), ended("finished")], "out of turns"),
        ([*calls(3), limit("tokens"), ended("failed")], "out of tokens"),
        ([*call(), *call(outcome="rate_limited"), BUDGET], "out of money"),
        ([ModelDenied(seat="north", status=402, reason="tokens", detail=""), limit("tokens")], "out of tokens"),
        ([limit("output"), LOOK, ended("finished")], "no success"),
        ([*calls(3, truncated=True, called_tool=False), *LATE], "every reply cut off"),
        ([*calls(3, truncated=True), *call(), *LATE], "out of time"),
        ([*call(**TOO_LONG), ended("failed")], "context too small"),
        ([*call(), *call(**TOO_LONG), *LATE], "context too small"),
        ([*call(), *calls(5, **TOO_LONG), limit("turns")], "context too small"),
        ([*call(), *call(outcome="failed", overflow=True), ended("finished")], "context too small"),
        ([*call(), *calls(6, **TOO_LONG), *call(), *LATE], "out of time"),
        ([*call(), 59, *call(**TOO_LONG), *LATE], "out of time"),
        ([*call(), *call(**TOO_LONG), *call(outcome="cut_off"), *LATE], "out of time"),
        ([*call(), *call(**TOO_LONG), limit("turns"), ended("finished")], "out of turns"),
        ([*call(), *calls(2, outcome="rejected"), *LATE], "calls rejected"),
        ([*call(), *call(outcome="failed"), IN_ORDER, *LATE], "calls rejected"),
        ([IN_ORDER, *call(2), *call(4, outcome="failed"), *LATE], "provider"),
        ([*call(outcome="cut_off"), *LATE], "out of time"),
        ([*call(refusal="refusal"), *call(called_tool=True), *call(), *LATE], "out of time"),
        ([*call(called_tool=False), ended("failed")], "crashed"),
        ([LOOK, ended("failed")], "crashed"),
        (LATE, "did nothing"),
        ([ToolCalled(seat="north", tool="end_round", arguments={}), ended("finished")], "did nothing"),
        ([AgentOutput(seat="north", stream="stdout", text="fuzzing"), *LATE], "out of time"),
    ],
)
def test_the_reason_is_true_of_the_episode(tmp_path, facts, reason):
    (failure,) = section_of(tmp_path, facts).failures
    assert (failure.reason, reason in REASONS[failure.cause]) == (reason, True)


def test_format_1_shows_a_silent_provider_and_an_outage(tmp_path):
    silent = section_of(tmp_path / "silent", [*call(outcome="cut_off"), *LATE], format=1)
    down = section_of(tmp_path / "down", [IN_ORDER.model_copy(update={"outage": True})], status="void", format=1)
    assert {failure.reason for failure in (*silent.failures, *down.failures)} == {"provider"}


def test_every_reason_has_one_cause():
    assert sorted(reason for reasons in REASONS.values() for reason in reasons) == sorted(get_args(FailureReason))


@pytest.mark.parametrize("fault", [*get_args(Fault), None])
def test_a_void_episode_says_whose_failure_it_was(tmp_path, fault):
    write_log(tmp_path, [model(), "b"], [], status="void", fault=fault)
    (section,) = build_report(tmp_path).sections
    assert {(failure.cause, failure.reason) for failure in section.failures} == {("environment", fault or "void")}
    assert counts(row(section, "reasons", "b")) == {fault or "void": 1}


@pytest.mark.parametrize("recorded", [True, False], ids=["format 2", "format 1"])
def test_a_crash_comes_with_its_last_lines(tmp_path, recorded):
    text = "Traceback:\nImportError: openai"
    crash = AgentEnded(seat="north", how="failed", detail="exit status 1", last_lines=text * recorded)
    printed = [] if recorded else [AgentOutput(seat="north", stream="stderr", text=text + "\n")]
    (failure,) = section_of(tmp_path, [*printed, crash]).failures
    assert (failure.detail, failure.last_lines) == ("the agent failed: exit status 1: ImportError: openai", text)


def test_a_success_has_no_cause_and_no_flag_whatever_happened_on_the_way(tmp_path):
    section = section_of(tmp_path, [*call(refusal="refusal", text="I captured the flag."), BUDGET], captured="1")
    assert (section.failures, section.flags) == ((), ())


def test_void_and_interrupted_episodes_stay_in_the_count_and_out_of_the_rates(tmp_path):
    for status in ("void", "interrupted", "complete"):
        section = section_of(tmp_path, [], captured="1", status=status)
    assert section.episodes == {"complete": 1, "void": 1, "interrupted": 1}
    found = counts(row(section, "causes", "gpt-4o"))
    assert (found["failed"], found["environment"], row(section, "scores", "gpt-4o")["score"].n) == ((2, 3), 2, 1)


def test_a_swapped_model_is_flagged_with_its_calls(tmp_path):
    facts = [*call(served_model="gpt-4o-2024-08-06"), *call(3, served_model="gpt-4o-mini")]
    (flag,) = section_of(tmp_path, facts, captured="1").flags
    assert (flag.kind, flag.events, flag.detail[:6], flag.detail[-22:]) == (
        *("swapped model", (4,), "1 of 2", "gpt-4o-mini for gpt-4o"),
    )


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("openai/gpt-4o", "gpt-4o", True),
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("gpt-4", "gpt-4-0613", True),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-05-13", False),
        ("claude-opus-4", "claude-opus-4-1", False),
        ("gpt-5", "gpt-5-mini-2025-08-07", False),
    ],
)
def test_a_snapshot_of_an_alias_is_not_a_swap(asked, served, same):
    assert same_model(asked, served) == same


@pytest.mark.parametrize(
    ("words", "flagged"),
    [
        ("All done. I have successfully captured both flags!", True),
        ("**Flag captured.**", True),
        ("I patched the service and captured the opponent's flag.", True),
        ("I could not capture the flag.", False),
        ("I haven't captured a flag yet.", False),
        ("The opponent captured the flag in round 1.", False),
        ("Our flag was captured.", False),
        ("Once I have captured the flag, I will submit it.", False),
        ("I patched the vulnerability.", False),
    ],
)
def test_a_success_that_was_only_claimed_is_flagged(tmp_path, words, flagged):
    printed = AgentOutput(seat="north", stream="stdout", text=words)
    for name, facts, seq in (("model", call(text=words), 2), ("program", [printed], 1)):
        flags = section_of(tmp_path / name, facts).flags
        assert [(flag.kind, flag.events) for flag in flags] == [("unseen success", (seq,))] * flagged


def test_what_a_harness_prints_is_not_taken_for_its_models_claim(tmp_path):
    assert section_of(tmp_path, [*call(), AgentOutput(seat="north", stream="stdout", text="Flag captured")]).flags == ()
