"""SmolLM2, served by llama.cpp, as `make demo-model` has it. The first run installs both."""

import json
from functools import partial
from pathlib import Path

import pytest

import tiltyard
from scripts.demo_model.installing import MODELS
from scripts.demo_model.serving import serve
from tests.fixtures.bundles import facts, said
from tests.fixtures.commands import tiltyard as command_line
from tiltyard.agents.basic.fences import commands
from tiltyard.core.models import ModelReplied, ProviderChecked, transcript
from tiltyard.store.reader import read_blob

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
TURNS = 3


def test_a_real_model_plays_and_is_counted_as_its_server_counts(tmp_path, entrant_file):
    with serve(MODELS["135M"]) as server:
        result = tiltyard.run("parcel", [entrant_file(**server.entrant("text"))], turns=TURNS, out=tmp_path / "runs")
        counted = server.token_counts()
    assert (result.status, result.seats[0].score) == ("complete", 0)

    replies, (opening,) = facts(result, ModelReplied), facts(result, ProviderChecked)
    assert [(reply.outcome, reply.estimated) for reply in replies] == [("ok", False)] * TURNS
    assert [(reply.usage.input, reply.usage.output) for reply in replies] == counted[len(opening.answers) :]

    last = json.loads(transcript(replies[-1], partial(read_blob, Path(result.bundle))).request)
    _, *steps = (message["content"] for message in last["messages"])
    assert (last["stream"], len(steps)) == (True, 2 * (TURNS - 1))
    for written, shown in zip(steps[::2], steps[1::2], strict=True):
        (command,) = commands(written)
        assert json.dumps({"command": command}) in said(result)
        assert shown.startswith(("exit status ", "stopped after "))

    (section,) = json.loads(command_line("report", result.bundle, "--json").stdout)["sections"]
    assert [failure["reason"] for failure in section["failures"]] == ["out of turns"]


def test_a_server_whose_template_drops_tools_is_found_out_before_play(tmp_path, entrant_file):
    with serve(MODELS["135M"], own_template=True) as server:
        result = tiltyard.run("parcel", [entrant_file(**server.entrant("tools"))], turns=1, out=tmp_path)
    (opening,) = facts(result, ProviderChecked)
    assert (result.status, "drops the tools" in opening.detail, facts(result, ModelReplied)) == ("void", True, [])
