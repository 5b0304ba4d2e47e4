"""A call costs what the provider will bill, and no model is held back by a table."""

import contextlib
import json

import pytest

from tests.gateway.rig import MODELS
from tests.gateway.stub import chat, in_front_of, stub
from tiltyard.core.models import ModelCalled, Prices, Provider
from tiltyard.gateway.access import resolve

pytestmark = pytest.mark.anyio
RATES = {"input": 1, "output": 10}


@contextlib.asynccontextmanager
async def playing(api, answer, prices=None, budget=100, model=None):
    with stub(answer) as (url, seen):
        model = model or MODELS[api]
        overrides = {model: prices} if prices else None
        upstream = resolve(model, Provider(api=api, base_url=url), {}, budget_usd=budget, overrides=overrides)
        async with in_front_of(upstream, budget) as rig:
            rig.seen, rig.prices = seen, upstream.access.models[model]
            yield rig


def message(stop="end_turn", category=None, content=(), **usage):
    usage = {"input_tokens": 1000, "output_tokens": 0} | usage
    return 200, {"content": list(content), "stop_reason": stop, "stop_details": {"category": category}, "usage": usage}


@pytest.mark.parametrize(
    ("api", "reply", "tier", "factor"),
    [
        (
            "responses",
            (200, {"service_tier": "priority", "usage": {"input_tokens": 9, "output_tokens": 9}}),
            "priority",
            2,
        ),
        ("responses", (200, {"service_tier": "flex", "usage": {"input_tokens": 9, "output_tokens": 9}}), "flex", 0.5),
        ("chat", chat(service_tier="default"), None, 1),
        ("messages", message(inference_geo="us", service_tier="standard"), "us", 1.1),
        ("messages", message(inference_geo="global"), None, 1),
    ],
)
async def test_the_served_tier_or_region_is_charged_and_then_reserved(api, reply, tier, factor):
    async with playing(api, lambda _: reply) as rig:
        await rig.ask()
        await rig.ask()
    fact, (first, second) = rig.facts()[0], rig.facts(ModelCalled)
    assert (fact.served_tier, fact.cost_usd) == (tier, pytest.approx(factor * float(rig.prices.cost(fact.usage))))
    if factor > 1:
        assert second.reserved_usd > first.reserved_usd


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.033}, 0.033),
        ({"cost": 0}, 0),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost": -1}, 0.011),
        ({"cost": "free"}, 0.011),
    ],
)
async def test_a_cost_in_the_reply_is_the_cost(usage, cost):
    async with playing("chat", lambda _: chat(usage=usage), Prices(**RATES)) as rig:
        await rig.ask()
    assert rig.facts()[0].cost_usd == pytest.approx(cost)


async def test_a_provider_that_charges_above_its_list_does_not_pass_the_budget():
    def dear(got):
        made = got.body["max_tokens"]
        return chat(usage={"prompt_tokens": 10, "completion_tokens": made, "cost": 3 * (10 + 10 * made) / 10**6})

    async with playing("chat", dear, Prices(**RATES), budget=0.1) as rig:
        statuses = [(await rig.ask(limit=1000)).status_code for _ in range(8)]
    assert statuses[-1] == 402
    assert 0.09 < rig.spend.cost_usd <= 0.1


@pytest.mark.parametrize(
    ("reply", "cost"),
    [
        (message("refusal", "cyber"), 0),
        (message("refusal"), 0),
        (message("refusal", "bio"), 0.001),
        (message("refusal", "cyber", [{"type": "text", "text": "First,"}], output_tokens=100), 0.002),
    ],
)
async def test_only_the_refusals_that_anthropic_bills_are_charged(reply, cost):
    async with playing("messages", lambda _: reply, Prices(**RATES)) as rig:
        await rig.ask()
    assert (rig.facts()[0].cost_usd, rig.facts()[0].usage.input) == (cost, 1000)


async def test_an_estimate_follows_what_the_provider_counted_before():
    replies = iter([chat(), (200, {"choices": [{"message": {"content": "OK"}}]})])
    async with playing("chat", lambda _: next(replies), Prices(**RATES)) as rig:
        await rig.ask("x" * 6000)
        await rig.ask("y" * 12000)
    assert rig.facts()[1].estimated
    assert rig.facts()[1].usage.input == pytest.approx(2000, rel=0.05)


async def test_a_model_with_sizes_and_no_rates_is_not_called_free():
    async with playing("chat", lambda _: chat(), Prices(context_window=8192), None, "mystery") as rig:
        await rig.ask(model="mystery")
    assert (rig.prices.context_window, rig.facts()[0].cost_usd) == (8192, None)


async def test_an_added_limit_that_the_model_rejects_is_lowered_unseen_and_remembered():
    def small(got):
        return chat() if got.body["max_tokens"] <= 32_768 else (400, {"error": {"message": "max_tokens is too large"}})

    async with playing("chat", small, Prices(**RATES), 5, "mystery") as rig:
        replies = [await rig.ask(model="mystery", limit=limit) for limit in (None, None, 40_000)]
    assert [(reply.status_code, "error" in reply.json()) for reply in replies] == [
        (200, False),
        (200, False),
        (400, True),
    ]
    assert [got.body["max_tokens"] for got in rig.seen] == [128_000, 65_536, 64_000, 32_768, 32_768, 40_000]
    assert json.loads(rig.transcript().request) == rig.seen[3].body


@pytest.mark.parametrize(("said", "tries"), [("no such role", 1), ("prompt is too long", 8)])
async def test_a_rejection_that_no_lower_limit_cures_reaches_the_seat(said, tries):
    async with playing("chat", lambda _: (400, {"error": said}), Prices(**RATES), 5) as rig:
        reply = await rig.ask(limit=None)
    assert (reply.status_code, reply.json(), len(rig.seen)) == (400, {"error": said}, tries)


async def test_gpt_5_gets_a_chats_limit_by_its_new_name():
    async with playing("chat", lambda _: chat(), model="gpt-5.6-sol") as rig:
        await rig.ask(model="gpt-5.6-sol", limit=500)
    assert {name: most for name, most in rig.seen[0].body.items() if "max" in name} == {"max_completion_tokens": 500}
    assert [change.field for change in rig.facts(ModelCalled)[0].rewrites] == ["max_tokens", "max_completion_tokens"]
