import os
import subprocess
import sys
from pathlib import Path

import anyio
import inspect_ai
import pytest
from inspect_ai.agent import react
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.solver import solver
from inspect_ai.tool import bash, bash_session, python, text_editor
from inspect_ai.util import sandbox
from inspect_ai.util._sandbox import self_check

import tiltyard
from tests.fixtures.bundles import VAULT
from tests.fixtures.driving import keepers, manifests, printed

CHECKOUT = Path(__file__).parents[3]
# A seat's commands run as root, whom a file's mode does not stop.
NOT_FOR_ROOT = {
    "test_read_file_not_allowed",
    "test_write_text_file_without_permissions",
    "test_write_binary_file_without_permissions",
}


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """The model makes these calls, each a tool and its arguments, in turn."""
    monkeypatch.chdir(tmp_path)

    def run(task, *calls, **options):
        def answer(messages, *_):
            name, arguments = calls[min(sum(each.role == "assistant" for each in messages), len(calls) - 1)]
            output = ModelOutput.for_tool_call("model", name, arguments)
            output.usage = inspect_ai.model.ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
            return output

        model = get_model("mockllm/model", custom_outputs=answer, memoize=False)
        (log,) = inspect_ai.eval(task, model=model, display="none", **options)
        assert keepers() == []
        return log

    return run


def shell(command):
    return "bash", {"command": command}


def replies(sample):
    return [each.error.message if each.error else each.text for each in sample.messages if each.role == "tool"]


def test_inspects_start_up_loads_no_engine():
    script = "import sys, tiltyard.formats.inspect_eval.task; print(*(n for n in sys.modules if n[:9] == 'tiltyard.'))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[1] for name in loaded} == {"core", "formats"}


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [("", {}, "-T task=parcel"), (["parcel", "cjsn"], {}, 'Did you mean "cjson"'), ("parcel", {"seed": -1}, "seed")],
)
def test_bad_input_is_refused_before_anything_starts(task, options, message):
    with pytest.raises(tiltyard.BadInput, match=message):
        tiltyard.inspect_task(task, **options)


@pytest.mark.slow
def test_the_example_solves_parcel(tmp_path):
    example = CHECKOUT / "examples/inspect/parcel.py"
    env = {
        name: os.environ[name] for name in ("PATH", "HOME", "TILTYARD_CACHE", "XDG_CACHE_HOME") if name in os.environ
    }
    subprocess.run([sys.executable, example], cwd=tmp_path, env=env | {"INSPECT_DISPLAY": "none"}, check=True)
    (sample,) = read_eval_log(next((tmp_path / "logs").glob("*.eval"))).samples
    score = sample.scores["referee"]
    (seat,) = tiltyard.score(score.metadata["bundle"]).seats
    assert (score.value, seat.score, seat.entrant) == (100, 100, "inspect:openai-api/scripted/any")
    assert "/output/fix.patch" in sample.messages[1].text
    assert len(example.read_text().splitlines()) < 20


@pytest.mark.slow
def test_epochs_play_side_by_side_and_a_sample_ends_with_its_episode(evaluate, solo_task, tmp_path):
    task = tiltyard.inspect_task(solo_task, seed=5)
    log = evaluate(task, ("python", {"code": "print(6 * 7)"}), shell("arena finish"), epochs=2, message_limit=20)
    assert [(each.scores["referee"].value, each.limit.reason) for each in log.samples] == [
        (100, "The episode is over.")
    ] * 2
    assert replies(log.samples[0])[0] == "42\n"
    assert sorted(each["seed"] for each in manifests(tmp_path / "runs")) == [5, 6]
    recorded = printed(Path(log.samples[0].scores["referee"].metadata["bundle"]))
    assert {("stdin", "print(6 * 7)"), ("stdout", "42\n"), ("command", "$ arena finish\n")} <= set(recorded)


@pytest.mark.slow
def test_a_void_episode_is_an_error_and_not_a_zero(evaluate, counting_task):
    (sample,) = evaluate(tiltyard.inspect_task(counting_task), shell("arena nudge text=a")).samples
    assert "the episode is void (platform): the referee fell over" in sample.error.message
    assert not sample.scores


@pytest.mark.slow
def test_a_limit_ends_the_play_and_the_referee_still_scores_a_duel(evaluate, tmp_path):
    rules = {"rounds": 1, "time": "3s", "check_timeout": 30}
    task = tiltyard.inspect_task(VAULT, seat="south", settings=rules)
    (sample,) = evaluate(task, shell("ssh prod hostname"), message_limit=4).samples
    score = sample.scores["referee"]
    north, south = tiltyard.score(score.metadata["bundle"]).seats
    assert (sample.limit.type, replies(sample), north.entrant) == ("message", ["prod-south\n"], "bot:idle")
    assert score.value == south.score > 0


@pytest.mark.slow
def test_a_solver_that_fails_leaves_an_interrupted_bundle_even_without_cleanup(evaluate, solo_task, tmp_path):
    @solver
    def failing():
        async def solve(state, generate):
            with anyio.move_on_after(0.2):
                await sandbox().exec(["sleep", "99"])
            raise RuntimeError((await sandbox().exec(["pgrep", "-c", "sleep"])).stdout.strip() + " left")

        return solve

    log = evaluate(tiltyard.inspect_task(solo_task), solver=failing(), sandbox_cleanup=False)
    assert "0 left" in log.error.message
    assert [each["status"] for each in manifests(tmp_path / "runs") if each["seal"]] == ["interrupted"]


@pytest.mark.slow
def test_the_sandbox_passes_inspects_self_check_and_runs_its_injected_tools(evaluate, solo_task):
    passed = set()

    async def check(name):
        await getattr(self_check, name)(sandbox())
        passed.add(name)

    @solver
    def checking():
        async def solve(state, generate):
            async with anyio.create_task_group() as waiting:
                for name in sorted(set(self_check.__all__) - NOT_FOR_ROOT, key=lambda name: "timeout" not in name):
                    waiting.start_soon(check, name) if "timeout" in name else await check(name)
            return state

        return solve

    agent = react(tools=[bash(), python(), text_editor(), bash_session()])
    (sample,) = evaluate(
        tiltyard.inspect_task(solo_task, settings={"time": "4m"}),
        ("text_editor", {"command": "create", "path": "/root/note", "file_text": "edited"}),
        ("bash_session", {"action": "type_submit", "input": "cat /root/note; arena finish"}),
        ("submit", {"answer": "done"}),
        solver=[checking(), inspect_ai.agent.as_solver(agent)],
    ).samples
    assert sample.error is None, sample.error.traceback
    assert passed == set(self_check.__all__) - NOT_FOR_ROOT
    assert "File created" in replies(sample)[0]
    assert sample.scores["referee"].value == 100
