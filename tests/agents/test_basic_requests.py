"""What `basic` sends and how it takes each answer, over real sockets, with no episode around it."""

import json
from types import SimpleNamespace

import anyio
import pytest

from tiltyard.agents import resuming
from tiltyard.agents.basic import BasicOptions, conversation, settings
from tiltyard.agents.basic.agent import BasicAgent
from tiltyard.agents.basic.conversation import FORGOTTEN
from tiltyard.core.agent import Endpoint, ToolSchema
from tiltyard.core.errors import BadInput
from tiltyard.core.models import ModelAccess, Prices
from tiltyard.gateway.apis import APIS as WIRE
from tiltyard.gateway.bodies import dig
from tiltyard.gateway.scripted import Call, ScriptedServer, Turn
from tiltyard.gateway.scripted import server as scripted

APIS = ("chat", "responses", "messages", "gemini")
NOTE = Turn(text="Noting it.", calls=(Call(tool="note", arguments={"text": "é"}),))
EFFORT_FIELDS = {
    "chat": ("reasoning_effort",),
    "responses": ("reasoning", "effort"),
    "messages": ("output_config", "effort"),
    "gemini": ("generationConfig", "thinkingConfig", "thinking_level"),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for module, name in ((resuming, "FIRST_PAUSE"), (conversation, "FIRST_PAUSE"), (conversation, "_RECORDED_WITHIN")):
        monkeypatch.setattr(module, name, 0.001)


def access_to(api, name="unheard-of", **sizes):
    prices = Prices(input=0, output=0, **sizes)
    return ModelAccess(model=name, api=api, base_url="", key_env=None, models={name: prices})


class Desk:
    """A seat with one tool, whose model is reached directly."""

    role, brief, unread = "player", "The brief.", ()

    def __init__(self, server, access, effort=None):
        async def in_process():
            return Endpoint(server.url, "key")

        flags = dict.fromkeys(("spent", "refused", "overflowed", "rejected", "answered"), False)
        self.model = SimpleNamespace(access=access, effort=effort, calls=1, in_process=in_process, **flags)
        self.noted, self.reported = [], ""

    def take_notices(self):
        return []

    def schemas(self):
        return [ToolSchema("note", "Takes a note.", {"type": "object", "properties": {"text": {"type": "string"}}})]

    async def call(self, tool, **arguments):
        self.noted.append(arguments["text"])
        return {"ok": True}

    def report(self, text, stream="stdout"):
        self.reported += text


def talk(access, turns=(), effort=None, how="converse", **options):
    async def play():
        await agent.setup(desk)
        with anyio.fail_after(60):
            await getattr(agent, how)(desk)

    with ScriptedServer(turns) as server:
        agent, desk = BasicAgent(BasicOptions(**options)), Desk(server, access, effort)
        anyio.run(play)
    return server.requests, desk


@pytest.mark.parametrize("api", APIS)
def test_the_effort_reaches_a_model_whose_name_is_unknown(api):
    (request,), _ = talk(access_to(api), effort="high")
    assert (request.stream, dig(request.body, *EFFORT_FIELDS[api]).lower()) == (True, "high")


@pytest.mark.parametrize(
    ("api", "name"),
    [
        ("chat", "gpt-oss:120b"),
        ("responses", "gpt-5.6-sol"),
        ("messages", "claude-opus-5"),
        ("messages", "claude-haiku-4-5"),
        ("messages", "qwen3"),
        ("gemini", "gemini-2.5-flash"),
        ("gemini", "gemini-3.1-pro-preview"),
    ],
)
def test_no_two_efforts_make_the_same_request(api, name):
    efforts = [None, *settings.dialect(access := access_to(api, name)).efforts()]
    bodies = {talk(access, effort=effort)[0][0].raw for effort in efforts}
    assert len(bodies) == len(efforts) > 4


@pytest.mark.parametrize("api", APIS)
def test_passing_errors_and_broken_streams_lose_nothing_and_repeat_no_call(api):
    broken = [NOTE.model_copy(update={"fault": fault}) for fault in ("broken_stream", "stream_error", "hang_up")]
    requests, desk = talk(access_to(api), [NOTE, Turn(status=503), Turn(status=429), *broken, NOTE, "Done."])
    assert (desk.noted, len(requests), len({request.raw for request in requests[1:7]})) == (["é", "é"], 8, 1)
    assert len(requests[-1].texts("tool")) == 2


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_stops_early_but_closes_cleanly_is_asked_for_again(api, monkeypatch):
    framed, lengths = WIRE[api].frames, iter([-2])

    def shortened(events, path):
        kind, frames = framed(events, path)
        return kind, frames[: next(lengths, None)]

    monkeypatch.setattr(WIRE[api], "frames", shortened)
    requests, desk = talk(access_to(api), [NOTE, "Done."])
    assert (desk.noted, requests[0].raw) == ([], requests[1].raw)


@pytest.mark.parametrize("api", APIS)
def test_a_whole_reply_in_place_of_a_stream_is_used_and_not_asked_for_twice(api, monkeypatch):
    def whole(handler, events, turn, prompt):
        handler._json(200, WIRE[api].write(scripted.fit(turn, prompt))[0], {})

    monkeypatch.setattr(scripted._Handler, "_stream", whole)
    requests, desk = talk(access_to(api), [NOTE, "Done."])
    assert ([request.stream for request in requests], desk.noted, "Done." in desk.reported) == ([True] * 2, ["é"], True)


@pytest.mark.parametrize("api", APIS)
def test_every_api_gets_the_system_prompt_the_tool_choice_and_extra_fields(api):
    extra = {"a": {"b": 1}}
    options = {"system_prompt": "Be brief.", "tool_choice": "required", "extra_body": extra, "max_tokens": 77}
    (request,), _ = talk(access_to(api), stream=False, **options)
    choice = json.dumps(request.body.get("tool_choice") or request.body["toolConfig"]).lower()
    assert (request.texts("system"), request.max_output, request.stream) == (["Be brief."], 77, False)
    assert (request.body["a"], '"required"' in choice or '"any"' in choice) == (extra["a"], True)


def test_sampling_settings_have_the_names_that_local_servers_read():
    sampling = {"temperature": 0, "top_p": 0.5, "top_k": 3, "seed": 0, "presence_penalty": 1, "frequency_penalty": -1}
    given = sampling | {"stop": ["END"], "max_tokens": 9}
    (request,), _ = talk(access_to("chat"), **given)
    assert {name: request.body[name] for name in given} == given


def test_extra_fields_are_merged_and_a_null_removes_one():
    extra = {"reasoning": {"summary": "auto"}, "tool_choice": None}
    (request,), _ = talk(access_to("responses"), effort="low", extra_body=extra)
    assert (request.body["reasoning"], "tool_choice" in request.body) == ({"effort": "low", "summary": "auto"}, False)


@pytest.mark.parametrize(
    ("access", "limit"),
    [
        (access_to("messages"), 128_000),
        (access_to("messages", max_output=200_000), 200_000),
        (access_to("messages", context_window=65_536), 32_768),
        (access_to("chat"), None),
    ],
)
def test_an_unknown_model_gets_no_small_output_limit(access, limit):
    assert talk(access)[0][0].max_output == limit


@pytest.mark.parametrize(("options", "limits"), [({}, [128_000, 64_000]), ({"max_tokens": 99_000}, [99_000])])
def test_a_rejected_output_limit_is_halved_unless_the_user_chose_it(options, limits):
    requests, _ = talk(access_to("messages"), [Turn(status=400, text="max_tokens: too many")], **options)
    assert [request.max_output for request in requests] == limits


def test_a_brief_that_cannot_fit_is_sent_once():
    requests, desk = talk(access_to("chat"), lambda _: Turn(fault="context_window"), how="run")
    assert (len(requests), "brief alone does not fit" in desk.reported) == (1, True)


def test_an_overflow_that_only_the_gateway_recognises_makes_room():
    def model(prompt):
        desk.model.overflowed = len(prompt.texts("tool")) == 2
        return Turn(status=500) if desk.model.overflowed else "Done." if len(desk.noted) == 2 else NOTE

    async def play():
        await agent.setup(desk)
        with anyio.fail_after(60):
            await agent.converse(desk)

    with ScriptedServer(model) as server:
        agent, desk = BasicAgent(BasicOptions()), Desk(server, access_to("chat"))
        anyio.run(play)
    assert (server.requests[-1].texts("user"), len(server.requests)) == ([f"The brief.\n\n{FORGOTTEN}"], 4)


def test_any_harness_is_left_alone_after_three_overflows_in_a_row():
    desk, outcomes = Desk(None, access_to("chat")), [True, True, False, True, True, True, False]

    async def play():
        desk.model.overflowed = desk.model.rejected = outcomes.pop(0)

    anyio.run(resuming.keep_playing, desk, play)
    assert (outcomes, "not prompted again" in desk.reported) == ([False], True)


def test_an_api_that_basic_has_no_entry_for_is_refused():
    with pytest.raises(BadInput, match="basic does not speak the converse API"):
        settings.dialect(access_to("chat").model_copy(update={"api": "converse"}))
