"""Reading responses: usage written out as each provider documents it, and streams of any shape."""

import json
import random

import pytest
from genai_prices import extract_usage
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import APIS, KEY, MODELS
from tiltyard.core.models import Usage
from tiltyard.gateway.apis import APIS as WIRE
from tiltyard.gateway.apis.reply import events
from tiltyard.gateway.provider.client import Scrubber

BODIES = {
    "responses": """{"usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60},
        "output_tokens": 30, "output_tokens_details": {"reasoning_tokens": 20}, "total_tokens": 130}}""",
    "chat": """{"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 20}}}""",
    "messages": """{"stop_reason": "end_turn", "usage": {"input_tokens": 40, "cache_read_input_tokens": 60,
        "output_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}}""",
    "gemini": """{"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 100,
        "cachedContentTokenCount": 60, "candidatesTokenCount": 10, "thoughtsTokenCount": 20}}""",
}
FIELDS = [
    *("type", "response", "usage", "error", "message", "delta", "choices", "candidates", "usageMetadata", "model"),
    *("output", "content", "item", "id", "code", "input_tokens", "prompt_tokens", "promptTokenCount", "finishReason"),
]


def junk(chance, depth):
    """The APIs' own names, in shapes that no provider should send."""
    leaves = [None, -1, 7, 1e300, "", "error", "data: {}\n\n"]
    inner = [*leaves, junk(chance, depth - 1), [junk(chance, depth - 1)]] if depth else leaves
    return {name: chance.choice(inner) for name in chance.sample(FIELDS, 6)}


streams = st.lists(st.integers().map(lambda seed: junk(random.Random(seed), 2)), max_size=3)


def framed(objects, end="\n"):
    lines = (
        f": ping{end}event: e{end}data:{json.dumps(o, indent=0).replace(chr(10), f'{end}data: ')}" for o in objects
    )
    return "".join(f"{line}{end}{end}" for line in lines).encode()


@pytest.mark.parametrize("api", APIS)
def test_usage_is_read_as_genai_prices_reads_it(api):
    reading = WIRE[api].read_response(BODIES[api].encode())
    assert (reading.usage, reading.final) == (Usage(input=100, cache_read=60, output=30, reasoning=20), True)
    provider, flavor = {"messages": ("anthropic", "default"), "gemini": ("google", "default")}.get(api, ("openai", api))
    body = json.loads(BODIES[api]) | dict.fromkeys(("model", "modelVersion"), MODELS[api])
    theirs = extract_usage(body, provider_id=provider, api_flavor=flavor).usage
    assert (theirs.input_tokens, theirs.cache_read_tokens, theirs.output_tokens) == (100, 60, 30)


def test_tool_arguments_of_any_depth_do_not_stop_the_meter():
    for depth in range(500, 1100, 50):
        body = b'{"content": ' + b"[" * depth + b'"abc"' + b"]" * depth + b"}"
        assert WIRE["messages"].read_response(body).shown in (0, 3)


def test_a_messages_delta_overwrites_the_counts_that_it_gives():
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 40, "output_tokens": 1}}}
    end = {"delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": None, "output_tokens": 30}}
    assert WIRE["messages"].read_response(framed([start, end])).usage == Usage(input=40, output=30)


@pytest.mark.parametrize(
    ("api", "body", "refusal"),
    [
        ("responses", {"error": {"code": "cyber_policy", "message": "flagged"}}, "cyber_policy"),
        ("chat", {"choices": [{"finish_reason": "content_filter"}]}, "content_filter"),
        ("gemini", {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "PROHIBITED_CONTENT"),
    ],
)
def test_a_providers_filter_counts_as_a_refusal(api, body, refusal):
    assert WIRE[api].read_response(json.dumps(body).encode()).refusal == refusal


@given(streams, st.sampled_from(["\n", "\r\n", "\r"]), st.integers(0, 1000))
def test_a_stream_cut_anywhere_gives_its_whole_events_and_no_others(objects, end, cut):
    stream = framed(objects, end)
    assert json.dumps(list(events(stream))) == json.dumps(objects)
    kept = list(events(stream[:cut]))
    assert json.dumps(kept) == json.dumps(objects[: len(kept)])
    assert len(kept) >= stream[:cut].count(2 * end.encode())


@given(st.sampled_from(APIS), streams, st.binary(max_size=20))
def test_no_junk_before_the_last_event_hides_its_usage(api, objects, noise):
    last = json.loads(BODIES[api])
    reading = WIRE[api].read_response(framed(objects) + b":" + noise + b"\n\n" + framed([last]))
    assert (reading.usage.output, reading.final) == (30, True)


@given(st.lists(st.sampled_from([KEY, KEY[:9], KEY.replace("/", "\\/"), "s", "\n\n"])), st.integers(1, 30))
def test_the_key_is_removed_however_the_stream_is_cut(words, size):
    content, scrubber = "".join(words).encode() + b"\n\n", Scrubber(KEY)
    passed = b"".join(scrubber.feed(content[at : at + size]) for at in range(0, len(content), size))
    assert passed.decode() == "".join("[redacted]" if len(word) >= len(KEY) else word for word in words) + "\n\n"
