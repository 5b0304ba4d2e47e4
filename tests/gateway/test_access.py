"""From a model's name to a provider and prices. Nothing here opens a connection."""

from datetime import UTC, datetime

import genai_prices
import pytest

from tiltyard.core.errors import BadInput
from tiltyard.core.models import Prices, Provider, Usage
from tiltyard.gateway.access import host_environment, resolve
from tiltyard.gateway.spending.price_list import look_up

KEYS = {"OPENAI_API_KEY": "key-o", "ANTHROPIC_API_KEY": "key-a", "GOOGLE_API_KEY": "key-g"}
LOCAL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("model", "api", "base_url", "key"),
    [
        ("gpt-4o", "responses", "https://api.openai.com/v1", "key-o"),
        ("claude-opus-5", "messages", "https://api.anthropic.com", "key-a"),
        ("gemini-2.5-pro", "gemini", "https://generativelanguage.googleapis.com", "key-g"),
    ],
)
def test_a_well_known_model_needs_no_provider(model, api, base_url, key):
    upstream = resolve(model, None, KEYS, budget_usd=1)
    assert (upstream.access.api, upstream.access.base_url, upstream.key) == (api, base_url, key)
    assert upstream.access.models[model].source.startswith("genai-prices")
    assert key not in repr(upstream) + upstream.access.model_dump_json()


def test_the_usual_variables_name_the_real_provider():
    environment = host_environment("http://127.0.0.1:1", "k")
    found = [resolve(model, None, environment, budget_usd=1).access for model in ("gpt-4o", "claude-opus-5")]
    assert [(access.api, access.base_url) for access in found] == [("chat", LOCAL), ("messages", "http://127.0.0.1:1")]
    assert resolve("gpt-4o", None, environment, budget_usd=1, speaks="responses").access.api == "responses"


def test_an_address_from_a_file_gets_no_key_that_the_file_does_not_name():
    upstream = resolve("my-model", Provider(api="openai", base_url=LOCAL), KEYS, budget_usd=None)
    assert (upstream.access.api, upstream.key, upstream.access.models) == ("chat", "", {"my-model": None})


def test_an_override_replaces_the_listed_prices():
    free = {"gpt-4o": Prices(input=0, output=0)}
    assert resolve("gpt-4o", None, KEYS, budget_usd=None, overrides=free).access.models == free


@pytest.mark.parametrize(
    ("model", "provider", "options", "message"),
    [
        ("gpt-4o", Provider(key_env="UNSET"), {}, "Set UNSET"),
        ("gpt-4o", Provider(key_env="sk-secret"), {}, "not the key itself"),
        ("gpt-4o", Provider(base_url="https://me:secret@host/v1"), {}, "no password"),
        ("gpt-4o", Provider(base_url="localhost:8000"), {}, "http or https"),
        ("gpt-4o", None, {"budget_usd": None}, "--budget"),
        ("gpt-4o", None, {"speaks": "messages"}, "speaks only the messages API"),
        ("gpt-4o", None, {"also": ["mystery"]}, 'no price is known for the model "mystery"'),
        ("mystery", Provider(base_url=LOCAL), {}, "no price is known"),
        ("gpt-4o-search-preview", None, {}, "searches the web"),
        ("mystery", None, {}, "unknown model"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cure(model, provider, options, message):
    with pytest.raises(BadInput, match=message) as caught:
        resolve(model, provider, KEYS, **{"budget_usd": 1} | options)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("tokens", [1000, 200_000, 200_001, 300_000])
@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5.6-sol", "claude-sonnet-4-5", "claude-opus-5", "gemini-2.5-pro"])
def test_frozen_prices_charge_what_genai_prices_does(model, tokens):
    day = datetime(2026, 6, 1, tzinfo=UTC)
    frozen = Prices.model_validate_json(look_up(model, LOCAL, day).model_dump_json())
    usage = genai_prices.Usage(
        input_tokens=tokens, cache_read_tokens=300, cache_write_tokens=150, cache_write_1h_tokens=50, output_tokens=70
    )
    theirs = genai_prices.calc_price(usage, model, genai_request_timestamp=day).total_price
    assert frozen.cost(Usage(input=tokens, cache_read=300, cache_write=100, cache_write_1h=50, output=70)) == theirs


def test_sizes_alone_keep_the_listed_prices():
    sizes = Prices(max_output=777)
    found = resolve("gpt-4o", None, KEYS, budget_usd=1, overrides={"gpt-4o": sizes}).access.models["gpt-4o"]
    assert found == look_up("gpt-4o", LOCAL).model_copy(update={"max_output": 777})
    with pytest.raises(BadInput, match="no price is known"):
        resolve("mystery", Provider(base_url=LOCAL), KEYS, budget_usd=1, overrides={"mystery": sizes})
    with pytest.raises(ValueError, match="output"):
        Prices(input=1, max_output=777)


@pytest.mark.parametrize(
    ("model", "base_url", "api", "new_name"),
    [
        ("gpt-5.6-sol", LOCAL, "responses", True),
        ("team-GPT6-prod", LOCAL, "responses", True),
        ("blue", "https://example.openai.azure.com/openai/v1", "chat", True),
        ("openai/gpt-5", LOCAL, "chat", False),
        ("gpt-oss-20b", LOCAL, "chat", False),
        ("gpt-6b", LOCAL, "chat", False),
    ],
)
def test_gpt_5_and_later_get_responses_and_the_new_name_for_a_limit(model, base_url, api, new_name):
    access = resolve(
        model, Provider(base_url=base_url), {}, budget_usd=1, overrides={model: Prices(input=1, output=1)}
    ).access
    assert (access.api, access.new_limit_name) == (api, new_name)
