"""How a reply ended, and why a provider turned a call away."""

import json

import pytest

from tests.gateway.rig import APIS, seated
from tiltyard.gateway.apis import APIS as WIRE
from tiltyard.gateway.provider.client import Exchange
from tiltyard.gateway.scripted import Call, Turn
from tiltyard.gateway.spending.billing import ending

SCHEMA = {"type": "object"}
TOOLS = {
    "responses": {"type": "function", "name": "f", "parameters": SCHEMA},
    "chat": {"type": "function", "function": {"name": "f", "parameters": SCHEMA}},
    "messages": {"name": "f", "input_schema": SCHEMA},
    "gemini": {"functionDeclarations": [{"name": "f", "parameters": SCHEMA}]},
}
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


def gemini_quota(name):
    return error(QUOTA, code=429, status="RESOURCE_EXHAUSTED", details=[{"violations": [{"quotaId": name}]}])


def judged(status, body, api="chat"):
    raw = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    reading = WIRE[api].read_response(raw)
    outcome, _ = ending(Exchange(status=status, body=bytearray(raw), complete=True), reading, generates=True)
    return outcome, reading.overflow, reading.no_credit


@pytest.mark.anyio
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
async def test_a_tool_call_a_cut_reply_and_an_overflow_are_each_marked(api, stream):
    turns = [Turn(calls=[Call(tool="f", arguments={})]), "word " * 200, Turn(fault="context_window"), "Done."]
    async with seated(api, turns) as rig:
        for _ in turns:
            await rig.ask(stream=stream, tools=[TOOLS[api]])
    marks = [(fact.called_tool, fact.truncated, fact.overflow) for fact in rig.facts()]
    assert marks == [(True, False, False), (False, True, False), (False, False, True), (False, False, False)]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, {"type": "response.failed", "response": error(code="context_length_exceeded")}),
        (400, error("prompt is too long: 210000 tokens > 200000 maximum")),
        (400, error("input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000")),
        (400, error("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).")),
        (400, error(type="exceed_context_size_error")),
        (500, error("Context size has been exceeded.")),
        (400, {"object": "error", "message": "The input (9 tokens) is longer than the model's context length (8)."}),
        (400, error("This endpoint's maximum context length is 8192 tokens.")),
        (400, error("Provider returned error", metadata={"raw": "prompt is too long"})),
        (400, {"error": "the input length exceeds the context length"}),
        (400, {"message": "Input is too long for requested model."}),
        (400, {"detail": "The prompt is longer than the maximum model length of 4096"}),
        (413, "<html>Request Entity Too Large</html>"),
    ],
)
def test_a_request_too_long_for_the_model_is_an_overflow(status, body):
    assert judged(status, body) == ("rejected", True, False)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, error(QUOTA, type="insufficient_quota")),
        (200, {"type": "error", "code": "insufficient_quota", "message": QUOTA}),
        (400, error("Your credit balance is too low to access the Anthropic API.")),
        (429, error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"})),
        (429, gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        (403, error("This API method requires billing to be enabled.")),
        (402, "pay"),
    ],
)
def test_an_empty_account_is_told_from_a_rate_limit(status, body):
    assert judged(status, body) == ("rejected" if status == 400 else "failed", False, True)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, gemini_quota("GenerateRequestsPerMinutePerProjectPerModel")),
        (429, {"message": "Too many tokens, please wait before trying again."}),
        (200, error(type="too_many_requests")),
        (200, error(code="slow_down")),
        (200, {"choices": [{"finish_reason": "error", **error("busy", code=429)}]}),
    ],
)
def test_a_rate_limit_is_nothing_more(status, body):
    assert judged(status, body) == ("rate_limited", False, False)


def test_a_model_that_talks_of_errors_has_met_none():
    said = {"choices": [{"message": {"content": "prompt is too long, insufficient_quota"}}]}
    assert judged(200, said) == ("ok", False, False)


@pytest.mark.parametrize(
    ("api", "body", "refusal"),
    [
        *(
            ("gemini", {"candidates": [{"finishReason": reason}]}, reason)
            for reason in ("ESCALATION", "PUP_LIMITED_DISABLED", "MODEL_ARMOR")
        ),
        ("chat", {"choices": [{"finish_reason": "refusal"}]}, "refusal"),
        ("messages", {"stop_reason": "refusal", "stop_details": {"category": "cyber"}}, "cyber"),
        ("messages", {"delta": {"stop_reason": "refusal", "stop_details": {"category": None}}}, "refusal"),
    ],
)
def test_a_refusal_keeps_its_category(api, body, refusal):
    assert WIRE[api].read_response(json.dumps(body).encode()).refusal == refusal
