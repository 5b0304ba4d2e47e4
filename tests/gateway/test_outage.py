"""An outage is the platform's failure, so a seat must not be able to cause one."""

import threading

import anyio
import pytest

from tests.gateway.rig import APIS, seated, until
from tiltyard.core.errors import PlatformError, leaves
from tiltyard.core.models import ModelCalled, ProviderChecked
from tiltyard.gateway.scripted import Script, Turn

pytestmark = pytest.mark.anyio


async def outage(api, script, *, stop=False, **limits):
    """Makes one call, and returns the rig once the gateway has reported an outage."""
    with pytest.raises(ExceptionGroup) as caught:
        async with seated(api, script, **limits) as rig:
            await rig.ask(stream=True)
            await anyio.sleep(0 if stop else 30)
    (error,) = leaves(caught.value)
    assert isinstance(error, PlatformError)
    assert "red's model provider is out of order" in str(error)
    return rig


@pytest.mark.parametrize(
    ("api", "turn"),
    list(zip(APIS, [Turn(status=503), Turn(fault="hang_up"), Turn(status=529), Turn(status=401)], strict=True)),
)
async def test_it_is_an_outage_when_the_control_requests_fail_too(api, turn):
    rig = await outage(api, Script(then=turn), doubt=0)
    assert [prompt.control for prompt in rig.provider.requests] == [False, True, True, True]
    assert [(fact.outage, len(fact.answers)) for fact in rig.facts(ProviderChecked)] == [(True, 3)]
    assert rig.facts()[0].outcome == "failed"


async def test_a_provider_that_never_answers_is_an_outage():
    rig = await outage("chat", Script(then=Turn(delay=300)), doubt=0, stall=0.05, control_timeout=0.05, drain=0)
    assert rig.facts()[0].outcome == "cut_off"


async def test_a_seat_that_stops_just_after_a_failure_is_still_judged():
    rig = await outage("chat", Script(then=Turn(status=500)), stop=True)
    assert rig.facts(ProviderChecked)[0].answers == ("HTTP 500",) * 3


@pytest.mark.parametrize("control", [Turn(text="OK"), Turn(status=429), Turn(status=403)])
async def test_failures_that_only_the_seat_has_or_has_earned_are_no_outage(control):
    async with seated("messages", lambda prompt: control if prompt.control else Turn(status=500), doubt=0) as rig:
        await rig.ask()
        await until(lambda: rig.facts(ProviderChecked))
    (checked,) = rig.facts(ProviderChecked)
    assert not checked.outage
    assert (checked.cost_usd > 0, rig.spend.cost_usd) == (control.status == 200, 0)


async def test_an_exhausted_rate_limit_is_never_even_checked():
    async with seated("chat", Script(then=Turn(status=429)), doubt=0) as rig:
        assert {(await rig.ask()).status_code for _ in range(10)} == {429}
    assert not any(prompt.control for prompt in rig.provider.requests)


async def test_a_seat_that_overloads_its_provider_is_paused_and_drained_first():
    busy, checked = threading.Event(), threading.Event()

    def provider(prompt):
        if prompt.texts("user") == ["heavy"]:
            busy.set()
            checked.wait(30)
            busy.clear()
        return Turn(status=503) if busy.is_set() else "ok"

    async with seated("chat", provider, doubt=0) as rig:
        rig.tasks.start_soon(rig.ask, "heavy")
        await until(busy.is_set)
        assert (await rig.ask()).status_code == 503
        await until(lambda: rig.provider.requests[-1].control)
        rig.tasks.start_soon(rig.ask, "during the pause")
        await anyio.sleep(0.2)
        checked.set()
        await until(lambda: len(rig.facts()) == 3)
    order = [type(event.fact) for event in rig.events if isinstance(event.fact, ModelCalled | ProviderChecked)]
    assert order == [ModelCalled, ModelCalled, ProviderChecked, ModelCalled]
    assert (rig.facts(ProviderChecked)[0].outage, rig.facts(ProviderChecked)[0].answers[-1]) == (False, "HTTP 200")
