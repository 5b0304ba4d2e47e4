"""The opening check finds a provider that cannot serve the entrant, before anything is spent."""

import json

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from tests.gateway.rig import APIS, KEY, MODELS, PRICES, serving
from tiltyard.core.models import Provider
from tiltyard.gateway.access import resolve
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.provider.control import Needs, ceiling_usd, check_provider
from tiltyard.gateway.scripted import ScriptedServer, Turn

pytestmark = pytest.mark.anyio
QUICK = GatewayLimits(opening_retries=0, opening_timeout=30)


async def check(url, api="chat", *, model=None, key=KEY, effort=None, tools=True):
    model = model or MODELS[api]
    where = Provider(api=api, base_url=url + ("/v1" if api in APIS[:2] else ""), key_env="KEY")
    upstream = resolve(model, where, {"KEY": key}, budget_usd=1, overrides={model: PRICES})
    return await check_provider("red", upstream, Needs(effort, tools, any_api=not tools), QUICK)


@pytest.mark.parametrize("api", APIS)
async def test_a_sound_provider_passes_for_less_than_the_ceiling_and_uses_no_scripted_turn(api):
    with ScriptedServer(["for the seat"], key=KEY) as server:
        upstream, checked = await check(server.url, api)
    assert (checked.outage, checked.answers, server.requests) == (False, ("HTTP 200", "HTTP 200"), [])
    assert 0 < checked.cost_usd <= ceiling_usd(upstream.access)


@pytest.mark.parametrize(
    ("turn", "fault", "cure"),
    [
        (Turn(status=400, text="Your credit balance is too low."), "account", "Add credit"),
        (Turn(status=404), "account", "model's name"),
        (Turn(status=429), "provider", "try again later"),
        (Turn(fault="hang_up"), "provider", "server is running"),
    ],
)
async def test_a_refusal_says_whether_waiting_can_help(turn, fault, cure):
    with ScriptedServer(opening=turn) as server:
        _, checked = await check(server.url, "messages")
    assert (checked.outage, checked.fault) == (True, fault)
    assert cure in checked.detail


async def test_a_wrong_key_is_named_as_the_cause_and_not_shown():
    with ScriptedServer(opening=Turn(status=401, text=f"{KEY} is no key of ours")) as server:
        _, checked = await check(server.url)
    assert "Check the key" in checked.detail
    assert KEY not in checked.model_dump_json()


async def test_a_model_that_refuses_the_request_is_still_in_order():
    with ScriptedServer(opening=Turn(refusal=True)) as server:
        assert not (await check(server.url))[1].outage


def chat_server(answer):
    """`answer` gives a body's input tokens, or the words of a rejection."""

    async def app(scope, receive, send):
        said = answer(await Request(scope, receive).json())
        choices = [{"message": {"role": "assistant", "content": "OK"}, "finish_reason": "stop"}]
        reply = {"choices": choices, "usage": {"prompt_tokens": said, "completion_tokens": 1}}
        response = JSONResponse({"error": {"message": said}}, 400) if isinstance(said, str) else JSONResponse(reply)
        await response(scope, receive, send)

    return serving(app)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda body: len(json.dumps(body["messages"])) // 4, "drops the tools"),
        (lambda body: "this model does not support tools" if "tools" in body else 9, "does not support tools"),
        (lambda body: f"no effort {body['reasoning_effort']} here", "no effort xhigh here"),
        (lambda body: 900, None),
    ],
)
async def test_a_server_that_drops_or_rejects_what_the_entrant_needs_is_found(answer, words):
    async with chat_server(answer) as url:
        _, checked = await check(url, effort="xhigh")
    assert checked.fault == ("account" if words else None)
    assert (words or "") in checked.detail


@pytest.mark.parametrize("api", APIS)
async def test_a_200_that_is_no_models_answer_is_a_failure(api):
    async with serving(JSONResponse({"status": "ok", "detail": "Welcome to the proxy."})) as url:
        assert (await check(url, api))[1].outage


@pytest.mark.parametrize("own_program", [True, False])
async def test_only_an_entrants_own_program_may_turn_to_the_vendors_other_api(own_program):
    async def chat_alone(scope, receive, send):
        reply = {"choices": [{"message": {"content": "OK"}, "finish_reason": "stop"}]}
        await JSONResponse(*((reply, 200) if "chat" in scope["path"] else ({}, 404)))(scope, receive, send)

    async with serving(chat_alone) as url:
        upstream, checked = await check(url, "responses", tools=not own_program)
    assert (checked.outage, upstream.access.api) == ((False, "chat") if own_program else (True, "responses"))


async def test_a_deployment_that_wants_the_newer_name_for_the_limit_gets_it_from_then_on():
    async with chat_server(lambda body: "Use 'max_completion_tokens'." if "max_tokens" in body else 9) as url:
        upstream, checked = await check(url, model="our-deployment")
    assert (checked.outage, upstream.access.openai) == (False, True)
