"""`doctor --entrant`, against a scripted server on which one thing at a time is wrong."""

import json

import anyio
import pytest

from tests.fixtures.commands import tiltyard as command
from tiltyard.cli.machine import ENTRANT_BUDGET
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput
from tiltyard.core.models import Usage
from tiltyard.gateway.scripted import Turn
from tiltyard.gateway.scripted.server import _Handler
from tiltyard.workflows.doctor.entrant import CHECKS, EntrantCheck
from tiltyard.workflows.doctor.trial import COMMAND, TURNS
from tiltyard.workflows.scripted_model import portable, shell

PRICES = {"input": 1, "output": 2, "context_window": 8192}


def obedient(**fields):
    """Runs the command and says so. `fields` change each of its turns."""

    def model(prompt):
        turn = shell(COMMAND) if prompt.tools and not prompt.texts("tool") else Turn(text="Done.")
        return turn.model_copy(update={"usage": Usage(input=1000, output=100)} | fields)

    return portable(model)


def check(entrant, budget=2):
    found = anyio.run(EntrantCheck(entrant, budget).run, plugins.deployer("runc"), lambda _: None)
    return {each.name.rpartition(": ")[2]: each for each in found}


def failures(checks):
    return {name: each.detail for name, each in checks.items() if not each.ok and "not tried" not in each.detail}


@pytest.fixture
def served(entrant_file):
    def make(server, **keys):
        provider = {"api": "chat", "base_url": f"{server.url}/v1", "key_env": "OPENAI_API_KEY"}
        return entrant_file(**{"harness": "basic", "model": "qwen3", "provider": provider, "prices": PRICES} | keys)

    return make


@pytest.fixture
def telling(monkeypatch):
    """Has the scripted server answer a GET of one path, to its key alone."""

    def tell(path, answer):
        def get(handler):
            known = handler.path == path and handler.server.owner.key in handler.headers["authorization"]
            handler._json(200 if known else 404, answer if known else {}, {})

        monkeypatch.setattr(_Handler, "do_GET", get)

    return tell


def test_a_sound_entrant_passes_and_is_told_what_it_cost(provider, served, telling):
    telling("/props", {"default_generation_settings": {"n_ctx": 8192}})
    server = provider(obedient(), opening=Turn(text="OK", usage=Usage(input=50, output=0)))
    checks = check(served(server, effort="high"))
    assert (tuple(checks), failures(checks)) == (CHECKS, {})
    assert "2,000 tokens in and 200 out" in checks["usage"].detail
    assert checks["price"].detail.endswith("from the entrant's file. This check cost $0.0025")
    assert checks["context window"].detail == "8,192 tokens, and the server's /props says 8,192"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "keys", "name", "cure"),
    [
        (obedient(model="llama3"), {}, "served model", "llama3 answers for qwen3"),
        (obedient(fault="no_usage"), {}, "usage", "not reported for 2 of 2"),
        (obedient(), {"prices": None}, "price", "Give prices"),
        (obedient(), {"prices": {"context_window": 8192}}, "price", "Give prices"),
        (obedient(calls=(), text="I would rather talk."), {}, "tool calls", "tool_choice: required"),
        (obedient(calls=(), text="No.", refusal=True), {}, "tool calls", "refused"),
        (portable(lambda _: shell("true")), {}, "tool calls", "did not run"),
    ],
)
def test_one_fault_fails_its_own_check_alone(provider, served, model, keys, name, cure):
    server = provider(model)
    failed = failures(check(served(server, **keys)))
    assert list(failed) == [name]
    assert cure in failed[name]
    assert len(server.requests) <= TURNS


@pytest.mark.parametrize(("field", "name"), [("reasoning_effort", "effort"), ("tools", "tool calls"), ("model", "key")])
def test_a_refused_opening_check_is_blamed_on_the_part_that_is_refused(provider, served, monkeypatch, field, name):
    play = _Handler._play

    def picky(handler, turn, prompt):
        play(handler, Turn(status=400, text=f"no {field} here") if field in prompt.body else turn, prompt)

    monkeypatch.setattr(_Handler, "_play", picky)
    checks = check(served(provider(obedient()), effort="low"))
    assert (list(failures(checks)), checks["usage"].ok) == ([name], False)
    assert f"no {field} here" in checks[name].detail


@pytest.mark.slow
def test_a_server_that_rejects_a_tools_result_fails_the_harness(provider, served):
    server = provider(portable(lambda p: Turn(status=400, text="bad role") if p.texts("tool") else shell(COMMAND)))
    assert "bad role" in failures(check(served(server)))["harness"]


@pytest.mark.slow
def test_a_window_too_short_for_the_first_request_is_named(provider, served):
    server = provider(obedient(), context_window=100)
    assert "does not fit" in failures(check(served(server)))["context window"]


@pytest.mark.parametrize(
    ("path", "answer", "window", "ok", "words"),
    [
        ("/props", {"default_generation_settings": {"n_ctx": 4096}}, 8192, False, "to 4096 in the entrant's file, or"),
        ("/api/ps", {"models": [{"name": "qwen3:latest", "context_length": 4096}]}, 8192, False, "OLLAMA_CONTEXT"),
        ("/v1/models", {"data": [{"id": "qwen3", "max_model_len": 4096}]}, None, False, "context_window to 4096"),
        ("/v1/models", {"data": [{"id": "qwen3", "context_length": 9000}]}, 8192, True, "to 9000 in the entrant's"),
        ("/v1/models", {"data": [{"id": "other", "context_length": 10}, 7]}, 8192, True, "does not tell"),
    ],
)
def test_the_servers_own_window_is_compared(provider, served, telling, program, path, answer, window, ok, words):  # noqa: PLR0913
    telling(path, answer)
    keys = {"harness": "cmd", "command": program("true").removeprefix("cmd:")}
    found = check(served(provider(obedient()), prices=PRICES | {"context_window": window}, **keys))["context window"]
    assert (found.ok, words in found.detail) == (ok, True), found.detail


def test_the_budget_covers_the_opening_check_too(provider, served):
    server = provider(obedient())
    entrant = served(server, prices={"input": 0, "output": 0, "per_call": 1})
    assert "larger --budget" in failures(check(entrant, budget=1))["price"]
    assert "larger --budget" in failures(check(entrant, budget=4.5))["harness"]
    assert server.requests == []


@pytest.mark.slow
def test_a_program_is_checked_as_far_as_it_goes(provider, model_program):
    provider(obedient())
    checks = check(model_program("ask", effort="low"))
    assert (list(failures(checks)), "$ARENA_EFFORT" in checks["effort"].detail) == (["effort"], True)
    assert list(check(model_program("true"))) == ["key", "harness", "context window", "price"]
    assert "no such module" in failures(check(model_program("echo no such module >&2; exit 3")))["harness"]


@pytest.mark.slow
def test_a_composed_entrant_with_its_own_brief_is_checked_through_basic(provider, served, tmp_path):
    (tmp_path / "own.md").write_text("Defend the range. $tools")
    checks = check(served(provider(obedient()), harness="soc", brief="own.md"))
    assert (tuple(checks), failures(checks)) == (CHECKS, {})


@pytest.mark.slow
def test_a_vendors_program_passes_on_the_default_budget(provider):
    provider(obedient())
    checks = check("claude-code:claude-opus-5@low", ENTRANT_BUDGET)
    assert (tuple(checks), failures(checks)) == (CHECKS, {})


@pytest.mark.slow
def test_a_vendors_program_that_never_reaches_its_model_ends_with_its_last_lines(provider, served):
    entrant = served(provider(obedient()), harness="codex", options={"flags": ["--no-such-flag"]})
    failed = failures(check(entrant))["harness"]
    assert ("stopped 3 times without reaching its model" in failed, "--no-such-flag" in failed) == (True, True)


def test_bad_input_is_refused_before_anything_is_spent():
    for given, budget in (("missing.yaml", 1), ("codx:gpt-4o", 1), ("basic:gpt-4o", float("nan"))):
        with pytest.raises(BadInput):
            EntrantCheck(given, budget)


@pytest.mark.slow
def test_the_command_reports_each_entrant_and_shows_no_key(provider, served, program):
    wrong = "sk-wrong-0123456789"
    server = provider(obedient(), opening=Turn(status=401, text=f"Incorrect key: {wrong}"))
    server.key = None
    refused = served(server, name="refused")
    keyless = served(server, name="keyless", provider={"base_url": server.url, "key_env": "NOT_SET"})
    flags = [f"--entrant={each}" for each in (refused, keyless, "bot:idle", program("true"))]
    done = command("doctor", *flags, "--json", OPENAI_API_KEY=wrong)
    checks = {each["name"]: each for each in json.loads(done.stdout)}
    assert (done.returncode, wrong in done.stdout + done.stderr) == (1, False)
    assert ("Check the key" in checks["refused: key"]["detail"], checks["refused: key"]["ok"]) == (True, False)
    assert "Set NOT_SET" in checks["keyless: key"]["detail"]
    assert [each["ok"] for name, each in checks.items() if name.endswith(": model")] == [True, True]
    assert "at most 6 model calls, and at most $2" in done.stderr
