"""Spend never passes the budget."""

import json
import threading
from decimal import Decimal

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS, PRICES, read, seated, until
from tiltyard.core.events import LimitReached
from tiltyard.core.models import ModelCalled, Prices, Tier, Usage
from tiltyard.gateway.scripted import Turn
from tiltyard.gateway.spending.budget import DEFAULT_WINDOW, OVERHEAD, Ledger, Quote, Sizer, quote

pytestmark = pytest.mark.anyio


async def together(rig, count, **options):
    statuses = []

    async def ask():
        statuses.append((await rig.ask(**options)).status_code)

    async with anyio.create_task_group() as group:
        for _ in range(count):
            group.start_soon(ask)
    return statuses


def dearest(prompt):
    """A token for every byte, all of them written to the cache, and output without end."""
    return Turn(usage=Usage(input=len(prompt.raw), cache_write=len(prompt.raw), output=PRICES.max_output), delay=0.01)


@pytest.mark.parametrize(
    ("api", "options"),
    [
        *((api, {"limit": 1000, "stream": True}) for api in APIS),
        ("responses", {"limit": None}),
        ("chat", {"limit": 500, "n": 3}),
        ("gemini", {"generationConfig": {"candidateCount": 3}}),
    ],
)
async def test_twenty_calls_at_once_never_pass_a_small_budget(api, options):
    async with seated(api, dearest, budget=0.05) as rig:
        statuses = await together(rig, 20, **options)
    assert set(statuses) == {200, 402}
    assert 0.045 < rig.spend.cost_usd <= 0.05
    assert [fact.limit for fact in rig.facts(LimitReached)] == ["budget"]


async def test_calls_that_only_wait_for_reservations_all_run_unchanged():
    async with seated("chat", lambda _: Turn(text="ok", delay=0.005), budget=0.05) as rig:
        statuses = await together(rig, 20, limit=4000)
    assert statuses == [200] * 20
    assert all(fact.reserved_usd > 0.025 and not fact.rewrites for fact in rig.facts(ModelCalled))
    assert not rig.facts(LimitReached)


async def test_a_waiting_call_whose_client_left_is_never_sent():
    release = threading.Event()
    async with seated("chat", lambda _: release.wait(30) and "ok", budget=0.05) as rig:
        rig.tasks.start_soon(lambda: rig.ask("first", limit=4000))
        await until(lambda: rig.provider.requests)
        with anyio.move_on_after(0.1):
            await rig.ask("abandoned", limit=4000)
        await rig.client.get("/v1/files")
        release.set()
        await rig.ask("last")
    assert [prompt.texts("user") for prompt in rig.provider.requests] == [["first"], ["last"]]


@pytest.mark.parametrize(
    ("api", "options", "field"),
    [
        ("responses", {"limit": 3000}, "max_output_tokens"),
        ("chat", {"limit": 3000}, "max_tokens"),
        ("chat", {"limit": None}, "max_completion_tokens"),
        ("messages", {"limit": 3000}, "max_tokens"),
        ("gemini", {"limit": None}, "generationConfig.maxOutputTokens"),
        (
            "gemini",
            {"limit": None, "generation_config": {"max_output_tokens": 3000}},
            "generation_config.max_output_tokens",
        ),
    ],
)
async def test_the_output_limit_is_lowered_to_what_is_left(api, options, field):
    async with seated(api, budget=0.01, prices=Prices(input=0, output=10)) as rig:
        await rig.ask(**options)
    (rewrite,) = rig.facts(ModelCalled)[0].rewrites
    assert (rewrite.field, rewrite.after) == (field, 1000)
    assert json.loads(rig.transcript().request) == rig.provider.requests[0].body
    assert f'"{field.split(".")[-1]}":1000' in rig.provider.requests[0].raw.decode()


def test_a_thinking_budget_must_be_affordable():
    prices = Prices(input=0, output=10)
    claude = quote(read("messages", limit=9000, thinking={"type": "enabled", "budget_tokens": 2000}), prices, 1)
    assert (claude.within(Decimal("0.02")), claude.within(Decimal("0.03")).limit) == (None, 3000)
    gemini = quote(read("gemini", generationConfig={"thinkingConfig": {"thinkingBudget": 2000}}), prices, 1)
    assert (gemini.within(Decimal("0.02")), gemini.within(Decimal("0.03")).limit) == (None, 1000)


def test_a_model_with_no_known_output_limit_gets_what_the_money_buys():
    asked = read("chat", limit=None)
    assert quote(asked, Prices(input=0, output=10, max_output=16_384), 1).within(Decimal(1)).limit is None
    assert quote(asked, Prices(input=0, output=10), 1).within(Decimal(1)).limit == 100_000
    assert quote(asked, Prices(input=0, output=10), 1).within(Decimal(5)).limit == 128_000


def test_a_continued_conversation_is_bounded_by_what_the_provider_counted():
    marked = {"role": "user", "content": [{"type": "text", "text": "x" * 8000, "cache_control": {"type": "ephemeral"}}]}
    old, new = {"role": "user", "content": "x" * 8000}, {"role": "assistant", "content": "y" * 100}
    sizer = Sizer()
    sizer.learn(read("messages", messages=[marked]), Usage(input=2000), None, [])
    assert sizer.bound(read("messages", messages=[old, new]), PRICES) == 2000 + len(json.dumps([new])) + OVERHEAD
    for changed in (read("messages", messages=[new, old]), read("messages", messages=[old, new], system="s")):
        assert sizer.bound(changed, PRICES) == len(changed.raw) + OVERHEAD


def test_images_and_documents_are_bounded_by_more_than_their_bytes():
    def bound(kind):
        return Sizer().bound(read("messages", [{"type": kind, "source": {"type": "base64", "data": "AA"}}]), PRICES)

    assert read("messages").route.api.image_tokens < bound("image") < DEFAULT_WINDOW < bound("document")


rate = st.integers(0, 5000).map(lambda cents: cents / 100)
rates = {"input": rate, "output": rate} | dict.fromkeys(
    ("cache_read", "cache_write", "cache_write_1h"), st.none() | rate
)
tiers = st.lists(st.builds(Tier, above=st.integers(0, 3000), **rates), max_size=2)


@given(
    st.builds(Prices, tiers=tiers, **rates), st.integers(0, 3000), st.integers(1, 4), st.integers(0, 10**5), st.data()
)
def test_no_usage_within_the_bounds_costs_more_than_was_held(prices, tokens, choices, microdollars, data):
    asked = read("chat", limit=2000, n=choices, cache_control={"ttl": "1h"})
    money = Decimal(microdollars) / 10**6
    if hold := quote(asked, prices, tokens).within(money):
        cuts = sorted(data.draw(st.lists(st.integers(0, tokens), min_size=4, max_size=4)))
        shares = {"cache_read": cuts[0], "cache_write": cuts[1] - cuts[0], "cache_write_1h": cuts[2] - cuts[1]}
        usage = Usage(input=cuts[3], output=choices * (hold.limit or 2000), **shares)
        assert prices.cost(usage) <= hold.amount <= money


@given(st.integers(0, 200), st.lists(st.tuples(*[st.integers(0, 40)] * 3, st.integers(0, 5)), max_size=20))
async def test_the_ledger_never_overdraws_and_refuses_only_what_spending_rules_out(budget, calls):
    ledger = Ledger(budget)

    async def call(fixed, most, used, steps):
        hold = await ledger.reserve(Quote(Decimal(fixed), Decimal(1), 1, most + 1, most + 1))
        if hold is None:
            assert ledger.spent + fixed + 1 > budget
            return
        assert ledger.spent + ledger.held <= budget
        for _ in range(steps):
            await anyio.lowlevel.checkpoint()
        ledger.settle(hold, min(Decimal(used), hold.amount))

    async with anyio.create_task_group() as group:
        for arguments in calls:
            group.start_soon(call, *arguments)
    assert ledger.held == 0 <= ledger.spent <= budget
