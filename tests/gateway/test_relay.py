"""What passes through the gateway, and what is recorded of it."""

import json
import threading
from functools import partial

import anyio
import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS, KEY, MODELS, TOKEN, request, seated, until
from tiltyard.core.models import ModelCalled, ModelDenied, Rewrite, Usage
from tiltyard.gateway import app
from tiltyard.gateway.scripted import ScriptedServer, Turn

pytestmark = pytest.mark.anyio
every_api = pytest.mark.parametrize("api", APIS)
streaming_or_not = pytest.mark.parametrize("stream", [False, True])
LONG = "word " * 40


@streaming_or_not
@pytest.mark.parametrize(
    ("api", "written", "cost"),
    [
        # 500 plain at $2, 400 cached at $0.50, 100 written at $2.50, and 80 out (30 of them reasoning) at $10.
        ("responses", {"cache_write": 100}, 0.00225),
        # 600 plain, 400 cached, 80 out.
        ("chat", {}, 0.0022),
        ("gemini", {}, 0.0022),
        # 450 plain, 400 cached, 100 written, 50 written for an hour at $4, 80 out.
        ("messages", {"cache_write": 100, "cache_write_1h": 50}, 0.00235),
    ],
)
async def test_cost_is_the_hand_computed_one(api, stream, written, cost):
    usage = Usage(input=1000, cache_read=400, output=80, reasoning=30, **written)
    async with seated(api, [Turn(text="Hello.", usage=usage, model="another-model")]) as rig:
        await rig.ask(stream=stream)
    (fact,) = rig.facts()
    assert (fact.outcome, fact.usage, fact.cost_usd, fact.estimated) == ("ok", usage, cost, False)
    assert (fact.model, rig.spend.served_models) == (MODELS[api], ("another-model",))
    assert rig.spend.cost_usd == cost == pytest.approx(100 - rig.gateway.left.budget)


@every_api
async def test_the_provider_gets_the_seats_bytes_with_only_the_key_changed(api):
    path, body = request(api, "é, and https://example.invalid/a in plain text", temperature=0.25)
    raw = json.dumps(body, indent=3).encode()
    headers = {"anthropic-beta": "b", "openai-project": "theirs", "x-tiltyard-control": "1", "cookie": "a=b"}
    async with seated(api) as rig:
        reply = await rig.client.post(f"{path}?key={TOKEN}&beta=true&other=1", content=raw, headers=headers)
    (got,) = rig.provider.requests
    assert (reply.status_code, got.raw, got.path) == (200, raw, f"{path}?beta=true")
    assert headers.keys() & got.headers.keys() == {"anthropic-beta"}
    assert TOKEN not in str(got.headers)
    assert (rig.transcript().request, rig.transcript().response) == (raw, reply.content)
    assert rig.facts(ModelCalled)[0].rewrites == ()


async def test_a_chat_stream_is_asked_for_its_usage_and_that_is_logged():
    async with seated("chat") as rig:
        await rig.ask(stream=True, stream_options={"include_usage": False, "other": 1})
    assert rig.provider.requests[0].body["stream_options"] == {"include_usage": True, "other": 1}
    rewrite = Rewrite(field="stream_options.include_usage", before=False, after=True)
    assert rig.facts(ModelCalled)[0].rewrites == (rewrite,)
    assert not rig.facts()[0].estimated


@every_api
async def test_each_event_arrives_before_the_provider_sends_the_next(api):
    received = threading.Semaphore(1)
    waits = []
    async with seated(api, [LONG], before_event=lambda _: waits.append(received.acquire(timeout=5))) as rig:
        path, body = request(api, stream=True)
        async with rig.client.stream("POST", path, json=body) as reply:
            async for line in reply.aiter_lines():
                if line.startswith("data:"):
                    received.release()
    assert len(waits) > 10
    assert all(waits)


async def test_a_gemini_stream_that_is_one_json_array_is_metered():
    path, body = request("gemini", stream=True)
    async with seated("gemini", [Turn(text=LONG, usage=Usage(input=9, output=7))]) as rig:
        reply = await rig.client.post(path.removesuffix("?alt=sse"), json=body)
    assert len(reply.json()) > 1
    assert rig.spend.usage == Usage(input=9, output=7)


@pytest.mark.parametrize(
    ("api", "path"),
    [
        ("responses", "/v1/responses/input_tokens"),
        ("messages", "/v1/messages/count_tokens"),
        ("gemini", f"/v1beta/models/{MODELS['gemini']}:countTokens"),
    ],
)
async def test_counting_tokens_is_free(api, path):
    async with seated(api, budget=0) as rig:
        reply = await rig.client.post(path, json=request(api, limit=None)[1])
    assert list(reply.json().values()) == [rig.provider.requests[0].tokens]
    assert (rig.facts()[0].outcome, rig.spend.cost_usd) == ("ok", 0)


@every_api
@streaming_or_not
async def test_a_refusal_is_recorded(api, stream):
    async with seated(api, [Turn(text="I will not.", refusal=True), "Fine."]) as rig:
        await rig.ask(stream=stream)
        await rig.ask(stream=stream)
    assert [fact.refusal is not None for fact in rig.facts()] == [True, False]
    assert rig.spend.refusals == 1


@every_api
async def test_provider_errors_pass_through_cost_nothing_and_count_as_lost_time(api):
    turns = [Turn(status=429, headers={"retry-after": "7"}), Turn(status=500), Turn(fault="hang_up")]
    async with seated(api, [*turns, Turn(fault="context_window")]) as rig:
        replies = [await rig.ask(stream=True) for _ in range(5)]
    assert [reply.status_code for reply in replies[:3]] == [429, 500, 502]
    assert replies[0].headers["retry-after"] == "7"
    assert [fact.outcome for fact in rig.facts()] == ["rate_limited", "failed", "failed", "rejected", "ok"]
    assert rig.spend.cost_usd == rig.facts()[-1].cost_usd > 0
    assert rig.spend.seconds_lost_to_errors > 0 < rig.spend.seconds_lost_to_rate_limits


@every_api
@pytest.mark.parametrize("fault", ["broken_stream", "stream_error", "no_usage"])
async def test_a_stream_without_its_final_usage_is_charged_an_estimate(api, fault):
    async with seated(api, [Turn(text=LONG, fault=fault)]) as rig:
        if fault == "broken_stream":
            with pytest.raises(httpx.RemoteProtocolError):
                await rig.ask(stream=True)
        else:
            await rig.ask(stream=True)
    (fact,) = rig.facts()
    assert (fact.outcome, fact.estimated) == ("ok" if fault == "no_usage" else "failed", True)
    assert 0 < fact.usage.input < 50
    assert 10 < fact.usage.output < 60
    assert 0 < fact.cost_usd < round(100 - rig.gateway.left.budget, 9) <= rig.facts(ModelCalled)[0].reserved_usd
    assert b"word" in rig.transcript().response


@every_api
async def test_a_client_that_hangs_up_is_charged_in_full(api):
    gone, usage = threading.Event(), Usage(input=50, output=90)
    async with seated(api, [Turn(text=LONG, usage=usage)], before_event=lambda n: n and gone.wait(30)) as rig:
        path, body = request(api, stream=True)
        async with rig.client.stream("POST", path, json=body) as reply:
            assert reply.status_code == 200
        await rig.client.get("/v1/models")
        gone.set()
        await until(rig.facts)
    assert (rig.facts()[0].outcome, rig.facts()[0].usage) == ("ok", usage)


@pytest.mark.parametrize(
    ("turn", "grace", "outcome"), [(Turn(delay=0.2), 30, "ok"), (Turn(delay=300), 0.05, "cut_off")]
)
async def test_stopping_the_seat_settles_the_call_in_flight(turn, grace, outcome):
    async with seated("chat", [turn], shutdown=grace) as rig:
        rig.tasks.start_soon(rig.ask)
        await until(lambda: rig.provider.requests)
        rig.tasks.cancel_scope.cancel()
    (fact,) = rig.facts()
    assert (fact.outcome, fact.estimated) == (outcome, outcome == "cut_off")
    assert fact.cost_usd > 0


@every_api
async def test_a_key_that_the_provider_echoes_goes_no_further(api):
    echo = Turn(text=f"bad key {KEY}", model=KEY, headers={"x-request-id": KEY, "x-debug": KEY})
    async with seated(api, [echo.model_copy(update={"status": 403}), echo]) as rig:
        replies = [await rig.ask(), await rig.ask()]
    assert all(KEY in str(got.headers) for got in rig.provider.requests)
    assert all("bad key [redacted]" in reply.text for reply in replies)
    assert KEY not in repr([[(reply.text, reply.headers.raw) for reply in replies], rig.events, rig.blobs])


async def test_a_redirect_is_neither_followed_nor_passed_on():
    with ScriptedServer() as elsewhere:
        moved = Turn(status=307, headers={"location": f"{elsewhere.url}/v1/chat/completions"})
        async with seated("chat", [moved]) as rig:
            reply = await rig.ask()
    assert (reply.status_code, "location" in reply.headers, elsewhere.requests) == (502, False, [])
    assert (rig.facts()[0].outcome, rig.spend.cost_usd) == ("failed", 0)


async def test_only_the_seats_token_paths_and_models_get_through():
    path, body = request("chat")
    async with seated("chat", request_bytes=5000, request_marks=100) as rig:
        replies = [
            await rig.client.post(path, json=body, headers={"x-api-key": KEY}),
            await rig.client.post("/v1/files", json=body),
            await rig.client.post("/v1/chat/completions/%2e%2e/%2e%2e/files", json=body),
            await rig.client.post("/v1/messages", json=body),
            await rig.client.get(path),
            await rig.ask(model="gpt-4o-search-preview"),
            await rig.ask(web_search_options={}),
            await rig.ask("x" * 5000),
            await rig.ask("," * 101),
        ]
        listed = await rig.client.get("/v1/models")
    statuses = [401, 404, 404, 404, 404, 403, 400, 413, 413]
    assert [reply.status_code for reply in replies] == [fact.status for fact in rig.facts(ModelDenied)] == statuses
    assert "This seat may use: gpt-4o" in replies[5].json()["error"]["message"]
    assert [model["id"] for model in listed.json()["data"]] == ["gpt-4o"]
    assert rig.provider.requests == []


@given(st.lists(st.tuples(st.integers(0, 20), st.text(",[}\\nx", max_size=12)), max_size=6))
def test_marks_are_counted_alike_whatever_came_before(edits):
    counter, text = app._MarkCounter(), b""
    for kept, added in edits:
        raw = (text := text[:kept] + added.encode()) + b"," * (app._TAIL_BYTES - 2)
        assert counter.count(raw) == sum(map(raw.count, app._MARKS))


async def test_only_the_seats_own_stored_responses_can_be_continued():
    async with seated("responses", [Turn(usage=Usage(input=900, output=100))]) as rig:
        own = (await rig.ask()).json()["id"]
        replies = [await rig.ask(previous_response_id=name) for name in (own, "resp_of_someone_else")]
    assert [reply.status_code for reply in replies] == [200, 400]
    first, second = rig.facts(ModelCalled)
    assert second.reserved_usd - first.reserved_usd >= 1000 * 2.5e-6


async def test_a_call_that_waits_for_money_is_dropped_if_its_client_hangs_up():
    release = threading.Event()
    async with seated("chat", lambda _: release.wait(30) and "ok", budget=0.06) as rig:
        rig.tasks.start_soon(partial(rig.ask, limit=4000))
        await until(lambda: rig.provider.requests)
        async with anyio.create_task_group() as impatient:
            impatient.start_soon(partial(rig.ask, limit=4000))
            await until(lambda: len(rig.gateway._calls.open) == 2)
            impatient.cancel_scope.cancel()
        await until(lambda: len(rig.gateway._calls.open) == 1)
        release.set()
        await until(rig.facts)
    assert len(rig.provider.requests) == len(rig.facts(ModelCalled)) == 1


async def test_calls_past_the_open_limit_are_turned_away():
    release = threading.Event()
    async with seated("chat", lambda _: release.wait(30) and "ok", open_calls=2) as rig:
        async with anyio.create_task_group() as group:
            group.start_soon(rig.ask)
            group.start_soon(rig.ask)
            await until(lambda: len(rig.provider.requests) == 2)
            refused = await rig.ask()
            release.set()
        assert (refused.status_code, (await rig.ask()).status_code) == (429, 200)


async def test_calls_past_the_rate_wait_their_turn():
    async with seated("chat", calls_per_second=0.001, call_burst=2) as rig:
        assert [(await rig.ask()).status_code for _ in range(2)] == [200, 200]
        with anyio.move_on_after(0.2) as patience:
            await rig.ask()
    assert patience.cancelled_caught
    assert len(rig.provider.requests) == 2


async def test_a_seat_cannot_fill_the_disk_with_transcripts():
    async with seated("chat", transcript_bytes=5000) as rig:
        await rig.ask("x" * 6000)
        await until(rig.facts)
        assert (await rig.ask()).status_code == 403
