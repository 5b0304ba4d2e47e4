"""What each vendor's program sends for a model that it would rename, cap or not know."""

import pytest

from tests.fixtures.bundles import facts, said
from tiltyard.agents.harnesses import RECIPES
from tiltyard.agents.harnesses.recipe import output_limit
from tiltyard.core.errors import BadInput
from tiltyard.core.models import ModelAccess, ModelDenied, Prices
from tiltyard.gateway.bodies import dig
from tiltyard.gateway.scripted import Script
from tiltyard.workflows.scripted_model import portable, shell, use


@pytest.fixture
def play(solo, provider, entrant_file):
    """Plays the turns and then finishes. Gives the result, and the requests that the provider got."""

    def run(harness, model, api, *turns, sizes=None, **keys):
        server = provider(portable(Script(turns=turns, then=use("finish")).model()))
        prices = {"input": 0, "output": 0, **(sizes or {})}
        entrant = entrant_file(harness=harness, model=model, provider={"api": api}, prices=prices, **keys)
        result = solo(entrant, settings={"time": 200})
        assert (result.status, facts(result, ModelDenied)) == ("complete", [])
        return result, [prompt for prompt in server.requests if not prompt.control]

    return run


@pytest.mark.slow
def test_gemini_cli_reaches_a_model_that_it_would_rename(play):
    _, sent = play("gemini-cli", "gemini-3.5-flash", "gemini", effort="low")
    level = ("generationConfig", "thinkingConfig", "thinkingLevel")
    assert {(prompt.model, dig(prompt.body, *level)) for prompt in sent} == {("gemini-3.5-flash", "LOW")}


@pytest.mark.slow
def test_opencode_sends_no_max_tokens_to_a_reasoning_model_over_chat(play):
    _, (first, *_) = play("opencode", "gpt-6-sol", "chat", effort="high")
    fields = [first.body.get(name) for name in ("reasoning_effort", "max_completion_tokens")]
    assert (first.api, fields, "max_tokens" in first.body) == ("chat", ["high", 32_000], False)


@pytest.mark.slow
def test_codex_is_told_the_window_and_sends_an_effort_to_an_unknown_model(play):
    look = shell("grep -rhoE 'model_context_window.:[0-9]+' /root/.codex/sessions")
    _, sent = play("codex", "qwen3", "responses", look, effort="high", sizes={"context_window": 100_000})
    # It keeps a twentieth in hand.
    assert ":95000" in sent[1].texts("tool")[0]
    assert sent[0].body["reasoning"]["effort"] == "high"


@pytest.mark.slow
def test_claude_code_and_its_sub_agents_keep_to_an_unknown_model_and_its_limits(play):
    delegate = use("Agent", description="Look", prompt="Say Done.", model="fable")
    sizes = {"context_window": 131_072, "max_output": 8000}
    turns = (delegate, "Done.", "Done.", "Done.")
    result, sent = play("claude-code", "qwen3", "messages", *turns, effort="max", sizes=sizes)
    assert any("Say Done." in "".join(prompt.texts("user")) for prompt in sent)
    assert {(p.model, p.max_output, dig(p.body, "output_config", "effort")) for p in sent} == {("qwen3", 8000, "max")}
    assert '"contextWindow":131072' in said(result)


@pytest.mark.parametrize(
    ("harness", "model", "api", "sent", "refused"),
    [
        ("claude-code", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "messages", None, "low"),
        ("claude-code", "claude-sonnet-4-20250514", "messages", None, "high"),
        ("claude-code", "claude-opus-4-5", "messages", "high", "max"),
        ("claude-code", "anthropic/claude-sonnet-4.6", "messages", "max", "xhigh"),
        ("claude-code", "claude-opus-4-7", "messages", "xhigh", "none"),
        ("gemini-cli", "gemini-2.5-pro", "gemini", None, "low"),
        ("opencode", "gemini-4", "gemini", "minimal", "max"),
    ],
)
def test_a_recipe_lists_only_the_efforts_that_its_program_sends(harness, model, api, sent, refused):
    access = ModelAccess(model=model, api=api, base_url="http://localhost", key_env=None, models={model: None})
    efforts = RECIPES[harness].efforts_for(access)
    assert sent in efforts if sent else not efforts
    assert refused not in efforts


def test_a_harness_refuses_an_api_that_it_has_no_entry_for():
    access = ModelAccess.model_construct(model="m", api="converse", models={"m": None})
    with pytest.raises(BadInput, match="opencode does not speak the converse API"):
        RECIPES["opencode"].efforts_for(access)


@pytest.mark.parametrize(
    ("window", "most", "limit"), [(None, None, None), (64_000, None, None), (8192, None, 4096), (None, 8000, 8000)]
)
def test_a_model_with_no_known_limit_is_capped_only_by_a_small_window(window, most, limit):
    assert output_limit(Prices(input=0, output=0, context_window=window, max_output=most)) == limit
