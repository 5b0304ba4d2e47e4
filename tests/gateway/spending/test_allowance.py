"""Turns and tokens bound a seat as money does."""

from decimal import Decimal

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS, PRICES, read, seated
from tests.gateway.spending.test_budget import together
from tiltyard.core.events import LimitReached
from tiltyard.core.models import ModelCalled, Usage
from tiltyard.core.play import Allowance
from tiltyard.gateway.bodies import Denied
from tiltyard.gateway.scripted import Turn
from tiltyard.gateway.spending.budget import Budgets

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("api", APIS)
async def test_twenty_calls_at_once_get_only_the_turns_that_there_are(api):
    async with seated(api, lambda _: "ok", turns=3) as rig:
        statuses = await together(rig, 20)
    assert sorted(statuses) == [200] * 3 + [402] * 17
    assert [fact.limit for fact in rig.facts(LimitReached)] == ["turns"]


async def test_a_call_that_the_provider_fails_takes_no_turn():
    async with seated("chat", [Turn(status=503), Turn(status=429), "one", "two"], turns=1) as rig:
        assert [(await rig.ask()).status_code for _ in range(4)] == [503, 429, 200, 402]


@pytest.mark.parametrize("limit", [400, None])
async def test_long_replies_are_shortened_to_the_tokens_that_are_left(limit):
    async with seated("chat", lambda _: "word " * 300, tokens=1000) as rig:
        statuses = await together(rig, 6, limit=limit)
    assert set(statuses) == {200, 402}
    assert 950 < rig.spend.usage.input + rig.spend.usage.output <= 1010
    assert rig.facts(ModelCalled)[-1].rewrites


async def test_ample_tokens_change_no_request():
    async with seated("chat", lambda _: "ok", tokens=10**6) as rig:
        await rig.ask(limit=None)
    assert not rig.facts(ModelCalled)[0].rewrites


@given(
    turns=st.integers(1, 8),
    tokens=st.integers(1, 3000),
    calls=st.lists(st.tuples(st.integers(0, 900), st.integers(1, 900), st.sampled_from(["ok", "failed"])), max_size=12),
)
def test_whatever_is_asked_no_limit_is_passed_and_nothing_stays_held(turns, tokens, calls):
    async def play():
        account, used = Budgets(Allowance(1, turns, tokens)), []
        for size, limit, outcome in calls:
            request = read("chat", "x" * size, limit=limit)
            try:
                held = await account.reserve(request, PRICES, len(request.raw))
            except Denied:
                continue
            usage = Usage(input=len(request.raw) // 4, output=held.output_limit or limit)
            account.settle(held, outcome, usage, Decimal(0))
            used += [usage.input + usage.output] * (outcome == "ok")
        assert not any(ledger.held for ledger in account.ledgers.values())
        assert account.left == Allowance(1, turns - len(used), tokens - sum(used))

    anyio.run(play)
