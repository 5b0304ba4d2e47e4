import json

import pytest

from tests.fixtures.reports import MARKUP, duel_rounds, model, model_call
from tests.fixtures.seasons import ROOT, write_log
from tiltyard.formats.export import export
from tiltyard.formats.steps import as_call
from tiltyard.gateway.apis.conversation import Message
from tiltyard.workflows.scripted_model import shell, use

GOLDEN = ROOT / "tests" / "golden" / "bundle-1"
MODELS = ("gpt-4o", "gpt-5.6-sol", "claude-opus-5", "gemini-3.1-pro-preview")


def read_log(path):
    """Inspect takes seconds to import, so only the tests that need it do."""
    from inspect_ai.log import read_eval_log

    return read_eval_log(path, resolve_attachments="full")


def test_a_seat_with_no_model_is_told_by_what_the_referee_saw(tmp_path):
    export(GOLDEN, "atif", tmp_path)
    found = json.loads((tmp_path / "bundle-1-north.json").read_text())
    events = [json.loads(line) for line in (GOLDEN / "events.jsonl").read_text().splitlines()]
    calls = [e["data"]["tool"] for e in events if e["type"] == "tool.called" and e["data"]["seat"] == "north"]
    assert [call["function_name"] for step in found["steps"] for call in step.get("tool_calls", ())] == calls
    assert [step["step_id"] for step in found["steps"]] == list(range(1, len(found["steps"]) + 1))
    assert (found["steps"][0]["source"], found["steps"][0]["message"][:13]) == ("user", "# Duel: vault")
    assert {step["extra"].get("round") for step in found["steps"]} >= {1, 2, 3}
    assert (found["extra"]["score"], found["extra"]["head"]) == (100, events[-1]["hash"])


@pytest.mark.parametrize("text", ["ls -l", "[1]", '{"x": NaN}', '{"x": "\\ud800"}', '{"x":' * 500 + "1" + "}" * 500])
def test_arguments_that_another_reader_could_refuse_are_kept_as_text(text):
    assert as_call(Message("call", text, "shell"), "1").arguments == {"input": text}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_real_conversation_is_exported_once_with_each_result_beside_its_call(solo, provider, tmp_path, name):
    provider([shell("echo $((6 * 7))"), shell("echo $((6 * 7))"), use("echo", text="é"), use("finish")])
    spend = solo(f"basic:{name}", budget=20, settings={"time": 200}).seats[0].spend
    for kind, out in (("atif", "t.json"), ("inspect", "t.eval")):
        export(tmp_path / "runs", kind, tmp_path / out)
    steps = json.loads((tmp_path / "t.json").read_text())["steps"]
    acts = [step for step in steps if "tool_calls" in step]
    assert [step["tool_calls"][0]["function_name"] for step in acts] == ["shell", "shell", "echo", "finish"]
    assert ["42" in step["observation"]["results"][0]["content"] for step in acts[:2]] == [True, True]
    assert sum("Call finish." in step["message"] for step in steps) == 1
    assert sum(step["metrics"]["cost_usd"] for step in steps if "metrics" in step) == pytest.approx(spend.cost_usd)
    log = read_log(tmp_path / "t.eval")
    (sample,) = log.samples
    assert (log.eval.model, log.stats.model_usage[name].output_tokens) == (name, spend.usage.output)
    assert [message.function for message in sample.messages if message.role == "tool"][:3] == ["shell", "shell", "echo"]
    assert [event.function for event in sample.events if event.event == "tool"] == ["echo", "finish"]
    assert "42" in [event for event in sample.events if event.event == "model"][1].input[-1].text


@pytest.mark.slow
def test_inspect_reads_repeats_voids_and_hostile_text(tmp_path):
    said = model_call("north", 0, MARKUP + "\ud800", [{"role": "user", "content": "\ud800"}])
    for status in ("complete", "complete", "void"):
        write_log(tmp_path / "runs", [model(MARKUP), "b"], [*said, *duel_rounds("1", "0")], status=status)
    logs = {log.eval.solver: log for log in map(read_log, export(tmp_path / "runs", "inspect", tmp_path / "out").files)}
    assert logs.keys() == {MARKUP, "b"}
    samples = logs[MARKUP].samples
    assert (sorted(each.epoch for each in samples), logs[MARKUP].results.completed_samples) == ([1, 2, 3], 2)
    assert [score.metrics["mean"].value for score in logs[MARKUP].results.scores] == [100]
    assert [each.scores for each in samples if each.error] == [None]
    assert samples[0].output.completion == MARKUP + "?"
