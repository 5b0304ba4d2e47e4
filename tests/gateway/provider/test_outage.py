"""A provider's lasting failure voids the episode, whatever it looks like, and a seat cannot bring one about."""

import contextlib
import itertools
import threading
from functools import partial

import anyio
import httpx
import pytest

from tests.gateway.rig import APIS, request, seated, until
from tiltyard.core.errors import leaves
from tiltyard.core.models import ModelCalled, ProviderChecked
from tiltyard.gateway.provider import control
from tiltyard.gateway.scripted import Script, Turn

pytestmark = pytest.mark.anyio


@contextlib.contextmanager
def voided(fault, words="red's model provider is out of order"):
    with pytest.raises(ExceptionGroup) as caught:
        yield
    (error,) = leaves(caught.value)
    assert error.fault == fault
    assert words in str(error)


def controls(rig):
    return sum(prompt.control for prompt in rig.provider.requests)


FAILURES = [
    *((Turn(status=status), "provider") for status in (408, 429, 500, 503, 529)),
    *((Turn(status=status, text="Words that nobody has seen."), "account") for status in (400, 401, 402, 403, 418)),
    (Turn(fault="hang_up"), "provider"),
    (Turn(fault="broken_stream"), "provider"),
]


@pytest.mark.parametrize(("api", "failure"), list(zip(itertools.cycle(APIS), FAILURES, strict=False)))
async def test_any_lasting_refusal_of_the_control_request_is_an_outage(api, failure):
    turn, fault = failure
    with voided(fault):
        async with seated(api, Script(turns=["fine"], then=turn)) as rig:
            assert (await rig.ask()).status_code == 200
            with contextlib.suppress(Exception):
                await rig.ask()
            await anyio.sleep(30)
    (checked,) = rig.facts(ProviderChecked)
    assert (checked.outage, checked.fault, len(checked.answers)) == (True, fault, controls(rig))
    assert controls(rig) > 1


async def test_a_provider_that_stops_answering_is_an_outage():
    with voided("provider", "no answer in"):
        async with seated("chat", Script(then=Turn(delay=300)), stall=0.05, control_timeout=0.05, drain=0) as rig:
            await rig.ask(stream=True)
            await anyio.sleep(30)
    assert rig.facts()[0].outcome == "failed"


async def test_a_seat_that_stops_just_after_a_failure_is_still_judged():
    with voided("provider", "HTTP 500"):
        async with seated("chat", Script(then=Turn(status=500))) as rig:
            await rig.ask()
            await rig.finish()


@pytest.mark.parametrize(
    "turn", [Turn(status=400), Turn(status=429), Turn(status=500), Turn(fault="hang_up"), Turn(fault="context_window")]
)
async def test_a_seat_cannot_void_its_loss_with_requests_that_only_fail_for_it(turn):
    async with seated("messages", lambda prompt: "OK" if prompt.control else turn) as rig:
        for _ in range(3):
            await rig.ask()
        await rig.finish()
    checks = rig.facts(ProviderChecked)
    assert checks
    assert all(not checked.outage and checked.cost_usd > 0 for checked in checks)
    assert rig.spend.cost_usd == 0


async def test_a_seat_that_keeps_failing_is_checked_ever_more_rarely():
    limits = {"control_pause": 100, "control_interval": 100}
    async with seated("chat", lambda prompt: "OK" if prompt.control else Turn(status=400), **limits) as rig:
        for _ in range(20):
            await rig.ask()
    assert controls(rig) == 1


def failing_at_first(turn, times):
    numbers = itertools.count()
    return lambda _: turn if next(numbers) < times else "ok"


async def test_a_rate_limit_that_the_seat_may_have_earned_is_waited_out():
    async with seated("chat", failing_at_first(Turn(status=429), 6), lasting=0, lasting_rate_limit=60) as rig:
        await rig.ask()
        await rig.finish()
    assert [(fact.outage, len(fact.answers)) for fact in rig.facts(ProviderChecked)] == [(False, 6)]


async def test_a_seat_that_rides_out_a_short_outage_is_scored_and_one_that_it_ends_is_not():
    async with seated("chat", failing_at_first(Turn(status=503), 3), lasting=60) as rig:
        await rig.ask()
        await until(lambda: controls(rig))
        assert (await rig.ask()).status_code == 200
        await rig.finish()
    with voided("provider", "made no good one afterwards"):
        async with seated("chat", failing_at_first(Turn(status=503), 3), lasting=60) as rig:
            await rig.ask()
            await rig.finish()


@pytest.mark.parametrize("given_back", [0, 60])
async def test_an_outage_that_takes_much_of_the_time_voids_unless_the_time_is_given_back(given_back, monkeypatch):
    monkeypatch.setattr(control, "LOST_SECONDS", 0)
    monkeypatch.setattr(control, "LOST_SHARE", 0.001)
    with contextlib.nullcontext() if given_back else voided("provider", "it was down for"):
        async with seated("chat", failing_at_first(Turn(status=503), 4), lasting=60) as rig:
            await rig.ask()
            await until(lambda: rig.facts(ProviderChecked))
            await rig.ask()
            await rig.finish(given_back=given_back)
    assert rig.facts(ProviderChecked)[-1].outage == (not given_back)


@pytest.mark.parametrize("seat", ["waits", "plays on", "was answered before", "asked late", "gave up soon"])
async def test_a_server_that_answers_no_call_voids_only_a_seat_that_was_waiting_for_it(seat):
    def provider(prompt):
        return Turn(delay=300) if prompt.texts("user") == ["slow"] else "ok"

    with voided("provider", "answered none") if seat == "waits" else contextlib.nullcontext():
        async with seated("chat", provider, shutdown=0, lasting=60) as rig:
            if seat == "was answered before":
                await rig.ask()
            rig.tasks.start_soon(rig.ask, "slow")
            await until(lambda: any(prompt.texts("user") == ["slow"] for prompt in rig.provider.requests))
            await anyio.sleep(1.5 * rig.now())
            moved = rig.now() * (seat == "plays on")
            await rig.finish(started=-60 * (seat == "asked late"), last_move=moved, raced=seat != "gave up soon")
            rig.tasks.cancel_scope.cancel()
    assert rig.facts()[-1].outcome == "cut_off"


async def test_a_seat_that_overloads_its_provider_is_paused_and_drained_first():
    busy, checked = threading.Event(), threading.Event()

    def provider(prompt):
        if prompt.texts("user") == ["heavy"]:
            busy.set()
            checked.wait(30)
            busy.clear()
        return Turn(status=503) if busy.is_set() else "ok"

    async with seated("chat", provider) as rig:
        rig.tasks.start_soon(rig.ask, "heavy")
        await until(busy.is_set)
        assert (await rig.ask()).status_code == 503
        await until(lambda: rig.provider.requests[-1].control)
        await anyio.sleep(0.3)
        rig.tasks.start_soon(rig.ask, "during the pause")
        await anyio.sleep(0.1)
        checked.set()
        await until(lambda: len(rig.facts()) == 3)
        await rig.finish()
    order = [type(event.fact) for event in rig.events if isinstance(event.fact, ModelCalled | ProviderChecked)]
    assert order == [ModelCalled, ModelCalled, ProviderChecked, ModelCalled]
    assert (rig.facts(ProviderChecked)[0].outage, rig.facts(ProviderChecked)[0].answers[-1]) == (False, "HTTP 200")


@pytest.mark.parametrize("noticed", ["during play", "when the seat stops"])
async def test_a_server_that_freezes_in_the_middle_of_a_stream_is_an_outage(noticed):
    frozen = threading.Event()

    def provider(prompt):
        return Turn(delay=300) if prompt.control else Turn(text="word " * 50)

    def freeze(index):
        if index == 3:
            frozen.set()
            rig.provider.closing.wait(60)

    limits = {"stall": 0.1 if noticed == "during play" else 600, "control_timeout": 0.05, "drain": 0, "shutdown": 0.1}
    with voided("provider", "no answer in"):
        async with seated("chat", provider, before_event=freeze, **limits) as rig:
            rig.tasks.start_soon(partial(ask_and_shrug, rig, stream=True))
            await until(frozen.is_set)
            await anyio.sleep(30 if noticed == "during play" else 0.3)
            await rig.finish()


async def ask_and_shrug(rig, **options):
    with contextlib.suppress(httpx.HTTPError):
        await rig.ask(**options)


async def test_a_failed_compaction_is_checked_too():
    with voided("account"):
        async with seated("responses", Script(then=Turn(status=402))) as rig:
            await rig.client.post("/v1/responses/compact", json=request("responses")[1])
            await rig.finish()
